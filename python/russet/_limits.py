"""Bounds that keep a damaged or hostile file from taking the machine."""

from typing import Literal

from . import _russet
from ._arguments import in_range

Limit = Literal[
    "nesting",
    "ops",
    "tensor_bytes",
    "unpacked_bytes",
    "image_pixels",
    "loop_iterations",
    "text_bytes",
    "columns",
    "sound_frames",
]


def get_limit(name: Limit) -> int:
    return _russet.get_limit(name)


def set_limit(name: Limit, value: int) -> None:
    """Changes a limit for the whole process. What passes one raises an "unsupported" `Error`."""
    _russet.set_limit(name, in_range(name, value, 2**63 - 1))
