"""Text and tokenizers, as the functions for language models take them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, SupportsIndex, runtime_checkable

import numpy as np

from ._arguments import PathLike, count
from ._error import Error, Place


@runtime_checkable
class Codec(Protocol):
    """A tokenizer of any library. `encode` gives token ids, or an object with them as `ids`."""

    def encode(self, text: str, /) -> Any: ...
    def decode(self, ids: list[int], /) -> str: ...


TokenizerLike = PathLike | Codec
TextLike = PathLike | Iterable[SupportsIndex]


def codec_of(tokenizer: TokenizerLike | None) -> Codec | None:
    """None for a path, which the extension reads."""
    if tokenizer is None or isinstance(tokenizer, (str, bytes, os.PathLike)):
        return None
    if not isinstance(tokenizer, Codec):
        raise Error(
            "tokenizer must be a path or have encode and decode, unlike " + type(tokenizer).__name__
        )
    return tokenizer


def token_ids(tokens: Any) -> list[int]:
    """From whole numbers in one row, such as a list, an array or a batch of one."""
    if isinstance(tokens, Iterable) and not hasattr(tokens, "__len__"):
        tokens = list(tokens)
    try:
        ids = np.asarray(getattr(tokens, "ids", tokens))
    except ValueError as error:
        raise Error("token ids must be whole numbers in one row") from error
    if ids.size > 0 and (ids.dtype.kind not in "iu" or ids.ndim == 0 or ids.size != ids.shape[-1]):
        raise Error(f"token ids must be whole numbers in one row, not {ids.dtype} {ids.shape}")
    return [int(token) for token in ids.ravel()]


def encode_file(path: PathLike, codec: Codec) -> list[int] | None:
    """Reads a text as the extension does. None for an .npy file."""
    name = os.fsdecode(path)
    try:
        with Path(name).open("rb") as file:
            if file.read(6) == b"\x93NUMPY":
                return None
        text = Path(name).read_text("utf-8-sig")
    except OSError as error:
        raise Error(f"{name}: cannot open: {error.strerror}", place=Place(name)) from error
    except UnicodeDecodeError as error:
        problem = f"the text is not UTF-8 at byte {error.start}"
        raise Error(f"{name}: {problem}", "bad_data", Place(name)) from error
    if not text.strip():
        raise Error(f"{name}: the text is empty", "bad_data", Place(name))
    return token_ids(codec.encode(text))


def with_text(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A function's arguments, with the text and all that goes with it as one, or with none."""
    native = dict(arguments)
    text, tokenizer, window, most = (
        native.pop(name) for name in ("text", "tokenizer", "window", "max_samples")
    )
    if text is None:
        if tokenizer is not None or window is not None or (most and native.get("samples") is None):
            raise Error("tokenizer, window and max_samples need a text")
        return {**native, "most_samples": most}
    if native.pop("samples", None) is not None:
        raise Error("give either samples or a text")
    codec = codec_of(tokenizer)
    if not isinstance(text, (str, bytes, os.PathLike)):
        tokens: list[int] | None = token_ids(text)
    else:
        tokens = None if codec is None else encode_file(os.fsdecode(text), codec)
    native["text"] = {
        "path": text if tokens is None else None,
        "tokens": tokens,
        "tokenizer": tokenizer if codec is None else None,
        "window": count("window", window),
        "max_samples": count("max_samples", most),
    }
    return native
