"""The suites, and what a run of each must reach."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Suite:
    name: str
    # Relative to the coremltools package.
    path: str
    # How many tests must pass after predicting, by sample size (None for all), with seed 0.
    pinned: dict[int | None, int]
    # The kind of model that its tests convert to, as PYMIL_TEST_TARGETS names it.
    target: str = "mlprogram"
    # A regular expression for the tests that belong to it, by their names with parameters.
    members: str = "^(?!.*neuralnetwork)"
    # Whether it needs requirements/classic.txt, whose scikit-learn is older than the tests'.
    is_classic: bool = False


MIL_OP_TESTS = "converters/mil/mil/ops/tests"
# Each of these takes minutes, on arrays of up to a gigabyte or in thousands of models.
LONG_LAYER_TESTS = "conv2d_stress|conv3d_.pu_slow|random_normal_like"

SUITES = {
    suite.name: suite
    for suite in [
        Suite("mil", MIL_OP_TESTS, {500: 396, None: 15240}),
        Suite(
            "torch", "converters/mil/frontend/torch/test/test_torch_ops.py", {500: 404, None: 19261}
        ),
        Suite("mil-nn", MIL_OP_TESTS, {60: 44, None: 1917}, "neuralnetwork", "neuralnetwork"),
        Suite(
            "layers",
            "test/neural_network",
            {60: 43, None: 253},
            "neuralnetwork",
            f"^(?!.*({LONG_LAYER_TESTS}))",
        ),
        Suite("sklearn", "test/sklearn_tests", {None: 68}, members="", is_classic=True),
        Suite("xgboost", "test/xgboost_tests", {None: 24}, members="", is_classic=True),
        Suite("pipeline", "test/pipeline", {None: 8}, members="", is_classic=True),
    ]
}
