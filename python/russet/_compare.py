"""Comparing two models."""

import json
from typing import Any

from . import _russet
from ._arguments import ModelLike, PathLike, Precision, Progress
from ._call import call
from ._samples import PerChannel, Resize, Samples


def compare(
    a: ModelLike,
    b: ModelLike,
    samples: Samples,
    *,
    min_snr: float | None = None,
    layers: bool = True,
    html: PathLike | None = None,
    precision: Precision = "typed",
    function: str | None = None,
    threads: int = 0,
    force: bool = False,
    resize: Resize | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Runs two models on each sample, and returns what `russet compare --json` prints.

    Args:
        a: The reference: a path or a coremltools `MLModel`.
        b: A model with the same inputs and outputs.
        samples: A path, or an iterable of dicts, which is read once.
        min_snr: The result's "passed" is False unless every output reaches this many decibels.
        layers: Compares the layers too. Outputs alone take less time and memory.
        html: Where to write the report as one page.
        precision, function, threads, force, resize, mean, std, progress: As for `run`.
    """
    arguments = dict(locals(), model=a, other=b)
    del arguments["a"], arguments["b"]
    report: dict[str, Any] = json.loads(call(_russet.compare, arguments))
    return report
