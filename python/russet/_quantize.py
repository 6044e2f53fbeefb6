"""Quantizing a model's weights and activations."""

import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from . import _russet
from ._arguments import ModelLike, PathLike, Progress, count
from ._calibrate import Job, as_source, check_output
from ._call import opened
from ._error import Error
from ._model import Model
from ._samples import PerChannel, Resize, Samples
from ._settings import Granularity, SettingsByOp, native_settings
from ._task import Task, TaskComparison, task_comparison
from ._verdict import Verdict, warn_of

if TYPE_CHECKING:
    from ._compress import CompressReport


@dataclass(frozen=True)
class OpOutcome:
    """What became of an op that has weights or activations which could be quantized."""

    function: str
    """The function or the pipeline stage that holds the op; empty if the model has only one."""
    name: str
    type: str
    activations_quantized: bool
    weights_quantized: bool
    skipped_because: str
    """Why some of what was asked for was left in float; empty if nothing was."""
    weight_format: str
    """What the weights became, such as "int4 per block of 32, GPTQ"."""


@dataclass(frozen=True)
class OutputAccuracy:
    """How close an output of the quantized model is to the original's, over the samples checked."""

    function: str
    name: str
    snr: float | None
    """In decibels. None for a label, or if the shapes differ."""
    agreement: float | None
    """For a label: the share of samples on which the two agree."""
    median_snr: float | None = None
    """`snr` pools the samples. This and `worst_snr` are of single ones."""
    worst_snr: float | None = None
    variation_snr: float | None = None
    """The same noise, against how the output differs from sample to sample."""


@dataclass(frozen=True)
class TargetOutcome:
    """What came of the search for a model that meets `min_snr` and `max_drop`."""

    met: bool
    ops_in_float: list[str]
    snr: float | None
    """Of the worst output, on the samples checked."""
    metric_before: float | None
    metric_after: float | None
    median_snr: float | None = None
    """The lowest of the outputs' median samples, which must meet `min_snr` too."""


@dataclass(frozen=True)
class QuantizeReport:
    bytes_before: int
    bytes_after: int
    minimum_os_before: str
    minimum_os_after: str
    samples: int
    samples_checked: int
    int8_share: float | None
    """The share of conv and linear multiply-adds that are in Apple's W8A8 pattern."""
    seconds: float
    outputs: list[OutputAccuracy]
    ops: list[OpOutcome] = field(repr=False)
    target: TargetOutcome | None
    not_done: list[str] = field(default_factory=list)
    """A sentence for each thing that was asked for and not done, unless `ops` says so."""
    zero_points: int = 0
    added_muls: int = 0
    samples_held_out: int = 0
    held_out: list[OutputAccuracy] = field(default_factory=list)
    """Like `outputs`, for a trial of the same recipe on samples that it was not calibrated on."""
    verdict: Verdict = "unmeasured"
    conclusion: str = ""
    """One line with the verdict, its reason and the next thing to try."""
    cautions: list[str] = field(default_factory=list)
    """Each is also given as a `ResultWarning`."""
    task: TaskComparison | None = None
    """On the samples that the verdict is of, if a task is recognised."""


class TargetError(Error):
    """No model meets the target, so none was written. `report` is of the last try."""

    __module__ = "russet"
    report: "QuantizeReport | CompressReport"


