"""Prepares coremltools so that its tests compare Russet's numbers, and do so quickly."""

import functools
import random
import sys
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

# Read when Python, NumPy, PyTorch or coremltools starts.
ENVIRONMENT = {
    # Zeros pass a fifth of the fp16 tests, whose tolerance is 0.5.
    "INCLUDE_MIL_FP32_UNIT_TESTS": "1",
    "COMPUTE_UNITS": "CPU_ONLY",
    "PYTHONHASHSEED": "0",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "TQDM_DISABLE": "1",
    # Thread pools do not survive a fork.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


class CallCounter:
    def __init__(self) -> None:
        self.calls = 0
        # What the last call raised, if anything. A test may catch it.
        self.error = ""
        self.alarms: set[str] = set()

    def watch(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def counted(*args: Any, **kwargs: Any) -> Any:
            self.calls += 1
            self.error = ""
            try:
                return function(*args, **kwargs)
            except Exception as error:
                self.error = str(error)
                raise

        return counted

    def check_models(self) -> None:
        """From now on, adds to `alarms` each rule that says a loaded model would not load."""
        import russet
        from russet.coremltools._compiled import source_of
        from russet.coremltools._proxy import ModelProxy

        load = ModelProxy.__init__

        def load_and_check(proxy: ModelProxy, path: str, *args: Any) -> None:
            load(proxy, path, *args)
            try:
                findings = russet.check(source_of(path)).findings
            except russet.Error:
                self.alarms.add("error unreadable")
                return
            self.alarms.update(
                f"{finding.level} {finding.rule}"
                for finding in findings
                if finding.severity == "will not load"
            )

        ModelProxy.__init__ = load_and_check  # type: ignore[assignment,method-assign]


def stand_in_for_core_ml(threads: int) -> CallCounter:
    """Call this before any test module loads. Returns the count of requests made to Russet."""
    import russet.coremltools
    from russet.coremltools._proxy import ModelProxy

    russet.coremltools.enable(force_predict=True, threads=threads)
    # Off a Mac the tests skip their comparisons, and pass.
    version = russet.coremltools.MACOS_VERSION
    a_mac = {
        "_IS_MACOS": True,
        "_MACOS_VERSION": version,
        "_is_macos": lambda: True,
        "_macos_version": lambda: version,
    }
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "coremltools":
            vars(module).update({key: a_mac[key] for key in a_mac.keys() & vars(module).keys()})

    _validate_less_often()
    counter = CallCounter()
    for method in ("predict", "newState"):
        setattr(ModelProxy, method, counter.watch(getattr(ModelProxy, method)))
    return counter


def _validate_less_often() -> None:
    """The converter checks its whole program after each of a hundred passes, a quarter of its time.

    The checks before each pipeline and after each removal of dead code remain.
    """
    from coremltools.converters.mil import Program

    validate = Program.validate

    def validate_unless_between_passes(program: Any, *args: Any, **options: Any) -> None:
        if options != {"check_essential_scope": False}:
            validate(program, *args, **options)

    Program.validate = validate_unless_between_passes


def seed_generators(name: str) -> None:
    """Gives a test or a module the same random numbers, whatever ran before it."""
    seed = zlib.crc32(name.encode())
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
