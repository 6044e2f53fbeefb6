"""The figures that the benchmarks share, and their tables."""

import math
import os
import platform
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from bench.datasets import Array

Row = Mapping[str, object]


def snr(actual: Iterable[Array], expected: Iterable[Array]) -> float:
    """In decibels, over all samples together."""
    signal = noise = np.float64(0)
    for found, wanted in zip(actual, expected, strict=True):
        if found.shape != wanted.shape:
            raise ValueError(f"an output has the shape {found.shape}, not {wanted.shape}")
        signal += np.square(wanted, dtype=np.float64).sum()
        noise += np.square(found - wanted, dtype=np.float64).sum()
    with np.errstate(divide="ignore"):
        return float(10 * np.log10(signal / noise))


def paired_interval(after: Array, before: Array) -> tuple[float, float, float]:
    """The change in the share of samples that are right, and the ends of its 95% interval.

    This is Bonett and Price's adjusted Wald interval, which holds when few samples change.
    """
    gained, lost = int(np.sum(after & ~before)), int(np.sum(before & ~after))
    count = len(after) + 2
    centre = (gained - lost) / count
    half = 1.96 * math.sqrt(((gained + lost + 2) / count - centre**2) / count)
    return (gained - lost) / len(after), centre - half, centre + half


def size_on_disk(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def peak_mebibytes() -> float:
    # getrusage would count the memory of the parent process too.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(names, platform.machine())}, {os.cpu_count()} cores"


def instruction_set() -> str:
    """The widest of the processor's vector extensions that Russet has kernels for."""
    if "only_avx2" in os.environ.get("LD_PRELOAD", ""):
        return "AVX2, with wider ones hidden"
    cpuinfo = Path("/proc/cpuinfo")
    flags = cpuinfo.read_text().split() if cpuinfo.exists() else []
    names = {"avx512bw": "AVX-512", "avx2": "AVX2", "ssse3": "SSSE3", "asimd": "NEON"}
    return next((name for flag, name in names.items() if flag in flags), platform.machine())


def print_table(title: str, rows: Iterable[Row]) -> None:
    """Prints Markdown, or nothing if there are no rows. A cell that a row lacks stays empty."""
    rows = list(rows)
    if not rows:
        return
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([str(row.get(name, "")) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|", flush=True)
