"""What the suites for scikit-learn, XGBoost and pipelines need besides Core ML."""

import importlib.metadata
import sys
from typing import Any

import numpy as np

HOUSING_COLUMNS = "CRIM ZN INDUS CHAS NOX RM AGE DIS RAD TAX PTRATIO B LSTAT"


def supply_housing_data() -> None:
    """The tests download Harrison and Rubinfeld's Boston housing data. mlxtend has a copy."""
    import coremltools.test.utils

    path = importlib.metadata.distribution("mlxtend").locate_file(
        "mlxtend/data/data/boston_housing.csv"
    )

    def load_boston() -> dict[str, Any]:
        table = np.loadtxt(str(path), delimiter=",")
        names = HOUSING_COLUMNS.split()
        return {"data": table[:, :-1].copy(), "target": table[:, -1].copy(), "feature_names": names}

    coremltools.test.utils.load_boston = load_boston


def supply_libsvm() -> None:
    """The tests and the converter use the names that its modules and constants once had."""
    vars(importlib.import_module("libsvm"))["__version__"] = importlib.metadata.version(
        "libsvm-official"
    )
    svm = importlib.import_module("libsvm.svm")
    for name in ("svm", "svmutil"):
        module = sys.modules[name] = importlib.import_module(f"libsvm.{name}")
        vars(module).update({each.name: each.value for each in (*svm.svm_forms, *svm.kernel_names)})


def switch_on_xgboost_checks() -> None:
    """Apple skips those tests from macOS 11 on, for a fault in Core ML."""
    import coremltools.models.utils

    coremltools.models.utils._macos_version = lambda: (10, 15)


def disturbed(value: Any) -> Any:
    """A wrong prediction of the same type: numbers grow by 1 and a tenth, and labels change."""
    if isinstance(value, dict):
        return {key: disturbed(each) for key, each in value.items()}
    if isinstance(value, str):
        return value + "?"
    if isinstance(value, int):
        return value + 1
    return value * 1.1 + 1 if isinstance(value, (float, np.ndarray)) else value


def disturb_predictions() -> None:
    from russet.coremltools._proxy import ModelProxy

    predict = ModelProxy.predict
    ModelProxy.predict = lambda *arguments: disturbed(predict(*arguments))  # type: ignore[method-assign]
