"""Measuring a language model."""

from dataclasses import dataclass

from . import _russet
from ._arguments import ModelLike, Precision, Progress, is_path
from ._call import call
from ._error import Error
from ._text import TextLike, TokenizerLike, with_text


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


def evaluate(
    model: ModelLike,
    *,
    text: TextLike,
    tokenizer: TokenizerLike | None = None,
    window: int | None = None,
    max_samples: int | None = None,
    precision: Precision = "typed",
    function: str | None = None,
    threads: int = 0,
    progress: Progress | None = None,
) -> EvaluateReport:
    """Measures perplexity over consecutive windows of a text, each from an empty state.

    Args:
        text: The path of UTF-8 text or of token ids in an .npy, or the ids themselves.
        window: The tokens in a window: by default 512, or the model's context if that is less.
        max_samples: The most windows to use.
        model, tokenizer: As for `LanguageModel`.
        precision, function, threads, progress: As for `run`.
    """
    arguments = with_text(locals())
    if "text" not in arguments:
        raise Error("text must be a path or token ids, not None")
    return EvaluateReport(**call(_russet.evaluate, arguments, cache=is_path(model)))
