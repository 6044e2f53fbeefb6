"""The cache of prepared models."""

import json
from typing import Any, Literal

from . import _russet
from ._arguments import ModelLike, Precision, Progress
from ._call import call
from ._samples import PerChannel, Resize, Samples


def cache(action: Literal["info", "prune", "clear"] = "info") -> dict[str, Any]:
    """Does what `russet cache ACTION --json` does, and returns what it prints.

    Args:
        action: "info" lists the entries, "prune" removes those that are damaged or over the limit,
            and "clear" removes all that are not in use.
    """
    info: dict[str, Any] = json.loads(_russet.cache(action))
    return info


def prepare(
    model: ModelLike,
    samples: Samples | None = None,
    *,
    precision: Precision = "typed",
    function: str | None = None,
    threads: int = 0,
    resize: Resize | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    progress: Progress | None = None,
) -> int:
    """Puts a model's prepared weights in the cache ahead of its first use, by running it once.

    Args:
        samples: The first is used. Without any, inputs are made up in their default shapes.
        precision, function: Those of later use.
        model, threads, resize, mean, std, progress: As for `run`.

    Returns:
        Their size in bytes; 0 if the model needs too little preparing to be worth keeping.
    """
    return int(call(_russet.prepare, locals()))
