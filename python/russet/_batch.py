"""Users' columns in the few forms that the extension takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._description import FeatureDescription, Interface
from ._error import Error
from ._features import NativeDictionary, to_array, to_keys, to_native_value


def to_native_columns(columns: Any, interface: Interface) -> dict[str, Any]:
    """From a mapping or a data frame, or from one array for all the inputs."""
    inputs = {feature.name: feature for feature in interface.inputs}
    if not hasattr(columns, "keys"):
        columns = _split(to_array("", columns), interface.inputs)
    elif not isinstance(columns, Mapping):
        # A data frame usually holds more than the inputs, such as the labels.
        columns = {name: columns[name] for name in inputs if name in columns}
    return {name: _to_column(name, values, inputs.get(name)) for name, values in columns.items()}


def _split(table: Any, inputs: list[FeatureDescription]) -> dict[str, Any]:
    if len(inputs) == 1:
        return {inputs[0].name: table}
    if table.ndim != 2 or table.shape[1] != len(inputs):
        raise Error(
            f"one array needs a column for each of {len(inputs)} inputs, not shape {table.shape}",
            "bad_data",
        )
    by_input = np.ascontiguousarray(table.T)
    return {feature.name: column for feature, column in zip(inputs, by_input, strict=True)}


def _to_column(name: str, values: Any, feature: FeatureDescription | None) -> Any:
    if isinstance(values, Mapping):
        table = to_array(name, np.transpose(to_array(name, list(values.values()))))
        return NativeDictionary(to_keys(name, values), table)
    is_numeric = hasattr(values, "dtype") and str(values.dtype) not in ("object", "str", "string")
    if is_numeric and feature is not None and feature.kind != "string":
        return to_array(name, values)
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        raise Error(f"'{name}' must have a value for each row", "bad_data")
    return [to_native_value(name, value) for value in values]
