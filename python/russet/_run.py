"""Running a model on many samples."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from . import _russet
from ._arguments import ModelLike, PathLike, Precision, Progress, is_path
from ._call import call
from ._check import DeviceWarning
from ._custom import Custom
from ._samples import PerChannel, Resize, Samples
from ._task import Found, Task


@dataclass(frozen=True)
class RunReport:
    samples: int
    seconds: float
    outputs: list[dict[str, Any]] = field(repr=False)
    """What `Model.predict` would return for each sample. Empty if they went to a file."""
    names: list[str] = field(default_factory=list, repr=False)
    """Those samples' names, such as their files' paths."""
    found: list[list[Found]] = field(default_factory=list, repr=False)
    """For each of them, the five best labels, the boxes, or a mask's classes."""
    recognised: str | None = None
    """The task that was recognised, and by what."""


def run(
    model: ModelLike,
    samples: Samples | None = None,
    output: PathLike | None = None,
    *,
    output_dir: PathLike | None = None,
    names: bool = False,
    tap: str | Iterable[str] = (),
    max_samples: int | None = None,
    precision: Precision = "typed",
    function: str | None = None,
    threads: int = 0,
    device: str = "cpu",
    from_stage: int | None = None,
    custom: Custom | None = None,
    force: bool = False,
    resize: Resize | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    inputs: Mapping[str, Any] | None = None,
    sample_rate: int | None = None,
    hop: int | None = None,
    carry: Mapping[str, str] | None = None,
    task: Task = "auto",
    classes: PathLike | None = None,
    min_score: float | None = None,
    progress: Progress | None = None,
) -> RunReport:
    """Runs a model on each sample, carrying its state from one to the next.

    Args:
        model: A path or a coremltools `MLModel`.
        samples: A path, or an iterable of dicts, which is read once.
        output: An .npz or .csv file to stream the outputs to, instead of returning them.
        output_dir: The same for a folder of PNG files: images, masks, and samples with their boxes.
        names: Adds the samples' names to an .npz, as "sample/names".
        max_samples: Uses only the first so many.
        tap, precision, function, threads, device, from_stage, custom: As for `Model`.
        force: Replaces an existing output.
        resize: How images of another size are fitted to the model's.
        mean, std: Make an image into an array input, as `(pixel / 255 - mean) / std`.
        inputs: Values that every sample gets, or that make the only one. A path gives its file's.
        sample_rate: What sound is resampled to, in hertz.
        hop: The frames from one window of sound to the next. By default, a window's length.
        carry: For inputs by name, the outputs that feed them from one window to the next.
        task: What the outputs mean.
        classes: A file with a class's name on each line.
        min_score: The score from which a box counts.
        progress: Called with `(stage, done, total)`. If it returns False, the run is cancelled.
    """
    arguments = dict(locals(), cache=is_path(model))
    arguments["most_samples"] = arguments.pop("max_samples")
    kept = RunReport(0, 0, [])

    def keep(name: str, outputs: dict[str, Any], found: list[dict[str, Any]]) -> None:
        kept.names.append(name)
        kept.outputs.append(outputs)
        kept.found.append([Found(**each) for each in found])

    is_returned = output is None and output_dir is None
    report = call(_russet.run, arguments, on_sample=keep if is_returned else None)
    if warning := report.pop("warning"):
        warnings.warn(warning, DeviceWarning, stacklevel=2)
    return replace(kept, **report)
