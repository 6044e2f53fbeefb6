"""Stand-ins for compiled models, which only Apple's compiler can make.

One is an .mlmodelc folder that holds the model as it was. The bridge loads it, and no device does.
"""

import os
import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._check import DeviceWarning
from .._error import Error
from .._model import Model
from ._temporary import TemporaryFolder

STEM = "not-compiled"
# Those that the caller was given a path to, and so may use until the process ends.
_handed_out: list[TemporaryFolder] = []


def source_of(path: str) -> str:
    """The model inside a stand-in, or else the path itself."""
    folder = Path(path).expanduser()
    return str(next(folder.glob(f"{STEM}.ml*"), folder))


def stand_in_for(source: str) -> TemporaryFolder:
    folder = TemporaryFolder(".mlmodelc")
    inner = Path(folder.path, STEM + Path(source).suffix)
    (shutil.copytree if Path(source).is_dir() else shutil.copyfile)(source, inner)
    return folder


def compile_model(model: Any, destination_path: str | None = None) -> str:
    """Returns the path of a stand-in. One with no `destination_path` goes when Python ends."""
    import coremltools

    if destination_path is not None and Path(destination_path).suffix != ".mlmodelc":
        raise Error(f"{destination_path} must have the .mlmodelc file extension.")
    if isinstance(model, coremltools.proto.Model_pb2.Model):
        folder = TemporaryFolder(".mlmodelc")
        Path(folder.path, f"{STEM}.mlmodel").write_bytes(model.SerializeToString())
    elif not isinstance(model, str):
        raise TypeError(
            "a loaded model has already been compiled. Give a spec or a path, or call its "
            "get_compiled_model_path()"
        )
    elif Path(model).suffix in (".mlmodel", ".mlpackage"):
        folder = stand_in_for(model)
    else:
        raise ValueError(f"the model must be an .mlmodel or an .mlpackage, unlike {model}")
    Model(source_of(folder.path), cache=False).close()

    if destination_path is None:
        _handed_out.append(folder)
        return folder.path
    if Path(destination_path).exists():
        raise Error(f"{destination_path} exists")
    shutil.move(folder.path, destination_path)
    warnings.warn(
        f"{destination_path} is a stand-in that only the bridge loads; to ship, compile on a Mac",
        DeviceWarning,
        stacklevel=2,
    )
    return destination_path


class AssetProxy:
    """What an MLModelAsset holds: a path, which may be in a folder of its own."""

    def __init__(self, path: str, folder: TemporaryFolder | None = None) -> None:
        self.path = path
        self._folder = folder

    @classmethod
    def from_memory(cls, spec: bytes, blobs: Mapping[str, bytes]) -> "AssetProxy":
        folder = TemporaryFolder(".mlmodelc")
        root = Path(folder.path)
        for name, contents in blobs.items():
            file = Path(os.path.normpath(root / name.removeprefix("@model_path/")))
            if not file.is_relative_to(root):
                raise Error(f"a blob's path must stay inside the model, unlike {name}")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(contents)
        (root / f"{STEM}.mlmodel").write_bytes(spec)
        return cls(folder.path, folder)
