"""Samples from a path or from Python objects."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from . import _russet
from ._arguments import PathLike, count
from ._error import Error, Place
from ._features import NativeInputs, is_image, to_native

# An item is a dict of inputs, the value of a model's one input, or a sequence of dicts.
Samples = PathLike | Iterable[Any]
Resize = Literal["none", "stretch", "crop", "pad", "center"]
PerChannel = float | Sequence[float]


DATA_OPTIONS = ("resize", "mean", "std", "inputs", "sample_rate", "hop", "carry", "most_samples")


def open_samples(
    samples: Samples | None,
    resize: Resize | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    inputs: Mapping[str, Any] | None = None,
    sample_rate: int | None = None,
    hop: int | None = None,
    carry: Mapping[str, str] | None = None,
    most_samples: int | None = None,
) -> _russet.SampleSource:
    shared = {
        name: os.fsdecode(value) if isinstance(value, os.PathLike) else _upright(value)
        for name, value in (inputs or {}).items()
    }
    options = {
        "resize": resize or "none",
        "mean": _per_channel("mean", mean),
        "std": _per_channel("std", std),
        "inputs": to_native(shared),
        "sample_rate": count("sample_rate", sample_rate),
        "hop": count("hop", hop),
        "carry": dict(carry or {}),
        "max_samples": count("max_samples", most_samples),
    }
    if samples is None:
        return _russet.open_samples("", options)
    if isinstance(samples, (str, bytes, os.PathLike)):
        if not os.fspath(samples):
            raise Error("the path of the samples is empty")
        return _russet.open_samples(os.fsdecode(samples), options)
    if isinstance(samples, Mapping) or is_image(samples):
        samples = [samples]
    try:
        items = iter(samples)
    except TypeError as error:
        raise Error(f"samples must be a path or an iterable: {error}") from error
    is_flat_list = isinstance(samples, (list, tuple)) and not any(map(_is_sequence, samples))
    size = len(samples) if is_flat_list else None  # type: ignore[arg-type]
    return _russet.wrap_samples(_flatten(items), size, options)


def _per_channel(option: str, values: PerChannel | None) -> list[float] | None:
    if values is None:
        return None
    try:
        return [float(value) for value in np.broadcast_to(np.ravel(values), 3)]
    except (TypeError, ValueError) as error:
        raise Error(f"{option} takes one number, or three for red, green, blue") from error


def _is_sequence(item: object) -> bool:
    if isinstance(item, (list, tuple)):
        return not item or isinstance(item[0], Mapping)
    return isinstance(item, Iterator)


def _flatten(items: Iterator[Any]) -> Iterator[tuple[str, NativeInputs, bool]]:
    """Each sample's name, its inputs, and whether it starts a sequence."""
    starts = True
    for index, item in enumerate(items):
        name = f"samples[{index}]"
        if _is_sequence(item):
            for step, inner in enumerate(item):
                yield _convert(f"{name}[{step}]", inner, step == 0)
            starts = True
        else:
            yield _convert(name, item, starts)
            starts = False


def _convert(name: str, item: Any, starts: bool) -> tuple[str, NativeInputs, bool]:
    values = item if isinstance(item, Mapping) else {"": item}
    try:
        return name, to_native({key: _upright(value) for key, value in values.items()}), starts
    except Error as error:
        raise Error(f"{name}: {error}", error.code, Place(name)) from error


def _upright(value: Any) -> Any:
    if not is_image(value):
        return value
    import PIL.ImageOps

    try:
        return PIL.ImageOps.exif_transpose(value)
    except OSError as error:
        raise Error(f"cannot decode the image: {error}", "bad_data") from error
