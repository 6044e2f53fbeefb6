"""Loading a model and running it."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _russet
from ._arguments import ModelLike, Precision, is_path
from ._batch import to_native_columns
from ._call import call
from ._custom import Custom
from ._description import Interface, Metadata, parse_interface, parse_metadata
from ._error import Error
from ._features import to_array, to_native


class State:
    """What a stateful model remembers between runs. `Model.make_state` makes one.

    Threads that share a state take turns.
    """

    def __init__(self, native: _russet.State) -> None:
        self._native = native
        self._lock = threading.Lock()

    def read(self, name: str) -> NDArray[np.float32]:
        """A copy of the named state."""
        with self._lock:
            return self._native.read(name)

    def write(self, name: str, value: ArrayLike) -> None:
        array = to_array(name, value)
        with self._lock:
            self._native.write(name, array)

    def copy(self) -> State:
        """An independent state with the same contents, for going back or branching."""
        with self._lock:
            return State(self._native.copy())

    def clear(self) -> None:
        """Sets every element to zero, as in a new state."""
        with self._lock:
            self._native.clear()


class Model:
    """A model that is ready to run. Several threads may use one at once.

    Args:
        model: A path or a coremltools `MLModel`.
        threads: How many threads a run may use; 0 is one for each core.
        device: "cpu", "gpu" for the best one, or "gpu:N" as `devices` numbers them.
        function: Which function of a multifunction model; None for its default.
        precision: When fp16 values are rounded: as they are stored ("typed"), after every op
            ("strict") or never ("fp32").
        seed: Seeds the random ops that have no seed of their own.
        cache: Keeps the prepared weights of a model that is given by its path, where that pays.
        tap: Inner tensors to return beside the outputs, by their names or their ops'.
        from_stage: Runs a pipeline from this stage on, counting from 1.
        custom: Functions for the layers and stages whose code is not in the model, by class name or
            by kind. Each takes the inputs in order, and any parameters and `weights` by name. It
            returns the output, or a tuple of several.
    """

    def __init__(
        self,
        model: ModelLike,
        *,
        threads: int = 0,
        device: str = "cpu",
        function: str | None = None,
        precision: Precision = "typed",
        seed: int = 0,
        cache: bool = True,
        tap: str | Iterable[str] = (),
        from_stage: int | None = None,
        custom: Custom | None = None,
    ) -> None:
        arguments = dict(locals(), cache=cache and is_path(model))
        del arguments["self"]
        # The only lasting reference: to drop it is to free the model.
        self._native: _russet.Model | None = call(_russet.Model, arguments)

    @property
    def interface(self) -> Interface:
        """The inputs, outputs and states of the function that was chosen."""
        return parse_interface(self._open().interface_json())

    @property
    def metadata(self) -> Metadata:
        return parse_metadata(self._open().metadata_json())

    def make_state(self) -> State:
        """A state of zeros, for `predict`."""
        return State(self._open().make_state())

    def predict(self, inputs: Mapping[str, Any], state: State | None = None) -> dict[str, Any]:
        """Runs the model, and returns its outputs by name as coremltools does.

        An input is a PIL image, a string, a list of strings, a dict of numbers, or anything that
        NumPy can read as an array of numbers.
        """
        values = to_native(inputs)
        if state is None:
            return self._open().predict(values, None)
        if not isinstance(state, State):
            raise Error(f"state must come from make_state(), not be a {type(state).__name__}")
        with state._lock:
            return self._open().predict(values, state._native)

    def predict_batch(self, columns: Any) -> dict[str, Any]:
        """Runs the model on each row of a table. Trees and linear models take many at once.

        Args:
            columns: A dict or a data frame, with an array or a list for each input. Or one array:
                for the only input, or with a column for each.

        Returns:
            For each output, an array whose first axis counts the rows, or else a list. A
            classifier's scores are a dict with an array for each label.
        """
        return self._open().predict_batch(to_native_columns(columns, self.interface))

    def close(self) -> None:
        """Frees the model's memory, mappings and threads.

        Runs that other threads have begun will finish, and the last of them does the freeing.
        """
        self._native = None

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> _russet.Model:
        native = self._native
        if native is None:
            raise Error("the model is closed")
        return native
