"""Generating text with a language model."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _russet
from ._arguments import ModelLike, Precision, Progress, is_path
from ._call import call
from ._error import Error
from ._text import Codec, TokenizerLike, codec_of, encode_file, token_ids

# Text, the path of a file of text or of token ids, or the ids themselves.
Prompt = str | os.PathLike[str] | Iterable[SupportsIndex]

# Enough tokens to show whether the next begins with a space.
_LEAD = 4


@dataclass(frozen=True)
class GenerateReport:
    text: str
    """What follows the prompt."""
    tokens: list[int]
    """An end token is among these, but not in the text."""
    stop: Literal["end_token", "context", "max_tokens"] | None
    """None until it has ended."""
    prompt_tokens: int
    prompt_seconds: float
    """The time that the first token took."""
    decode_seconds: float
    """The time that all the others did."""


class _CodecStream:
    """Decodes tokens as they come with another library's tokenizer, in whole characters."""

    def __init__(self, codec: Codec, prompt: list[int]) -> None:
        self._codec = codec
        self._shown = prompt[-_LEAD:]
        self._held: list[int] = []
        self.text = ""

    def push(self, tokens: list[int], *, is_last: bool) -> str:
        self._held += tokens
        before = self._codec.decode(self._shown)
        piece = self._codec.decode(self._shown + self._held)[len(before) :]
        if not is_last and (not piece or piece.endswith("\ufffd")):
            return ""
        self._shown, self._held = self._held, []
        self.text += piece
        return piece


class Generation(Iterator[str]):
    """Yields the text of each new token as it is computed. `LanguageModel.generate` makes one.

    A piece is empty if its token ends in half a character or ends the text, or with no tokenizer.
    """

    def __init__(
        self, native: _russet.Generation, stream: _CodecStream | None, progress: Progress | None
    ) -> None:
        self._native = native
        self._stream = stream
        # The extension only borrows it.
        self._progress = progress
        self._lock = threading.RLock()

    def __next__(self) -> str:
        with self._lock:
            step = self._native.next()
            if step is None:
                raise StopIteration
            token, piece, stop = step
            if self._stream is None:
                return piece
            return self._stream.push([] if stop == "end_token" else [token], is_last=bool(stop))

    @property
    def report(self) -> GenerateReport:
        """All that has come so far."""
        with self._lock:
            fields = json.loads(self._native.report_json())
            del fields["version"]
            if self._stream is not None:
                fields["text"] = self._stream.text
            return GenerateReport(**fields)


class LanguageModel:
    """A language model that is ready to run. Several threads may use one at once.

    Args:
        model: One model, a folder of chunks with a meta.yaml, or a YAML file that names roles.
        tokenizer: A tokenizer.json or its folder, by default the one in or beside the model; or
            any object with `encode` and `decode`. Token ids work without one.
        end_tokens: The ids that end a text. By default they are the tokenizer object's
            `eos_token_id`, or those that the model's files name.
        threads, device, function, precision, cache: As for `Model`.
    """

    def __init__(
        self,
        model: ModelLike,
        *,
        tokenizer: TokenizerLike | None = None,
        end_tokens: Iterable[SupportsIndex] | None = None,
        threads: int = 0,
        device: str = "cpu",
        function: str | None = None,
        precision: Precision = "typed",
        cache: bool = True,
    ) -> None:
        arguments = dict(locals(), cache=cache and is_path(model))
        del arguments["self"]
        self._codec = codec_of(tokenizer)
        if self._codec is not None:
            arguments["tokenizer"] = None
        ends = getattr(self._codec, "eos_token_id", None) if end_tokens is None else end_tokens
        if ends is not None:
            arguments["end_tokens"] = token_ids(ends if isinstance(ends, Iterable) else [ends])
        self._native: _russet.LanguageModel | None = call(_russet.LanguageModel, arguments)

    @property
    def context(self) -> int:
        """The most tokens that a prompt and what follows it may have together."""
        return self._open().context()

    @property
    def vocabulary(self) -> int:
        """The number of logits."""
        return self._open().vocabulary()

    def generate(
        self,
        prompt: Prompt,
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int = 0,
        top_p: float = 1.0,
        seed: int = 0,
        ignore_end: bool = False,
        progress: Progress | None = None,
    ) -> Generation:
        """Continues a prompt from an empty state, until an end token or the context's end.

        Args:
            prompt: Text, to which no template is added; token ids; or a `Path` to either.
            max_tokens: The most new tokens.
            temperature: 0 takes the likeliest token. By default it is 0, or 1 with `top_k` or
                `top_p`.
            top_k: Draws from only so many of the likeliest tokens; 0 is all.
            top_p: Then from only the likeliest whose probabilities reach this sum.
            ignore_end: Goes on past an end token.
            progress: As for `run`.
        """
        options = dict(locals())
        del options["self"], options["prompt"]
        tokens = self._tokens(prompt)
        stream = None if self._codec is None else _CodecStream(self._codec, tokens)
        return Generation(self._open().generate(tokens, options), stream, progress)

    def logits(self, prompt: Prompt) -> NDArray[np.float32]:
        """The logits after each token, from an empty state, as [tokens, vocabulary]."""
        return self._open().logits(self._tokens(prompt))

    def close(self) -> None:
        """Frees the model's memory, mappings and threads, once its generations are gone too."""
        self._native = None

    def __enter__(self) -> LanguageModel:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _tokens(self, prompt: Prompt) -> list[int]:
        if isinstance(prompt, os.PathLike):
            tokens = None if self._codec is None else encode_file(prompt, self._codec)
            return self._open().read_tokens(prompt) if tokens is None else tokens
        if not isinstance(prompt, str):
            return token_ids(prompt)
        if not prompt:
            raise Error("the prompt is empty", "bad_data")
        if self._codec is not None:
            return token_ids(self._codec.encode(prompt))
        return self._open().encode(prompt.encode(errors="surrogatepass"))

    def _open(self) -> _russet.LanguageModel:
        native = self._native
        if native is None:
            raise Error("the model is closed")
        return native


def generate(
    model: ModelLike,
    prompt: Prompt,
    *,
    tokenizer: TokenizerLike | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    top_k: int = 0,
    top_p: float = 1.0,
    seed: int = 0,
    ignore_end: bool = False,
    precision: Precision = "typed",
    function: str | None = None,
    threads: int = 0,
    device: str = "cpu",
    progress: Progress | None = None,
) -> GenerateReport:
    """Loads a language model and continues a prompt. See `LanguageModel` and its `generate`."""
    options = dict(locals())
    loading = {
        name: options.pop(name)
        for name in ("tokenizer", "precision", "function", "threads", "device")
    }
    with LanguageModel(options.pop("model"), **loading) as loaded:
        generation = loaded.generate(**options)
        for _ in generation:
            pass
        return generation.report
