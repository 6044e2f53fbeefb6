"""Changes to a test that take away the stated cause of its failure, and nothing else."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

Remedy = Callable[[pytest.MonkeyPatch], None]

# The lesser of Apple's two tolerances for fp16 models, atol 0.5 and rtol 0.05.
WIDEST_TOLERANCE = 0.05


def widen_tolerance(tolerance: float, patch: pytest.MonkeyPatch) -> None:
    compare = np.testing.assert_allclose

    def compare_widely(
        actual: Any, desired: Any, rtol: float = 0, atol: float = 0, **options: Any
    ) -> None:
        compare(actual, desired, max(rtol, tolerance), max(atol, tolerance), **options)

    patch.setattr(np.testing, "assert_allclose", compare_widely)


def sort_stably(patch: pytest.MonkeyPatch) -> None:
    patch.setattr(np, "argsort", functools.partial(np.argsort, kind="stable"))


def round_torch_inputs(patch: pytest.MonkeyPatch) -> None:
    """PyTorch then gets the values that an fp16 model works on."""
    from coremltools.converters.mil.frontend.torch.test import testing_utils

    generate = testing_utils.generate_input_data
    patch.setattr(
        testing_utils, "generate_input_data", lambda *args: generate(*args).half().float()
    )


REMEDIES: dict[str, Remedy] = {
    "a stable sort in NumPy": sort_stably,
    "PyTorch's input rounded to fp16": round_torch_inputs,
}


def find_remedy(name: str) -> Remedy:
    if found := re.fullmatch(r"a tolerance of (\d+\.\d+)", name):
        if float(found[1]) > WIDEST_TOLERANCE:
            raise ValueError(f"{name} is wider than Apple's for fp16")
        return functools.partial(widen_tolerance, float(found[1]))
    if name not in REMEDIES:
        raise ValueError(f"there is no remedy '{name}'")
    return REMEDIES[name]
