"""The shapes that Core ML refuses, in the words that scripts written for it look for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._description import FeatureDescription
from .._error import Error


def refusal_of(features: list[FeatureDescription], inputs: Mapping[str, Any]) -> str | None:
    """For the first array whose shape is out of range or not listed."""
    for feature, shape in _shapes(features, inputs):
        if feature.enumerated_shapes and shape not in map(tuple, feature.enumerated_shapes):
            sizes = " x ".join(map(str, shape))
            return f"MultiArray Shape ({sizes}) was not in enumerated set of allowed shapes"
        if len(feature.size_ranges) != len(shape):
            continue
        for axis, (size, (least, most)) in enumerate(zip(shape, feature.size_ranges, strict=True)):
            if size < (least or 0) or (most is not None and size > most):
                return (
                    f"Size ({size}) of dimension ({axis}) is not in allowed range "
                    f"({least}..{-1 if most is None else most})"
                )
    return None


def check_pairing(features: list[FeatureDescription], inputs: Mapping[str, Any]) -> None:
    """Where several inputs have enumerated shapes, Core ML takes the same position in each list."""
    positions = {
        feature.name: {
            i for i, each in enumerate(feature.enumerated_shapes) if tuple(each) == shape
        }
        for feature, shape in _shapes(features, inputs)
        if len(feature.enumerated_shapes) > 1
    }
    if len(positions) > 1 and all(positions.values()) and not set.intersection(*positions.values()):
        names = ", ".join(f"'{name}'" for name in positions)
        raise Error(
            f"the shapes of {names} are at different positions among their enumerated shapes, "
            "and Core ML pairs them by position",
            "bad_data",
        )


def _shapes(
    features: list[FeatureDescription], inputs: Mapping[str, Any]
) -> list[tuple[FeatureDescription, tuple[int, ...]]]:
    given = ((feature, inputs.get(feature.name)) for feature in features if feature.kind == "array")
    return [(feature, value.shape) for feature, value in given if isinstance(value, np.ndarray)]
