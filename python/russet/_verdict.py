"""What `quantize` and `compress` say of their results."""

import warnings
from collections.abc import Iterable
from typing import Literal

Verdict = Literal["good", "doubtful", "broken", "unmeasured"]


class ResultWarning(RuntimeWarning):
    """A result is doubtful, broken, larger or otherwise changed, or a sample is wild."""

    __module__ = "russet"


def warn_of(cautions: Iterable[str]) -> None:
    """Points at the caller of the function that calls this."""
    for caution in cautions:
        warnings.warn(caution, ResultWarning, stacklevel=3)
