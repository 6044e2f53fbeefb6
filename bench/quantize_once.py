"""Quantizes one model in this process, then prints the seconds it took and the peak MiB resident.

The time leaves out imports; the memory includes them, and mapped files. It needs Linux.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from unittest import mock

from bench.datasets import Sample, read_samples
from bench.report import peak_mebibytes

Quantizer = Callable[[Path, Iterator[Sample], Path], object]


def russet_quantizer(args: argparse.Namespace) -> Quantizer:
    import russet

    # The peers do not check their results.
    check = args.method == "auto"
    return lambda model, samples, output: russet.quantize(
        model, samples, output, method=args.method, threads=args.threads, check=check
    )


def ort_quantizer(args: argparse.Namespace) -> Quantizer:
    from bench import ort

    # quantize_static has no option for threads.
    options = ort.session_options(args.threads)
    mock.patch("onnxruntime.SessionOptions", return_value=options).start()
    recipe = ort.Recipe()
    return lambda model, samples, output: ort.quantize(model, samples, args.count, output, recipe)


def nncf_quantizer(args: argparse.Namespace) -> Quantizer:
    # Nor has NNCF.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    from bench import vino

    return lambda model, samples, output: vino.quantize(
        model, samples, args.count, output.with_suffix(".xml")
    )


QUANTIZERS = {"Russet": russet_quantizer, "ONNX Runtime": ort_quantizer, "NNCF": nncf_quantizer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quantizer", choices=QUANTIZERS)
    parser.add_argument("model", type=Path, help=".mlpackage for Russet, .onnx for the others")
    parser.add_argument("samples", type=Path, help="a folder of .npz files, reread as needed")
    parser.add_argument("--count", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--method", default="auto", help="Russet's; the peers use their defaults")
    args = parser.parse_args()

    quantize = QUANTIZERS[args.quantizer](args)
    passes = map(read_samples, repeat(args.samples, args.count))
    samples = islice(chain.from_iterable(passes), args.count)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        quantize(args.model, samples, Path(folder, args.model.name))
        print(time.perf_counter() - start, peak_mebibytes())


if __name__ == "__main__":
    main()
