"""The time and memory of loading a model and running it once, beside ONNX Runtime."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import russet
from bench import ort
from bench.artifacts import Artifacts, argument_parser
from bench.report import Row, hardware, print_table, size_on_disk
from bench.speed import WORK, Inference, onnx_for, package_for

INFERENCES = {name: work for name, work in WORK.items() if isinstance(work, Inference)}
PEER = "ONNX Runtime"


def rows(name: str, artifacts: Artifacts, threads: int, rounds: int) -> Iterator[Row]:
    sample = min(artifacts.samples("calibrate").iterdir())

    def time_once(model: Path, cache: Path | None) -> list[float]:
        command = [sys.executable, "-m", "bench.load_once", str(model), str(sample), str(threads)]
        output = subprocess.check_output([*command, str(cache)] if cache else command)
        return [float(word) for word in output.split()]

    times: dict[str, list[list[float]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        package = package_for(INFERENCES[name], artifacts, Path(scratch))
        onnx = onnx_for(INFERENCES[name], artifacts)
        for _ in range(rounds):
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                for contender, model, cache in (
                    ("Russet, no cache", package, None),
                    ("Russet, cold", package, Path(folder)),
                    ("Russet, warm", package, Path(folder)),
                    (PEER, onnx, None),
                ):
                    times.setdefault(contender, []).append(time_once(model, cache))
                stored = size_on_disk(Path(folder))

    for contender, found in times.items():
        load, total, peak = np.median(found, axis=0)
        load_ratio, total_ratio, _ = np.median(np.divide(found, times[PEER]), axis=0)
        yield {
            "Contender": contender,
            "Load, ms": f"{load:.1f}",
            "Load and first run, ms": f"{total:.1f}",
            "Ratios": "" if contender == PEER else f"{load_ratio:.2f}, {total_ratio:.2f}",
            "Peak, MiB": f"{peak:.0f}",
            "Cached, MiB": f"{stored / 2**20:.1f}" if contender == "Russet, warm" else "",
        }


def main() -> None:
    parser = argument_parser(__doc__, list(INFERENCES))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    print(f"{hardware()}; Russet {russet.__version__}, ONNX Runtime {ort.VERSION}")
    for name in args.only:
        artifacts = Artifacts(INFERENCES[name].model, args.cache, args.data)
        print_table(name, rows(name, artifacts, args.threads, args.rounds))


if __name__ == "__main__":
    main()
