"""Copying the Core ML models out of an ExecuTorch program."""

import os
from dataclasses import dataclass
from pathlib import Path

from . import _russet
from ._arguments import PathLike, Progress
from ._call import call


@dataclass(frozen=True)
class ExtractedPartition:
    """Where a Core ML partition went. Methods that share weights share one model."""

    name: str
    """The method's name, with a number if it runs more than this partition: "forward.2"."""
    path: Path
    function: str | None
    """The partition's function, if the model is shared."""


def extract(
    program: PathLike, output: PathLike, *, force: bool = False, progress: Progress | None = None
) -> list[ExtractedPartition]:
    """Copies each Core ML model of a `.pte` file into the folder `output`, making it if need be.

    Args:
        force: Replaces packages of the same names.
        progress: As for `run`.
    """
    partitions = call(_russet.extract, locals())
    return [
        ExtractedPartition(name, Path(os.fsdecode(path)), function or None)
        for name, path, function in partitions
    ]
