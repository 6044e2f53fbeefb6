"""Makes coremltools' `predict` and `linear_quantize_activations` run on Russet."""

import functools
import importlib
import logging
import sys
import warnings
from types import ModuleType

from .._error import Error
from ._activations import linear_quantize_activations
from ._compiled import AssetProxy, compile_model
from ._conversion import warn_of_integers
from ._proxy import CpuProxy, ModelProxy

__all__ = ["enable"]

TESTED_VERSIONS = ("9.0",)
# The newest system whose models Russet runs.
MACOS_VERSION = (26, 0)


def enable(*, force_predict: bool = False, threads: int = 0) -> None:
    """Patches coremltools, importing it if need be. It affects the models loaded from now on.

    Args:
        force_predict: Predict with Russet even on a Mac.
        threads: How many threads a model may use; 0 is one for each core.
    """
    coremltools = _import_coremltools()
    if coremltools.__version__ not in TESTED_VERSIONS:
        warnings.warn(
            f"Russet is tested with coremltools {', '.join(TESTED_VERSIONS)}, "
            f"not with {coremltools.__version__}",
            RuntimeWarning,
            stacklevel=2,
        )
    ModelProxy.threads = threads
    _replace_everywhere(
        coremltools.optimize.coreml.linear_quantize_activations, linear_quantize_activations
    )

    warn_of_integers()

    # A Mac whose Core ML fails to load must not pass off Russet's predictions as Apple's.
    has_core_ml = vars(coremltools.models.model)["_MLModelProxy"] is not None
    if force_predict or not (has_core_ml or sys.platform == "darwin"):
        _stand_in_for_core_ml()


def _stand_in_for_core_ml() -> None:
    """Only the modules that call Core ML are told of a Mac. A script that asks gets the truth."""
    stand_ins = {
        "_MLModelProxy": ModelProxy,
        "_MLModelAssetProxy": AssetProxy,
        "_MLCPUComputeDeviceProxy": CpuProxy,
        "_is_macos": lambda: True,
        "_macos_version": lambda: MACOS_VERSION,
    }
    for name in ("model", "_compiled_model", "compute_device", "neural_network.quantization_utils"):
        names = vars(importlib.import_module(f"coremltools.models.{name}"))
        names.update({key: value for key, value in stand_ins.items() if key in names})
    utils = importlib.import_module("coremltools.models.utils")
    _replace_everywhere(utils.compile_model, compile_model)


@functools.cache
def _import_coremltools() -> ModuleType:
    def is_worth_showing(record: logging.LogRecord) -> bool:
        return "No module named 'coremltools.libcoremlpython'" not in record.getMessage()

    logger = logging.getLogger("coremltools")
    logger.addFilter(is_worth_showing)
    try:
        return importlib.import_module("coremltools")
    except ModuleNotFoundError as error:
        raise Error(f"the bridge needs coremltools, which cannot be imported: {error}") from error
    finally:
        logger.removeFilter(is_worth_showing)


def _replace_everywhere(old: object, new: object) -> None:
    """Also reaches the modules that have already imported `old` by name."""
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            # Plain attribute access would wake the modules that load lazily.
            names = object.__getattribute__(module, "__dict__")
            names.update({name: new for name, value in list(names.items()) if value is old})
