"""Stand-ins for the objects through which coremltools calls Core ML. The names are Apple's."""

import copy
import time
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _russet
from .._check import DeviceWarning
from .._error import Error
from .._model import Model, State
from ._compiled import AssetProxy, source_of, stand_in_for
from ._shapes import check_pairing, refusal_of
from ._temporary import TemporaryFolder

NEWEST_SPECIFICATION_VERSION = 10


class StateProxy:
    def __init__(self, state: State) -> None:
        self.state = state

    def read_state(self, name: str) -> NDArray[np.float32]:
        return self.state.read(name)

    def write_state(self, name: str, value: ArrayLike) -> None:
        self.state.write(name, value)


class CpuProxy:
    """The one compute device that the bridge has."""


class ModelProxy:
    """A loaded model. Compute units and optimization hints mean nothing here."""

    threads = 0

    def __init__(
        self,
        path: str,
        compute_units: str,
        function: str,
        hints: object,
        asset: AssetProxy | None = None,
    ) -> None:
        path = self._path = source_of(asset.path if asset else path)
        self._asset = asset
        self._compiled: TemporaryFolder | None = None
        # The file is read now, since it may be replaced or removed before the first prediction.
        self._loaded: Model | Error
        start = time.perf_counter_ns()
        try:
            self._loaded = Model(path, threads=self.threads, function=function, cache=False)
        except Error as error:
            # Given an exception, coremltools would hide its cause from make_state. The copy has no
            # traceback, which would keep the MLModel alive.
            self._loaded = copy.copy(error)
            warnings.warn(f"Russet cannot run this model: {error}", RuntimeWarning, stacklevel=4)
        else:
            inputs = self._loaded.interface.inputs
            self._flexible = [each for each in inputs if each.enumerated_shapes or each.size_ranges]
            if warning := _russet.load_warning({"model": path}):
                warnings.warn(warning, DeviceWarning, stacklevel=4)
        self._load_time = time.perf_counter_ns() - start
        self._predict_time: int | None = None

    def __deepcopy__(self, memo: object) -> "ModelProxy":
        return copy.copy(self)

    @staticmethod
    def maximum_supported_specification_version() -> int:
        return NEWEST_SPECIFICATION_VERSION

    def predict(self, inputs: dict[str, Any], state: StateProxy | None = None) -> dict[str, Any]:
        start = time.perf_counter_ns()
        model = self._model()
        check_pairing(self._flexible, inputs)
        try:
            outputs = model.predict(inputs, None if state is None else state.state)
        except Error as error:
            if error.code == "bad_data" and (words := refusal_of(self._flexible, inputs)):
                raise Error(f"{error}. {words}", error.code, error.place) from None
            raise
        self._predict_time = time.perf_counter_ns() - start
        return outputs

    def batchPredict(self, batch: list[dict[str, Any]]) -> list[dict[str, Any]]:  # noqa: N802
        return [self.predict(inputs) for inputs in batch]

    def newState(self) -> StateProxy:  # noqa: N802
        return StateProxy(self._model().make_state())

    def get_load_duration_in_nano_seconds(self) -> int:
        return self._load_time

    def get_last_predict_duration_in_nano_seconds(self) -> int | None:
        return self._predict_time

    def get_compiled_model_path(self) -> str:
        self._compiled = self._compiled or stand_in_for(self._path)
        return self._compiled.path

    @staticmethod
    def get_available_compute_devices() -> list[Any]:
        from coremltools.models.compute_device import MLCPUComputeDevice

        return [MLCPUComputeDevice(CpuProxy())]

    get_all_compute_devices = get_available_compute_devices

    @staticmethod
    def create_model_asset_from_path(path: str) -> Any:
        from coremltools.models.model import MLModelAsset

        return MLModelAsset(AssetProxy(path))

    @staticmethod
    def create_model_asset_from_memory(spec: bytes, blobs: dict[str, bytes]) -> Any:
        from coremltools.models.model import MLModelAsset

        return MLModelAsset(AssetProxy.from_memory(spec, blobs))

    def _model(self) -> Model:
        if isinstance(self._loaded, Error):
            raise copy.copy(self._loaded)
        return self._loaded
