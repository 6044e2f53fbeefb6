"""Compressing a model's weights."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _russet
from ._arguments import ModelLike, PathLike, Progress, count
from ._call import call
from ._error import Error
from ._quantize import OutputAccuracy, TargetError
from ._samples import PerChannel, Resize, Samples
from ._settings import Granularity
from ._task import Task, TaskComparison, task_comparison
from ._text import TextLike, TokenizerLike, with_text
from ._verdict import Verdict, warn_of


@dataclass(frozen=True)
class CompressOutcome:
    """What one step did to an op or to one of its weights."""

    function: str
    """The function or the pipeline stage that holds the op; empty if the model has only one."""
    name: str
    type: str
    change: str
    """Such as "decompressed", "fp16" or "pruned, 4-bit palette". Empty if it was skipped."""
    skipped_because: str


@dataclass(frozen=True)
class CompressLoss:
    """The result against the original, on data that calibration did not see."""

    samples: int
    """Samples, or windows of a text."""
    kl_mean: float | None
    """In nats. This and the perplexities are for a text."""
    perplexity_before: float | None
    perplexity_after: float | None
    outputs: list[OutputAccuracy]
    task: TaskComparison | None = None


@dataclass(frozen=True)
class LayerLoss:
    function: str
    name: str
    change: str
    snr: float
    """In decibels: a low estimate for its output, from the damped Hessian."""


@dataclass(frozen=True)
class CompressReport:
    bytes_before: int
    bytes_after: int
    minimum_os_before: str
    minimum_os_after: str
    seconds: float
    ops: list[CompressOutcome] = field(repr=False)
    not_done: list[str] = field(default_factory=list)
    """A sentence for each thing that was asked for and not done, unless `ops` says so."""
    bits_per_weight: float = 0
    """Over all weights, those left in float too, with their tables and scales."""
    samples: int = 0
    """The samples, or windows of a text, that it calibrated on."""
    loss: CompressLoss | None = None
    """Set if there was data enough to hold some out."""
    worst_layers: list[LayerLoss] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """A sentence for each form of weight that is known to leave the Neural Engine."""
    config: str = ""
    """The configuration file that a budget wrote."""
    verdict: Verdict = "unmeasured"
    conclusion: str = ""
    """One line with the verdict, its reason and the next thing to try."""
    cautions: list[str] = field(default_factory=list)
    """Each is also given as a `ResultWarning`."""


def compress(
    model: ModelLike,
    output: PathLike,
    *,
    samples: Samples | None = None,
    text: TextLike | None = None,
    tokenizer: TokenizerLike | None = None,
    window: int | None = None,
    max_samples: int | None = None,
    bits: float | None = None,
    size: int | str | None = None,
    min_agreement: float | None = None,
    save_config: PathLike | None = None,
    palettize: Literal[1, 2, 3, 4, 6, 8] | None = None,
    group_size: int | None = None,
    channel_scales: bool | None = None,
    prune: float | tuple[int, int] | None = None,
    prune_block: int = 1,
    weights: Literal["int8", "int4", "none"] = "none",
    granularity: Granularity = "auto",
    block_size: int | None = None,
    fp16: bool = False,
    decompress: bool = False,
    config: PathLike | None = None,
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
) -> CompressReport:
    """Writes a compressed copy of a model, which appears whole or not at all.

    Args:
        model: A path or a coremltools `MLModel`.
        output: The .mlpackage to create, or a folder for a language model's.
        samples: A path or an iterable. With data, weights are fitted to each layer's output.
        text, tokenizer, window: As for `evaluate`, in place of samples.
        max_samples: The samples or windows to calibrate on. By default, 128 or 32,768 tokens.
        bits, size: A budget, which needs data: the mean bits of a weight, or the bytes of the
            output, such as "400M". Each weight gets the form that is worth its bytes.
        min_agreement: Raises `TargetError` unless held-out answers agree so far. Alone, it finds
            the smallest budget that does.
        save_config: Where a budget writes its choice. By default, beside the output.
        palettize: The bits of an index into a k-means table.
        group_size: The output channels that share a table. By default, all.
        channel_scales: Gives a palette a scale for each output channel. By default, with data.
        prune: The share of each weight to drop, or (n, m): the n least of every m input channels.
        prune_block: The output channels that are pruned together.
        weights, granularity, block_size: As for `quantize`. With a palette, for its tables.
        fp16: Turns fp32 ops and weights into fp16.
        decompress: First expands compressed weights.
        config: A YAML file with settings by op type and op name.
        The rest: As for `run`.
    """
    arguments = with_text(dict(locals(), max_samples=None))
    arguments["max_samples"] = count("max_samples", max_samples)
    if isinstance(size, str):
        arguments["size"] = _russet.parse_size(size)
    arguments["prune"] = {
        **_pruning(prune),
        "block": count("prune_block", arguments.pop("prune_block")),
    }
    arguments["palettize"] = {
        "bits": count("palettize", palettize),
        "group_size": count("group_size", arguments.pop("group_size")),
        "channel_scales": arguments.pop("channel_scales"),
    }
    command = _russet.compress if text is None else _russet.compress_text
    fields = call(command, arguments, block_size=count("block_size", block_size))
    fields["ops"] = [CompressOutcome(**op) for op in fields["ops"]]
    fields["worst_layers"] = [LayerLoss(**layer) for layer in fields["worst_layers"]]
    if loss := fields["loss"]:
        loss["outputs"] = [OutputAccuracy(**entry) for entry in loss["outputs"]]
        loss["task"] = task_comparison(loss["task"])
        fields["loss"] = CompressLoss(**loss)
    if missed := fields.pop("missed"):
        error = TargetError(missed)
        error.report = CompressReport(**fields)
        raise error
    warn_of(fields["cautions"])
    return CompressReport(**fields)


def _pruning(prune: object) -> dict[str, float]:
    if prune is None:
        return {}
    if isinstance(prune, numbers.Real) and not isinstance(prune, bool):
        return {"fraction": float(prune)}
    if isinstance(prune, (tuple, list)) and len(prune) == 2:
        return {"n": count("n", prune[0]), "m": count("m", prune[1])}
    raise Error(f"prune must be a fraction or (n, m), not {prune!r}")
