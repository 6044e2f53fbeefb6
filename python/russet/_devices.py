"""What models can run on."""

import json
from typing import Any

from . import _russet


def devices() -> dict[str, Any]:
    """The processor and each GPU, as `russet devices --json` gives them."""
    found: dict[str, Any] = json.loads(_russet.devices())
    return found
