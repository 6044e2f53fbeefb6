"""Finding and repairing what would fail on a device."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _russet
from ._arguments import ModelLike, PathLike, Progress
from ._call import call
from ._samples import PerChannel, Resize, Samples
from ._text import TextLike, TokenizerLike, with_text

Level = Literal["error", "warning", "note"]
Confidence = Literal["low", "medium", "high"]


class DeviceWarning(RuntimeWarning):
    """A model that works here would not load on a device."""


@dataclass(frozen=True)
class Finding:
    """One place where a rule matched. What does not apply is None."""

    rule: str
    level: Level
    severity: Literal["will not load", "wrong numbers", "leaves the Neural Engine"]
    confidence: Confidence
    function: str | None
    """The function or the pipeline stage, if the model has several."""
    op_type: str | None
    op: str | None
    """The name of the op's output."""
    source: str | None
    """The name that the converter recorded for the op, if that is another."""
    cause: str
    remedy: str
    sample: str | None
    value: float | None
    """The value of which `cause` speaks, if it is finite."""


@dataclass(frozen=True)
class Fallback:
    """The ops that one of the Neural Engine's published limits sends to another compute unit."""

    limit: str
    confidence: Confidence
    cause: str
    source: str
    ops: list[str]


@dataclass(frozen=True)
class Placement:
    """An estimate for one function. Core ML may move other ops too, so it promises no speed."""

    function: str | None
    ops: int
    crossings: int
    """How often an op that falls back and one that does not follow each other."""
    fallbacks: list[Fallback]


@dataclass(frozen=True)
class CheckReport:
    passed: bool
    """`result` is "passed", or `fail_on` is "never". The model may still not load."""
    samples: int
    findings: list[Finding]
    result: Literal["passed", "failed", "could not be checked"] = "passed"
    not_checked: list[str] = field(default_factory=list)
    """A sentence for each part of the model that Russet does not understand."""
    placement: list[Placement] = field(default_factory=list)


@dataclass(frozen=True)
class Repair:
    finding: Finding
    outcome: str
    """What was done about it, or why nothing was."""


@dataclass(frozen=True)
class FixReport:
    passed: bool
    """Whether the result passes `check` with the same options."""
    changed: list[Repair]
    remaining: list[Repair]
    samples_compared: int
    not_compared_because: str | None
    """Set if the model was changed and could be compared with the original on no sample."""
    not_checked: list[str] = field(default_factory=list)
    upgrade_notes: list[str] = field(default_factory=list)
    """A sentence for each thing that changed as a NeuralNetwork became an ML Program."""


def check(
    model: ModelLike,
    samples: Samples | None = None,
    *,
    text: TextLike | None = None,
    tokenizer: TokenizerLike | None = None,
    window: int | None = None,
    max_samples: int | None = None,
    target: str | None = None,
    silence: str | Iterable[str] = (),
    fail_on: Level | Literal["never"] = "error",
    function: str | None = None,
    threads: int = 0,
    device: str = "cpu",
    resize: Resize | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    progress: Progress | None = None,
) -> CheckReport:
    """Holds a model against the known ways of failing on a device.

    Args:
        samples: Are run at "strict" precision, to find overflows, NaNs and bad indices.
        text, tokenizer, window, max_samples: As for `evaluate`, in place of samples. The text is
            followed through a language model up to the first op that goes wrong.
        target: The oldest system that must load the model, such as "iOS17".
        silence: The ids of rules to leave out.
        fail_on: The lowest level of finding that makes `passed` false.
        model, function, threads, device, resize, mean, std, progress: As for `run`.
    """
    arguments = with_text(locals())
    command = _russet.check if text is None else _russet.check_text
    report = json.loads(call(command, arguments, fail_on=_level(fail_on)))
    findings = [Finding(**fields) for fields in report["findings"]]
    placement = [
        Placement(**{**each, "fallbacks": [Fallback(**fields) for fields in each["fallbacks"]]})
        for each in report["placement"]
    ]
    return CheckReport(
        report["passed"],
        report["samples"],
        findings,
        report["result"],
        report["not_checked"],
        placement,
    )


def fix(
    model: ModelLike,
    samples: Samples | None,
    output: PathLike,
    *,
    min_confidence: Confidence = "medium",
    target: str | None = None,
    silence: str | Iterable[str] = (),
    fail_on: Level | Literal["never"] = "error",
    function: str | None = None,
    threads: int = 0,
    device: str = "cpu",
    force: bool = False,
    resize: Resize | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    progress: Progress | None = None,
) -> FixReport:
    """Writes a repaired copy of a model, unless that differs where the original was sound.

    Args:
        samples: Let overflows and bad indices be repaired too. They are kept in memory.
        output: An .mlpackage, which appears whole or not at all.
        min_confidence: Findings that are less sure are left as they are.
        force: Replaces an existing output.
        model, target, silence, fail_on, function, threads, device, resize, mean, std,
            progress: As for `check`.
    """
    report = json.loads(call(_russet.fix, locals(), fail_on=_level(fail_on)))
    return FixReport(
        report["passed"],
        _repairs(report["changed"]),
        _repairs(report["remaining"]),
        report["samples_compared"],
        report["not_compared_because"],
        report["not_checked"],
        report["upgrade_notes"],
    )


def _level(fail_on: str) -> str | None:
    return None if fail_on == "never" else str(fail_on)


def _repairs(entries: list[dict[str, Any]]) -> list[Repair]:
    return [Repair(Finding(**entry["finding"]), entry["outcome"]) for entry in entries]
