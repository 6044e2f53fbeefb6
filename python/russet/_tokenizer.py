"""Text to token ids, and back."""

import operator
from collections.abc import Iterable
from typing import SupportsIndex

from . import _russet
from ._arguments import PathLike, in_range
from ._error import Error


class Tokenizer:
    """Gives the ids and the text that Hugging Face's `tokenizers` does. Threads may share one.

    Args:
        path: A `tokenizer.json` with a byte-pair model, or its folder. A part of it that Russet
            lacks raises an "unsupported" `Error` that names the part.
    """

    def __init__(self, path: PathLike) -> None:
        self._native = _russet.Tokenizer(path)

    @property
    def size(self) -> int:
        """One more than the largest id."""
        return self._native.size()

    def encode(self, text: str, *, add_special_tokens: bool = True) -> list[int]:
        """`add_special_tokens` adds those that the file puts around every text."""
        if not isinstance(text, str):
            raise Error(f"text must be a str, not {type(text).__name__}")
        # The extension refuses a lone surrogate, and says where it is.
        return self._native.encode(text.encode(errors="surrogatepass"), bool(add_special_tokens))

    def decode(self, ids: Iterable[SupportsIndex]) -> str:
        """Spells special tokens out, and gives nothing for an id with no token."""
        return self._native.decode([in_range("an id", operator.index(i), 2**31 - 1) for i in ids])
