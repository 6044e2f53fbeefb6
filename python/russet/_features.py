"""Users' inputs in the few forms that the extension takes, and images on their way back."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from ._error import Error

if TYPE_CHECKING:
    import PIL.Image


class NativeImage(NamedTuple):
    """An image as [height, width, channels]."""

    pixels: NDArray[Any]


class NativeDictionary(NamedTuple):
    """With no values, it is a sequence of its keys."""

    keys: list[str] | list[int]
    values: NDArray[Any]


NativeValue = NDArray[Any] | NativeImage | NativeDictionary | str
NativeInputs = dict[str, NativeValue]


def to_native(inputs: Mapping[str, Any]) -> NativeInputs:
    if not isinstance(inputs, Mapping):
        raise Error(
            f"inputs must be a dict from names to values, not {type(inputs).__name__}", "bad_data"
        )
    native: NativeInputs = {}
    for name, value in inputs.items():
        if not isinstance(name, str):
            raise Error(f"an input's name must be a string, not {name!r}", "bad_data")
        native[name] = to_native_value(name, value)
    return native


def to_native_value(name: str, value: Any) -> NativeValue:
    if isinstance(value, str):
        return value
    if is_image(value):
        return NativeImage(to_array(name, _pixels_of(value)))
    if isinstance(value, Mapping):
        numbers = to_array(name, list(value.values()))
        if numbers.ndim != 1:
            raise Error(f"{_label(name)} must have one number for each key", "bad_data")
        return NativeDictionary(to_keys(name, value), numbers)
    if isinstance(value, (list, tuple)) and value and isinstance(value[0], str):
        return NativeDictionary(to_keys(name, value), np.empty(0))
    return to_array(name, value)


def to_keys(name: str, keys: Iterable[Any]) -> list[str] | list[int]:
    listed = list(keys)
    if all(isinstance(key, str) for key in listed):
        return listed
    if all(isinstance(key, (int, np.integer)) and -(2**63) <= key < 2**63 for key in listed):
        return [int(key) for key in listed]
    raise Error(
        f"{_label(name)} must have only texts, or only whole numbers of 64 bits", "bad_data"
    )


def to_array(name: str, value: Any) -> NDArray[Any]:
    """Row-major, aligned and in the machine's byte order. Such an array is not copied."""
    if not isinstance(value, np.ndarray):
        value = _numpy_from(name, value)
    dtype, flags = value.dtype, value.flags
    if dtype.kind not in "fiub" or dtype.itemsize > 8:
        # Long doubles, and float types that other packages add, such as bfloat16.
        if not np.can_cast(dtype, np.longdouble):
            raise Error(f"{_label(name)} must hold real numbers, not {dtype}", "bad_data")
        return np.array(value, np.float64, order="C")
    if flags.c_contiguous and flags.aligned and dtype.isnative:
        return np.asarray(value)
    return np.array(value, dtype.newbyteorder("="), order="C")


def _label(name: str) -> str:
    return f"'{name}'" if name else "the value"


def _numpy_from(name: str, value: Any) -> NDArray[Any]:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        if value.dtype == torch.bfloat16:
            value = value.float()
    try:
        return np.asarray(value)
    except (TypeError, ValueError) as error:
        raise Error(f"{_label(name)} cannot be read as an array: {error}", "bad_data") from error


def is_image(value: object) -> TypeGuard[PIL.Image.Image]:
    # Whoever has an image has imported Pillow; the others need not wait for it.
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(value, module.Image)


def _pixels_of(image: PIL.Image.Image) -> NDArray[Any]:
    if image.mode.startswith("I;16"):
        # Pillow's own conversion would turn all but the darkest pixels white.
        return np.atleast_3d(np.asarray(image) >> 8).astype(np.uint8)
    if image.mode not in ("RGB", "L", "F"):
        image = image.convert("RGBA").convert("RGB")
    return np.atleast_3d(np.asarray(image))


def to_image(pixels: NDArray[Any]) -> PIL.Image.Image:
    """An output image in the mode that Core ML gives it: RGBA, L or F."""
    import PIL.Image

    if pixels.shape[2] == 3:
        return PIL.Image.fromarray(pixels).convert("RGBA")
    grey = pixels[:, :, 0]
    return PIL.Image.fromarray(grey if grey.dtype == np.uint8 else grey.astype(np.float32))
