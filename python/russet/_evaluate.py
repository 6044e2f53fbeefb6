"""Scoring a model against labels, or a language model on a text."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _russet
from ._arguments import ModelLike, PathLike, Precision, Progress, count, is_path
from ._call import call
from ._custom import Custom
from ._error import Error
from ._samples import PerChannel, Resize, Samples
from ._task import ClassFigure, Figure, Task, with_figures
from ._text import TextLike, TokenizerLike, with_text
from ._verdict import ResultWarning


@dataclass(frozen=True)
class EvaluateReport:
    perplexity: float
    """e to the mean negative log-likelihood of every token but each window's first."""
    standard_error: float
    """The perplexity times the standard error of that mean, as if tokens were independent."""
    tokens: int
    """How many were scored."""
    windows: int
    window: int
    vocabulary: int
    """The perplexity of a model that knows nothing."""
    seconds: float


@dataclass(frozen=True)
class Unmatched:
    count: int
    names: list[str]
    """The first 20."""


@dataclass(frozen=True)
class TaskReport:
    task: Task
    recognised: str
    samples: int
    """Those that were scored."""
    figures: dict[str, Figure]
    """top1 and top5; map and map50; miou and pixel_accuracy; or rmse, mae and r2. Each value is an
    attribute too."""
    classes: list[ClassFigure] = field(repr=False)
    """The recall, average precision or IoU of each class, the worst first."""
    confusion: dict[tuple[str, str], int] = field(repr=False)
    """The number of samples by their label and the prediction."""
    samples_without_label: Unmatched
    samples_without_answer: Unmatched
    """Those whose output is empty, constant or not finite. They are scored as wrong."""
    labels_without_sample: Unmatched
    labels_without_class: Unmatched
    warnings: list[str]
    """Each is also given as a `ResultWarning`."""
    seconds: float

    def __getattr__(self, key: str) -> float:
        figures: dict[str, Figure] = vars(self).get("figures", {})
        if key not in figures:
            raise AttributeError(f"the report has no figure {key!r}, only {list(figures)}")
        return figures[key].value


def evaluate(
    model: ModelLike,
    samples: Samples | None = None,
    *,
    labels: PathLike | Iterable[Any] | None = None,
    label_column: str | None = None,
    text: TextLike | None = None,
    tokenizer: TokenizerLike | None = None,
    window: int | None = None,
    max_samples: int | None = None,
    precision: Precision = "typed",
    function: str | None = None,
    threads: int = 0,
    device: str = "cpu",
    from_stage: int | None = None,
    custom: Custom | None = None,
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
) -> Any:
    """Returns a `TaskReport` for samples, and an `EvaluateReport` for a text.

    Perplexity is over consecutive windows of the text, each from an empty state.

    Args:
        labels: A table, an .npy, COCO JSON, or a folder of YOLO files or of PNG masks; or a class
            or some numbers for each sample in order. By default, the names of the samples'
            folders, or a column of their table.
        label_column: Needed only if its name does not tell that a column holds the labels.
        text: The path of UTF-8 text or of token ids in an .npy, or the ids themselves.
        window: The tokens in a window: by default 512, or the model's context if that is less.
        max_samples: The most samples or windows to use.
        model, tokenizer: For a text, as for `LanguageModel`.
        The rest: As for `run`.
    """
    arguments = dict(with_text(locals()), cache=is_path(model))
    if labels is not None and not isinstance(labels, (str, bytes, os.PathLike)):
        values = [" ".join(map(str, np.ravel(label))) for label in labels]
        arguments.update(labels=None, label_values=values)
    if text is not None:
        return EvaluateReport(**call(_russet.evaluate_text, arguments))
    if samples is None and not inputs:
        raise Error("give samples, or a text as a path or token ids, not None")
    fields = call(_russet.evaluate, arguments, max_samples=count("max_samples", max_samples))
    fields["confusion"] = {(c["label"], c["predicted"]): c["count"] for c in fields["confusion"]}
    fields.update({name: Unmatched(**fields[name]) for name in fields if "_without_" in name})
    for warning in fields["warnings"]:
        warnings.warn(warning, ResultWarning, stacklevel=2)
    return TaskReport(**with_figures(fields))
