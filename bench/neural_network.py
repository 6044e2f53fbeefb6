"""A model converted as a NeuralNetwork: against PyTorch, against its ML Program, and upgraded."""

import tempfile
from pathlib import Path
from typing import Literal

import coremltools as ct

import russet
from bench.artifacts import OUTPUT, Artifacts, argument_parser
from bench.datasets import read_samples
from bench.report import Row, hardware, print_table, snr
from bench.turns import milliseconds, take_turns

SAMPLES = 20
PRECISIONS: tuple[Literal["fp16", "fp32"], ...] = ("fp32", "fp16")


def against_pytorch(path: Path, artifacts: Artifacts) -> str:
    with russet.Model(path) as model:
        samples = read_samples(artifacts.samples("evaluate"), SAMPLES)
        outputs = [model.predict(sample)[OUTPUT] for sample in samples]
    return f"{snr(outputs, artifacts.reference(SAMPLES)):.1f}"


def fidelity(artifacts: Artifacts) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        upgraded = Path(folder, "upgraded.mlpackage")
        russet.fix(artifacts.neural_network(), None, upgraded)
        specification = ct.models.MLModel(str(upgraded), skip_model_load=True).get_spec()
        return {
            "NeuralNetwork": against_pytorch(artifacts.neural_network(), artifacts),
            "Upgraded": against_pytorch(upgraded, artifacts),
            "coremltools loads it as": specification.WhichOneof("Type"),
        }


def speed(
    artifacts: Artifacts, precision: Literal["fp16", "fp32"], threads: int, rounds: int
) -> Row:
    sample = next(read_samples(artifacts.samples("calibrate")))
    with (
        russet.Model(artifacts.neural_network(), threads=threads) as network,
        russet.Model(artifacts.package(precision), threads=threads) as program,
    ):
        for model in (network, program) * 3:
            model.predict(sample)
        timers = {
            "NeuralNetwork": lambda: milliseconds(lambda: network.predict(sample)),
            "ML Program": lambda: milliseconds(lambda: program.predict(sample)),
        }
        return take_turns(timers, rounds, "ms")


def main() -> None:
    parser = argument_parser(__doc__, ["resnet50"])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    print(hardware())
    for name in args.only:
        artifacts = Artifacts(name, args.cache, args.data)
        print_table(
            f"{name}, batch 1",
            (
                {
                    "ML Program": precision,
                    "Threads": count,
                    **speed(artifacts, precision, count, args.rounds),
                }
                for precision in PRECISIONS
                for count in args.threads
            ),
        )
        print_table(f"{name}, SNR against PyTorch, dB", [fidelity(artifacts)])


if __name__ == "__main__":
    main()