def quantize(
    model: ModelLike,
    samples: Samples | None,
    output: PathLike,
    *,
    weights: Literal["int8", "int4", "none"] = "int8",
    granularity: Granularity = "auto",
    block_size: int | None = None,
    rounding: Literal["auto", "nearest", "gptq"] = "auto",
    activations: Literal["int8", "none"] = "int8",
    method: Literal["auto", "minmax", "percentile", "mse", "entropy"] = "auto",
    percentile: float = 99.999,
    equalize: bool | None = None,
    smooth: bool | None = None,
    correct_bias: bool | None = None,
    all_products: bool = False,
    int8_io: bool = False,
    stats: PathLike | Iterable[PathLike] = (),
    executor: Executor | None = None,
    min_snr: float | None = None,
    min_agreement: float | None = None,
    metric: Callable[[Model], float] | None = None,
    max_drop: float | None = None,
    weight_settings: SettingsByOp | None = None,
    activation_settings: SettingsByOp | None = None,
    config: PathLike | None = None,
    check: bool = True,
    function: str | None = None,
    threads: int = 0,
    device: str = "cpu",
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
) -> QuantizeReport:
    """Writes a quantized copy of a model, which appears whole or not at all.

    Args:
        model: A path or a coremltools `MLModel`.
        samples: A path, or an iterable of dicts, which is read once. It may be None if
            `activations` is "none" or there are `stats`.
        output: The .mlpackage to create.
        weights, activations: What each becomes.
        granularity: Which weights share a scale. `auto` is channels for int8 and blocks for int4.
        block_size: The input channels of a block. By default, 32.
        rounding: How int4 weights are rounded. `auto` is GPTQ if there are samples.
        method: How the ranges of activations are chosen.
        percentile: For that method, the percentage of values that lies within each end.
        equalize, smooth, correct_bias: Cross-layer equalization, SmoothQuant and bias correction.
            By default, the method "auto" uses them and the others do not.
        all_products: Quantizes the inputs of `matmul` and `conv_transpose` too.
        int8_io: Makes the arrays of floats that go in and come out int8, which needs iOS26.
        stats: Files from `calibrate`, which take the samples' place in calibration.
        executor: Spreads the calibration out, as in `calibrate`, unless there is GPTQ.
        min_snr: Leaves in float the fewest ops that keep every output this close, in decibels.
        min_agreement: The same for the agreement of the task's answers, as `compare` measures it.
        metric, max_drop: The same for a score of your own, which is higher for a better model, and
            may fall by so much from the original's. If a target is missed, `TargetError` is raised.
        weight_settings, activation_settings: Settings for all ops, by type and by name.
        config: A YAML file with settings that override those.
        check: Compares the result with the original on the first few samples.
        function: The function to calibrate. By default, all that the samples fit.
        The rest: As for `run`.
    """
    arguments = dict(
        locals(),
        block_size=count("block_size", block_size),
        metric=metric and partial(_score, metric, function, threads),
        max_drop=max_drop or 0,
        weight_settings=native_settings(weight_settings),
        activation_settings=native_settings(activation_settings),
    )
    del arguments["executor"]
    if (metric is None) != (max_drop is None):
        raise Error("metric and max_drop go together")
    with opened(arguments) as native:
        if executor is None or samples is None:
            fields = _russet.quantize(native)
        elif stats or min_snr is not None or min_agreement is not None or metric:
            raise Error("an executor does not go with stats or an accuracy target")
        else:
            check_output(output, force, (native["model"], samples, config))
            fields = _quantize_with(executor, native)
    for name in ("outputs", "held_out"):
        fields[name] = [OutputAccuracy(**entry) for entry in fields[name]]
    fields["ops"] = [OpOutcome(**entry) for entry in fields["ops"]]
    fields["target"] = fields["target"] and TargetOutcome(**fields["target"])
    fields["task"] = task_comparison(fields["task"])
    report = _unless_missed(QuantizeReport(**fields))
    warn_of(report.cautions)
    return report


def _quantize_with(executor: Executor, native: dict[str, Any]) -> Any:
    """Calibrates on the executor, and keeps the first samples for the check."""
    if obstacle := _russet.obstacle_to_saved_statistics(native):
        fields = _russet.quantize(native)
        fields["not_done"].append(f"the executor was not used: {obstacle}")
        return fields
    job = Job.of(native)
    batches = job.batches(native["samples"])
    first = next(batches)
    with tempfile.TemporaryDirectory(prefix="russet-") as folder:
        file = Path(folder, "stats")
        job.spread(executor, itertools.chain([first], batches), file, False, native["progress"])
        return _russet.quantize({**native, "samples": as_source(first), "stats": file})


def _score(
    metric: Callable[[Model], float], function: str | None, threads: int, package: bytes
) -> float:
    with Model(os.fsdecode(package), function=function, threads=threads) as model:
        return float(metric(model))


def _unless_missed(report: QuantizeReport) -> QuantizeReport:
    target = report.target
    if target is None or target.met:
        return report
    reached = []
    if report.task is not None:
        reached.append(report.task.summary)
    if target.snr is not None:
        reached.append(f"the SNR is {target.snr:.1f} dB ({target.median_snr:.1f} in the median)")
    if target.metric_after is not None:
        reached.append(f"the metric goes from {target.metric_before:g} to {target.metric_after:g}")
    error = TargetError(f"the target cannot be met: with one op quantized {' and '.join(reached)}")
    error.report = report
    raise error
