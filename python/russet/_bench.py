"""Timing a model."""

import json
from typing import Any

from . import _russet
from ._arguments import ModelLike, Precision, Progress, is_path
from ._call import call
from ._custom import Custom
from ._samples import PerChannel, Resize, Samples


def bench(
    model: ModelLike,
    samples: Samples | None = None,
    *,
    runs: int = 0,
    profile: bool = False,
    prompt_tokens: int | None = None,
    new_tokens: int | None = None,
    precision: Precision = "typed",
    function: str | None = None,
    threads: int = 0,
    device: str = "cpu",
    from_stage: int | None = None,
    custom: Custom | None = None,
    resize: Resize | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Times a model, and returns what `russet bench --json` prints.

    Args:
        samples: The first is used. Without any, inputs are made up in their default shapes.
        runs: How many runs to time; 0 is as many as fill two seconds.
        profile: Also times each op.
        prompt_tokens, new_tokens: A run of a language model is a prompt and then new tokens, by
            default 256 and 64.
        model, precision, function, threads, device, from_stage, custom, resize, mean, std,
            progress: As for `run`.
    """
    report: dict[str, Any] = json.loads(call(_russet.bench, locals(), cache=is_path(model)))
    return report
