"""coremltools' `linear_quantize_activations`, done by Russet's one-pass quantizer."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from .._quantize import quantize
from .._settings import QuantizeSettings, SettingsByOp
from .._verdict import ResultWarning
from ._proxy import ModelProxy
from ._temporary import TemporaryFolder

_MODES: dict[str, Literal["symmetric", "affine"]] = {
    "LINEAR_SYMMETRIC": "symmetric",
    "LINEAR": "affine",
}

_BETTER_CALL = "This is Apple's method; russet.quantize(model, samples, output) usually loses less."


def linear_quantize_activations(
    mlmodel: Any,
    config: Any,
    sample_data: Iterable[Mapping[str | None, Any]],
    calibration_op_group_size: int = -1,
) -> Any:
    """Returns an MLModel with 8-bit activations, whose temporary package goes when it does.

    Args:
        mlmodel: An ML Program, or a pipeline of them. Its weights are left as they are.
        config: An `OptimizationConfig` of `OpLinearQuantizerConfig`s.
        sample_data: Dicts of inputs. The key None stands for a model's only input.
        calibration_op_group_size: Ignored, since one pass sees every tensor.
    """
    import coremltools

    settings = SettingsByOp(
        all=_settings(config.global_config),
        by_type={key: _settings(value) for key, value in config.op_type_configs.items()},
        by_name={key: _settings(value) for key, value in config.op_name_configs.items()},
    )
    spec = mlmodel.get_spec()
    package = TemporaryFolder(".mlpackage")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ResultWarning)
            source = mlmodel.package_path
            report = quantize(
                source if _holds_all_but_notes(source, spec) else mlmodel,
                _with_names(sample_data, spec),
                package.path,
                weights="none",
                method="minmax",
                activation_settings=settings,
                threads=ModelProxy.threads,
                force=True,
            )
        for caution in report.cautions:
            warnings.warn(f"{caution}. {_BETTER_CALL}", ResultWarning, stacklevel=2)
        result = coremltools.models.MLModel(
            package.path,
            skip_model_load=mlmodel.__proxy__ is None,
            compute_units=mlmodel.compute_unit,
            function_name=mlmodel.function_name,
        )
    except BaseException:
        package.remove()
        raise
    _copy_notes(spec, result._spec)
    result._russet_package = package
    return result


def _settings(op_config: Any) -> QuantizeSettings:
    from coremltools.optimize.coreml import OpLinearQuantizerConfig

    if op_config is None:
        return QuantizeSettings(skip=True)
    if not isinstance(op_config, OpLinearQuantizerConfig):
        raise ValueError(
            f"activations need an OpLinearQuantizerConfig, not {type(op_config).__name__}"
        )
    if op_config.dtype.get_bitwidth() != 8:
        raise ValueError(f"activations take 8 bits, not {op_config.dtype.get_bitwidth()}")
    return QuantizeSettings(
        mode=_MODES[op_config.mode.upper()],
        dtype="uint8" if op_config.dtype.is_unsigned() else "int8",
    )


def _with_names(samples: Iterable[Mapping[Any, Any]], spec: Any) -> Iterator[Mapping[str, Any]]:
    for sample in samples:
        if not isinstance(sample, Mapping) or None not in sample:
            yield sample
        elif len(sample) == len(spec.description.input) == 1:
            yield {spec.description.input[0].name: sample[None]}
        else:
            raise ValueError("the model has several inputs, so each sample must name them")


def _holds_all_but_notes(package: str | None, spec: Any) -> bool:
    """coremltools keeps metadata in memory until a model is saved. That is not worth a copy."""
    from coremltools.models.utils import load_spec

    if package is None:
        return False
    saved = load_spec(package)
    _copy_notes(spec, saved)
    return bool(saved == spec)


def _copy_notes(source: Any, target: Any) -> None:
    """Copies the parts of a specification that do not change what the model computes."""
    if source.description.HasField("metadata"):
        target.description.metadata.CopyFrom(source.description.metadata)
    for side in ("input", "output"):
        summaries = {f.name: f.shortDescription for f in getattr(source.description, side)}
        for feature in getattr(target.description, side):
            feature.shortDescription = summaries.get(feature.name, "")
    if target.HasField("mlProgram"):
        for key, value in source.mlProgram.attributes.items():
            target.mlProgram.attributes[key].CopyFrom(value)
