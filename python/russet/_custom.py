"""Users' functions for the layers and stages whose code is not in a model."""

from collections.abc import Callable, Mapping
from typing import Any

from ._error import Error
from ._features import to_native_value

Custom = Mapping[str, Callable[..., Any]]


def to_native_functions(custom: Custom | None) -> dict[str, Callable[..., list[Any]]]:
    if not isinstance(custom, Mapping | None):
        raise Error(f"custom must be a dict from names to functions, not {type(custom).__name__}")
    return {name: _adapt(name, function) for name, function in (custom or {}).items()}


def _adapt(name: str, function: Callable[..., Any]) -> Callable[..., list[Any]]:
    if not callable(function):
        raise Error(f"custom[{name!r}] must be a function, not {function!r}")

    def adapted(inputs: list[Any], parameters: dict[str, Any], weights: list[Any]) -> list[Any]:
        results = function(*inputs, **parameters, **({"weights": weights} if weights else {}))
        several = results if isinstance(results, tuple) else (results,)
        return [to_native_value(name, result) for result in several]

    return adapted
