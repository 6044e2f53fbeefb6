"""Arguments that several functions take."""

import contextlib
import operator
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, Protocol

from ._error import Error


class MLModel(Protocol):
    """The part of `coremltools.models.MLModel` that Russet uses."""

    package_path: str | None

    def get_spec(self) -> Any: ...
    def save(self, save_path: str) -> None: ...


PathLike = str | os.PathLike[str]
ModelLike = PathLike | MLModel
Precision = Literal["typed", "strict", "fp32"]
# Called with the stage, the steps done and their total, if known. Returning False cancels.
Progress = Callable[[str, int, int | None], bool | None]


def in_range(option: str, value: int, largest: int) -> int:
    if not 0 <= value <= largest:
        raise Error(f"{option} must be from 0 to {largest}, not {value}")
    return operator.index(value)


def count(option: str, value: int | None) -> int:
    """A positive number for the extension, to which 0 means that none was given."""
    if value is None:
        return 0
    if isinstance(value, bool) or not hasattr(value, "__index__") or not 0 < value <= 2**30:
        raise Error(f"{option} must be a whole number from 1 to {2**30}, not {value!r}")
    return operator.index(value)


def is_path(model: ModelLike) -> bool:
    """Only such a model is cached, since an MLModel's package is usually a temporary one."""
    return isinstance(model, (str, bytes, os.PathLike))


@contextlib.contextmanager
def model_path(model: ModelLike) -> Iterator[PathLike]:
    """A path that holds `model`. An MLModel is copied only if no package holds it as it is now."""
    if isinstance(model, (str, bytes, os.PathLike)):
        yield model
    elif not hasattr(model, "get_spec"):
        raise Error(f"a model must be a path or an MLModel, not {type(model).__name__}")
    elif model.package_path and _holds(model.package_path, model.get_spec()):
        yield model.package_path
    else:
        with tempfile.TemporaryDirectory(prefix="russet-") as folder:
            path = Path(folder, "model.mlpackage" if model.package_path else "model.mlmodel")
            model.save(str(path))
            yield path


def _holds(package: str, spec: Any) -> bool:
    saved = Path(package, "Data", "com.apple.CoreML", "model.mlmodel")
    return saved.is_file() and bool(type(spec).FromString(saved.read_bytes()) == spec)
