"""Comparing two models."""

import json
from collections.abc import Mapping
from typing import Any

from . import _russet
from ._arguments import ModelLike, PathLike, Precision, Progress
from ._call import call
from ._custom import Custom
from ._samples import PerChannel, Resize, Samples
from ._task import Task
from ._text import TextLike, TokenizerLike, codec_of, with_text


def compare(
    a: ModelLike,
    b: ModelLike,
    samples: Samples | None = None,
    *,
    text: TextLike | None = None,
    tokenizer: TokenizerLike | None = None,
    window: int | None = None,
    max_samples: int | None = None,
    min_agreement: float | None = None,
    min_snr: float | None = None,
    layers: bool = True,
    html: PathLike | None = None,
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
) -> dict[str, Any]:
    """Runs two models on each sample, and returns what `russet compare --json` prints.

    Args:
        a: The reference: a path or a coremltools `MLModel`.
        b: A model with the same inputs and outputs.
        samples: A path, or an iterable of dicts, which is read once.
        text, tokenizer, window, max_samples: As for `evaluate`, in place of samples. The models are
            then language models with one vocabulary.
        min_snr: The result's "passed" is False unless every output reaches this many decibels.
        min_agreement: The same for the agreement of the task's answers, or of a text's top tokens.
        layers: Compares the layers too. Outputs alone take less time and memory.
        html: Where to write the report as one page.
        The rest: As for `run`.
    """
    arguments = with_text(dict(locals(), model=a, other=b))
    del arguments["a"], arguments["b"]
    command = _russet.compare if text is None else _russet.compare_text
    report: dict[str, Any] = json.loads(call(command, arguments))
    if (codec := codec_of(tokenizer)) is not None:
        for place in report["worst_positions"]:
            place["context"] = codec.decode(place["context_ids"])
            for token in (place["actual"], place["a"], place["b"]):
                if token["id"] >= 0:
                    token["text"] = codec.decode([token["id"]])
    return report
