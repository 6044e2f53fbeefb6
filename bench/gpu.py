"""The GPU's results against the processor's, and on a real GPU its time against PyTorch's."""

import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM

import russet
from bench.artifacts import OUTPUT, Artifacts, argument_parser
from bench.datasets import Array, Sample, read_samples
from bench.report import Row, hardware, print_table, snr
from bench.turns import milliseconds, take_turns

MATCHED = ["resnet50", "mobilenetv3", "distilbert", "whisper"]
TIMED = ["resnet50", "linear128"]
PROMPT = list(range(1, 9))
NEW_TOKENS = 64


def placement(report: dict[str, Any]) -> Row:
    ops = report["ops"]
    share = sum(op["flops"] for op in ops if op["on_gpu"]) / sum(op["flops"] for op in ops)
    crossings = sum(op["type"] in ("(to device)", "(to host)") for op in ops)
    return {"Multiply-adds on the GPU": f"{share:.1%}", "Crossings": crossings}


def output_of(package: Path, sample: Sample, **options: Any) -> Array:
    with russet.Model(package, **options) as model:
        output: Array = model.predict(sample)[OUTPUT]
    return output


def match_models(args: Namespace) -> Iterator[Row]:
    for name in (name for name in MATCHED if name in args.only):
        artifacts = Artifacts(name, args.cache, args.data)
        package, sample = artifacts.package(), next(read_samples(artifacts.samples("calibrate")))
        found, expected = (
            output_of(package, sample, precision="fp32", device=device)
            for device in (args.device, "cpu")
        )
        report = russet.bench(package, [sample], device=args.device, runs=1, profile=True)
        yield {"Model": name, "SNR, dB": f"{snr([found], [expected]):.0f}", **placement(report)}
    if args.language_model:
        yield from match_language_model(args.language_model, args.device)


def match_language_model(package: Path, device: str) -> Iterator[Row]:
    found, expected = (
        russet.LanguageModel(package, precision="fp32", device=each).logits(PROMPT)
        for each in (device, "cpu")
    )
    row = {"Model": package.stem, "SNR, dB": f"{snr([found], [expected]):.0f}"}
    profile = partial(russet.bench, package, device=device, runs=1, profile=True)
    token = {"inputIds": np.ones((1, 1), np.int32), "causalMask": np.zeros((1, 1, 1, 1))}
    yield {**row, **placement(profile([token]))}
    # Generating runs the head apart, so that a prompt computes the logits of one token.
    generating = profile(prompt_tokens=1, new_tokens=1)
    yield {**row, "Model": "The same, generating", **placement(generating)}


def match_calibration(args: Namespace) -> Iterator[Row]:
    """Both results run on the processor, on samples that calibration did not see."""
    artifacts = Artifacts(args.calibrate, args.cache, args.data)
    package = artifacts.package()
    held_out = list(read_samples(artifacts.samples("evaluate"), 100))
    with russet.Model(package) as model:
        expected = [model.predict(sample)[OUTPUT] for sample in held_out]
    for device in ("cpu", args.device):
        with tempfile.TemporaryDirectory() as folder:
            statistics, output = Path(folder, "model.stats"), Path(folder, "int8.mlpackage")
            samples = read_samples(artifacts.samples("calibrate"), args.samples)
            russet.calibrate(package, samples, statistics, device=device)
            russet.quantize(package, None, output, stats=statistics)
            with russet.Model(output) as model:
                found = [model.predict(sample)[OUTPUT] for sample in held_out]
        yield {"Statistics from": device, "SNR of W8A8, dB": f"{snr(found, expected):.2f}"}


def race(work: str, contenders: dict[str, Callable[[], object]], rounds: int) -> Row:
    for run in contenders.values():
        run()
    timers = {name: partial(milliseconds, run) for name, run in contenders.items()}
    return {"Work": work, **take_turns(timers, rounds, "ms")}


def time_network(name: str, args: Namespace) -> Row:
    """Each takes its input from the host, and brings its output back."""
    artifacts = Artifacts(name, args.cache, args.data)
    sample = next(read_samples(artifacts.samples("calibrate")))
    network = artifacts.definition.network().eval().requires_grad_(False).to(args.torch_device)

    def run_torch() -> object:
        return network(*(torch.from_numpy(x).to(args.torch_device) for x in sample.values())).cpu()

    with russet.Model(artifacts.package(), device=args.device) as model:
        run_russet = partial(model.predict, sample)
        return race(name, {"Russet": run_russet, "PyTorch": run_torch}, args.rounds)


def time_decoding(args: Namespace) -> Row:
    network = AutoModelForCausalLM.from_pretrained(args.checkpoint, dtype=torch.float16)
    network.to(args.torch_device)
    prompt = torch.tensor([PROMPT], device=args.torch_device)
    with russet.LanguageModel(args.language_model, device=args.device) as model:

        def run_russet() -> object:
            return list(model.generate(PROMPT, max_tokens=NEW_TOKENS, ignore_end=True))

        def run_torch() -> object:
            lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
            return network.generate(prompt, do_sample=False, **lengths).cpu()

        return race("decoding", {"Russet": run_russet, "PyTorch": run_torch}, args.rounds)


def time_calibration(args: Namespace) -> Row:
    artifacts = Artifacts(args.calibrate, args.cache, args.data)
    samples = list(read_samples(artifacts.samples("calibrate"), args.samples))
    with tempfile.TemporaryDirectory() as folder:
        run = partial(russet.calibrate, artifacts.package(), samples, Path(folder, "model.stats"))
        contenders: dict[str, Callable[[], object]] = {
            "Russet": partial(run, device=args.device, force=True),
            "Two cores": partial(run, threads=2, force=True),
        }
        return race(f"calibrating {args.calibrate}", contenders, args.rounds)


def time_all(args: Namespace) -> Iterator[Row]:
    yield from (time_network(name, args) for name in TIMED if name in args.only)
    if args.language_model and args.checkpoint:
        yield time_decoding(args)
    if args.samples:
        yield time_calibration(args)


def main() -> None:
    parser = argument_parser(__doc__, sorted({*MATCHED, *TIMED}))
    parser.add_argument("--device", default="gpu:0", help="as `russet devices` numbers them")
    parser.add_argument("--torch-device", default="cuda", help="PyTorch's name for the same one")
    parser.add_argument("--language-model", type=Path, help="as one package")
    parser.add_argument("--checkpoint", help="the language model's, for PyTorch")
    parser.add_argument("--calibrate", default="resnet50", choices=MATCHED)
    parser.add_argument("--samples", type=int, default=100, help="to calibrate on; 0 skips that")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    device = next((d for d in russet.devices()["devices"] if d["id"] == args.device), None)
    if device is None:
        parser.error(f"there is no {args.device}; see `russet devices`")

    print(f"{device['name']}, beside {hardware()}")
    print_table("Against the processor, in fp32", match_models(args))
    if args.samples:
        print_table(f"Calibrating {args.calibrate}", match_calibration(args))
    if device["kind"] == "software":
        print("\nNothing was timed: this device is the processor standing in for a GPU.")
    else:
        print_table(f"Time against PyTorch {torch.__version__}, eager", time_all(args))


if __name__ == "__main__":
    main()
