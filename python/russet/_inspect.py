"""Describing a model."""

import json
from typing import Any

from . import _russet
from ._arguments import ModelLike
from ._call import call


def inspect(model: ModelLike) -> dict[str, Any]:
    """What `russet inspect --json` prints about a model, which need not be one Russet can run."""
    found: dict[str, Any] = json.loads(call(_russet.inspect, locals()))
    return found


def inspect_mil(model: ModelLike) -> str:
    """What `russet inspect --mil` prints: the model's programs as MIL text."""
    return str(call(_russet.inspect_mil, locals()))
