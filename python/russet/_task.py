"""What a model's outputs mean, and figures in those terms."""

from dataclasses import dataclass
from typing import Any, Literal

Task = Literal[
    "auto",
    "none",
    "classification",
    "detection",
    "segmentation",
    "embedding",
    "image",
    "regression",
]


@dataclass(frozen=True)
class Figure:
    key: str
    """Its field in JSON, such as "top1"."""
    title: str
    value: float
    low: float | None
    """With `high`, the ends of a 95% interval, where one is estimated."""
    high: float | None
    text: str


@dataclass(frozen=True)
class ClassFigure:
    name: str
    count: int
    """Its samples, boxes or pixels, in the reference or the labels."""
    value: float


@dataclass(frozen=True)
class Found:
    """A label, a box, or a class of a mask."""

    label: str
    score: float
    """For a mask, the share of its pixels."""
    box: list[float] | None
    """Left, top, width and height, in the pixels of the image before any resizing."""


@dataclass(frozen=True)
class TaskComparison:
    """A result against its original, in the terms of their task."""

    task: Task
    recognised: str
    agreement: float | None
    """From 0 to 1. None if the samples give no evidence."""
    summary: str
    figures: dict[str, Figure]
    classes: list[ClassFigure]
    samples_judged: int
    notes: list[str]
    worst: dict[str, str]
    """How the answers differ, for a few samples by name."""


def with_figures(fields: dict[str, Any]) -> dict[str, Any]:
    """The extension's fields, with `figures` and `classes` as the classes above."""
    return {
        **fields,
        "figures": {each["key"]: Figure(**each) for each in fields["figures"]},
        "classes": [ClassFigure(**each) for each in fields["classes"]],
    }


def task_comparison(fields: dict[str, Any] | None) -> TaskComparison | None:
    if fields is None:
        return None
    worst = {each["sample"]: each["difference"] for each in fields["worst"]}
    return TaskComparison(**with_figures({**fields, "worst": worst}))
