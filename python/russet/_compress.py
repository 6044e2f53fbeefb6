"""Compressing a model's weights without data."""

import numbers
from dataclasses import dataclass, field
from typing import Literal

from . import _russet
from ._arguments import ModelLike, PathLike, Progress, count
from ._call import call
from ._error import Error
from ._settings import Granularity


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
class CompressReport:
    bytes_before: int
    bytes_after: int
    minimum_os_before: str
    minimum_os_after: str
    seconds: float
    ops: list[CompressOutcome] = field(repr=False)
    not_done: list[str] = field(default_factory=list)
    """A sentence for each thing that was asked for and not done, unless `ops` says so."""


def compress(
    model: ModelLike,
    output: PathLike,
    *,
    palettize: Literal[1, 2, 3, 4, 6, 8] | None = None,
    group_size: int | None = None,
    prune: float | tuple[int, int] | None = None,
    prune_block: int = 1,
    weights: Literal["int8", "int4", "none"] = "none",
    granularity: Granularity = "auto",
    block_size: int | None = None,
    fp16: bool = False,
    decompress: bool = False,
    config: PathLike | None = None,
    threads: int = 0,
    force: bool = False,
    progress: Progress | None = None,
) -> CompressReport:
    """Writes a compressed copy of a model, which appears whole or not at all.

    Args:
        model: A path or a coremltools `MLModel`.
        output: The .mlpackage to create.
        palettize: The bits of an index into a k-means table.
        group_size: The output channels that share a table. By default, all.
        prune: The share of each weight to drop, or (n, m): the n least of every m input channels.
        prune_block: The output channels that are pruned together.
        weights, granularity, block_size: As for `quantize`. With a palette, for its tables.
        fp16: Turns fp32 ops and weights into fp16.
        decompress: First expands compressed weights.
        config: A YAML file with settings by op type and op name.
        threads, force, progress: As for `run`.
    """
    arguments = dict(locals())
    arguments["prune"] = {
        **_pruning(prune),
        "block": count("prune_block", arguments.pop("prune_block")),
    }
    arguments["palettize"] = {
        "bits": count("palettize", palettize),
        "group_size": count("group_size", arguments.pop("group_size")),
    }
    fields = call(_russet.compress, arguments, block_size=count("block_size", block_size))
    return CompressReport(**fields | {"ops": [CompressOutcome(**op) for op in fields["ops"]]})


def _pruning(prune: object) -> dict[str, float]:
    if prune is None:
        return {}
    if isinstance(prune, numbers.Real) and not isinstance(prune, bool):
        return {"fraction": float(prune)}
    if isinstance(prune, (tuple, list)) and len(prune) == 2:
        return {"n": count("n", prune[0]), "m": count("m", prune[1])}
    raise Error(f"prune must be a fraction or (n, m), not {prune!r}")
