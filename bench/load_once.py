"""Loads a model and runs it once.

Prints the milliseconds to load and to load and run, and the rise of the peak resident size in MiB.
Arguments: MODEL SAMPLE THREADS [CACHE]
"""

import os
import sys
import time
from pathlib import Path

import numpy as np

import russet
from bench.report import peak_mebibytes


def main() -> None:
    model, sample, threads = Path(sys.argv[1]), dict(np.load(sys.argv[2])), int(sys.argv[3])
    if len(sys.argv) > 4:
        os.environ.update(RUSSET_CACHE_DIR=sys.argv[4], RUSSET_CACHE_SIZE="2G")
    if model.suffix == ".onnx":
        from bench import ort

        before, start = peak_mebibytes(), time.perf_counter()
        session = ort.session(model, threads)
        loaded = time.perf_counter()
        session.run(None, sample)
    else:
        before, start = peak_mebibytes(), time.perf_counter()
        ours = russet.Model(model, threads=threads)
        loaded = time.perf_counter()
        ours.predict(sample)
    print(1000 * (loaded - start), 1000 * (time.perf_counter() - start), peak_mebibytes() - before)


if __name__ == "__main__":
    main()
