"""Running a model on many samples."""

import warnings
from dataclasses import dataclass, field
from typing import Any

from . import _russet
from ._arguments import ModelLike, PathLike, Precision, Progress, is_path
from ._call import call
from ._check import DeviceWarning
from ._samples import PerChannel, Resize, Samples


@dataclass(frozen=True)
class RunReport:
    samples: int
    seconds: float
    outputs: list[dict[str, Any]] = field(repr=False)
    """What `Model.predict` would return for each sample. Empty if they went to a file."""


def run(
    model: ModelLike,
    samples: Samples,
    output: PathLike | None = None,
    *,
    precision: Precision = "typed",
    function: str | None = None,
    threads: int = 0,
    force: bool = False,
    resize: Resize | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    progress: Progress | None = None,
) -> RunReport:
    """Runs a model on each sample, carrying its state from one to the next.

    Args:
        model: A path or a coremltools `MLModel`.
        samples: A path, or an iterable of dicts, which is read once.
        output: An .npz file to stream the outputs to, instead of returning them.
        precision, function, threads: As for `Model`.
        force: Replaces an existing output.
        resize: How images of another size are fitted to the model's.
        mean, std: Make an image into an array input, as `(pixel / 255 - mean) / std`.
        progress: Called with `(stage, done, total)`. If it returns False, the run is cancelled.
    """
    arguments = dict(locals(), cache=is_path(model))
    outputs: list[dict[str, Any]] = []
    report = call(_russet.run, arguments, on_result=outputs.append if output is None else None)
    if report["warning"]:
        warnings.warn(report["warning"], DeviceWarning, stacklevel=2)
    return RunReport(report["samples"], report["seconds"], outputs)
