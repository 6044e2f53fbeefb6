"""Settings that may differ from op to op."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ._arguments import count
from ._error import Error

Granularity = Literal["auto", "tensor", "channel", "block"]


@dataclass(frozen=True)
class QuantizeSettings:
    """How an op's weights, or its activations, are quantized."""

    skip: bool = False
    """Leaves them in float."""
    mode: Literal["auto", "symmetric", "affine"] = "auto"
    """`auto` is symmetric for weights and affine for activations."""
    dtype: Literal["int8", "uint8", "int4", "uint4"] = "int8"
    """4 bits, like the rest of these, are for weights alone."""
    granularity: Granularity = "auto"
    block_size: int | None = None


@dataclass(frozen=True)
class SettingsByOp:
    """An op takes the settings under its name, else those under its type, else `all`."""

    all: QuantizeSettings = field(default_factory=QuantizeSettings)
    by_type: Mapping[str, QuantizeSettings] = field(default_factory=dict)
    by_name: Mapping[str, QuantizeSettings] = field(default_factory=dict)


def native_settings(settings: SettingsByOp | None) -> dict[str, Any]:
    settings = settings or SettingsByOp()
    if not isinstance(settings, SettingsByOp):
        raise Error(f"settings must be a russet.SettingsByOp, not {type(settings).__name__}")
    return {
        "all": _native(settings.all),
        "by_type": {kind: _native(chosen) for kind, chosen in settings.by_type.items()},
        "by_name": {name: _native(chosen) for name, chosen in settings.by_name.items()},
    }


def _native(settings: QuantizeSettings) -> dict[str, Any]:
    if not isinstance(settings, QuantizeSettings):
        raise Error(f"an op takes a russet.QuantizeSettings, not {type(settings).__name__}")
    return {**vars(settings), "block_size": count("block_size", settings.block_size)}
