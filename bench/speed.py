"""Times Russet and its peers in turn on the same weights, and prints the ratios."""

import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import russet
from bench import ort, vino
from bench.artifacts import OUTPUT, Artifacts, argument_parser
from bench.datasets import Array, Sample, read_samples
from bench.models import UNTUNED
from bench.report import Row, hardware, instruction_set, print_table, snr
from bench.turns import milliseconds, take_turns

Runner = Callable[[Sample], Array]


class Inference(NamedTuple):
    model: str
    form: str = "fp16"
    # For W8A8. Like the peers, `minmax` leaves no layer in float.
    method: Literal["auto", "minmax"] = "minmax"
    # Whether the only peer is Russet itself, on the fp16 model.
    against_float: bool = False


class Quantization(NamedTuple):
    model: str
    samples: int
    method: str = "auto"


TUNED = ("resnet50", "mobilenetv2", "mobilenetv3", "efficientnet", "yolo", "unet")
WORK: dict[str, Inference | Quantization] = {
    **{name: Inference(name) for name in (*TUNED, "distilbert", "vit", "whisper", *UNTUNED)},
    "resnet50-w8a8": Inference("resnet50", "w8a8"),
    "mobilenetv3-w8a8": Inference("mobilenetv3", "w8a8"),
    "mobilenetv3-w8a8-float": Inference("mobilenetv3", "w8a8", against_float=True),
    "mobilenetv3-auto-float": Inference("mobilenetv3", "w8a8", "auto", against_float=True),
    "linear": Inference("linear"),
    "linear-int4": Inference("linear", "int4"),
    "linear128-int4": Inference("linear128", "int4"),
    "quantize-resnet50": Quantization("resnet50", 100),
    "quantize-resnet50-minmax": Quantization("resnet50", 100, "minmax"),
}


def package_for(work: Inference, artifacts: Artifacts, scratch: Path) -> Path:
    if work.form != "w8a8":
        return artifacts.int4_package() if work.form == "int4" else artifacts.package()
    quantized = scratch / "w8a8.mlpackage"
    calibration = read_samples(artifacts.samples("calibrate"), 16)
    russet.quantize(artifacts.package(), calibration, quantized, method=work.method, check=False)
    return quantized


def onnx_for(work: Inference, artifacts: Artifacts) -> Path:
    if work.form == "w8a8":
        return artifacts.qdq_onnx(ort.Recipe(unsigned=True))
    return artifacts.int4_onnx() if work.form == "int4" else artifacts.onnx()


def russet_runner(package: Path, threads: int) -> Runner:
    model = russet.Model(package, threads=threads)
    return lambda sample: model.predict(sample)[OUTPUT]


def peers_for(work: Inference, artifacts: Artifacts, threads: int) -> dict[str, Runner]:
    if work.against_float:
        return {"Russet in float": russet_runner(artifacts.package(), threads)}
    session = ort.session(onnx_for(work, artifacts), threads)
    peers: dict[str, Runner] = {"ONNX Runtime": lambda sample: session.run(None, sample)[0]}
    if work.form != "int4":
        model = artifacts.int8_openvino() if work.form == "w8a8" else artifacts.onnx()
        peers["OpenVINO"] = vino.runner(model, threads)
    return peers


def time_inference(work: Inference, artifacts: Artifacts, args: Namespace) -> Iterator[Row]:
    sample = next(read_samples(artifacts.samples("calibrate")))
    with tempfile.TemporaryDirectory() as scratch:
        package = package_for(work, artifacts, Path(scratch))
        for threads in args.threads:
            runners = {"Russet": russet_runner(package, threads)}
            runners |= peers_for(work, artifacts, threads)
            for _ in range(2):
                ours, *theirs = (run(sample) for run in runners.values())
            timers = {
                name: partial(milliseconds, partial(run, sample)) for name, run in runners.items()
            }
            yield {
                "Threads": threads,
                "SNR, dB": f"{max(snr([ours], [each]) for each in theirs):.0f}",
                **take_turns(timers, args.rounds, "ms"),
            }


def time_quantization(work: Quantization, artifacts: Artifacts, args: Namespace) -> Iterator[Row]:
    models = {
        "Russet": artifacts.package(),
        "ONNX Runtime": artifacts.onnx(),
        "NNCF": artifacts.onnx(),
    }
    peaks: dict[str, str] = {}

    def seconds(quantizer: str, threads: int) -> float:
        command = [sys.executable, "-m", "bench.quantize_once", quantizer, str(models[quantizer])]
        command += [str(artifacts.samples("calibrate")), f"--method={work.method}"]
        command += [f"--count={work.samples}", f"--threads={threads}"]
        # The peers print their progress before these.
        taken, peak = map(float, subprocess.check_output(command).split()[-2:])
        peaks[f"{quantizer}, MiB"] = f"{peak:.0f}"
        return taken

    for threads in args.threads:
        timers = {name: partial(seconds, name, threads) for name in models}
        yield {"Threads": threads, **take_turns(timers, args.quantize_rounds, "s"), **peaks}


def rows(kind: type, measure: Callable[..., Iterator[Row]], args: Namespace) -> Iterator[Row]:
    for name in args.only:
        if isinstance(work := WORK[name], kind):
            artifacts = Artifacts(WORK[name].model, args.cache, args.data)
            yield from ({"Work": name, **row} for row in measure(work, artifacts, args))


def main() -> None:
    parser = argument_parser(__doc__, list(WORK))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--quantize-rounds", type=int, default=3)
    args = parser.parse_args()
    print(f"{hardware()}, {instruction_set()}; Russet {russet.__version__},", end=" ")
    print(f"ONNX Runtime {ort.VERSION}, OpenVINO {vino.VERSION}")
    print_table("Inference, batch 1", rows(Inference, time_inference, args))
    print_table("Quantization, in fresh processes", rows(Quantization, time_quantization, args))


if __name__ == "__main__":
    main()
