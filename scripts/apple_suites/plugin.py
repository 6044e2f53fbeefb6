"""A pytest plugin that collects a suite once and hands the chosen tests to workers."""

import enum
import gc
import linecache
import re
import time
from collections.abc import Container
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from _pytest.runner import runtestprotocol

from .known import KnownFailure, find_known
from .remedies import find_remedy
from .results import Result
from .selection import Selection
from .stand_in import CallCounter, seed_generators
from .workers import Workers

LONGEST_MESSAGE = 1500


def describe(value: Any) -> str:
    """A parameter as it appears in a test's name: short, and the same in every run."""
    if hasattr(value, "opset_version"):
        return f"{value.backend},{value.precision},{value.opset_version.name}"
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, (list, tuple)):
        return f"({','.join(map(describe, value))})"
    if type(value).__name__ in ("ndarray", "Tensor") and np.prod(value.shape) > 1:
        return f"array{describe(tuple(value.shape))}"
    return re.sub(r"\s+|0x[0-9a-f]{6,}", "", str(getattr(value, "__name__", value)))


class SuiteRun:
    """After `run`, `collected` and `chosen` say what there was and what was taken."""

    def __init__(
        self,
        selection: Selection,
        done: Container[str],
        workers: Workers,
        counter: CallCounter,
        known: list[KnownFailure],
    ) -> None:
        self.collected = 0
        self.chosen: list[str] = []
        self.errors: list[str] = []
        self._selection = selection
        self._done = done
        self._workers = workers
        self._counter = counter
        self._known = known
        self._message = ""

    def run(self, path: Path) -> None:
        root = path if path.is_dir() else path.parent
        configuration = self._workers.scratch / "pytest.ini"
        configuration.write_text("[pytest]\nfilterwarnings = ignore\n")
        arguments = [
            *(str(path), f"--rootdir={root}", "-c", str(configuration)),
            *("-k", self._selection.keywords),
            f"--basetemp={self._workers.scratch / 'pytest'}",
            *("--assert=plain", "--capture=sys", "--noconftest", "--no-header", "--no-summary"),
            *("-qq", "-pno:cacheprovider", "-pno:faulthandler"),
        ]
        # Collecting makes millions of objects that all stay.
        gc.disable()
        try:
            status = pytest.main(arguments, [self])
        finally:
            gc.enable()
        if status == pytest.ExitCode.INTERRUPTED:
            raise KeyboardInterrupt
        if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            self.errors.append(f"pytest ended with {pytest.ExitCode(status).name}")

    def pytest_make_parametrize_id(self, val: Any, argname: str) -> str:
        return f"{argname}={describe(val)}"

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        seed_generators(collector.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(
        self, collector: pytest.Collector, name: str
    ) -> list[pytest.Item] | None:
        unwanted = name.startswith("test") and not self._selection.wants_function(
            f"{collector.nodeid}::{name}"
        )
        return [] if unwanted else None

    def pytest_itemcollected(self) -> None:
        self.collected += 1

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        # A module is skipped if it has no tests for the suite's kind of model.
        if report.failed:
            self.errors.append(f"{report.nodeid} was not collected: {report.longreprtext[-500:]}")

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = {item.nodeid: item for item in session.items}
        self.chosen = self._selection.choose(items)
        # Each conversion forces a collection of garbage, which would walk every test.
        gc.freeze()
        gc.enable()
        self._workers.run(
            [test for test in self.chosen if test not in self._done],
            lambda test: self._run_test(items[test]),
        )
        return True

    def _run_test(self, item: pytest.Item) -> Result:
        """A known failure that has a remedy is run again with it, on the same random numbers."""
        result = self._run_once(item)
        known = find_known(self._known, result) if result.is_failure else None
        if known is None or not known.remedy:
            return result
        with pytest.MonkeyPatch.context() as patch:
            find_remedy(known.remedy)(patch)
            again = self._run_once(item)
        if again.outcome == "passed" and again.predicted:
            return replace(result, passed_with=known.remedy)
        message = again.message or "it did not predict"
        return replace(result, second_message=f"with {known.remedy}: {message}")

    def _run_once(self, item: pytest.Item) -> Result:
        seed_generators(item.nodeid)
        self._message = self._counter.error = ""
        # pytest's own account of a failure takes longer than most tests do.
        item.repr_failure = self._note_failure  # type: ignore[method-assign]
        self._counter.alarms.clear()
        calls, start = self._counter.calls, time.perf_counter()
        reports = runtestprotocol(item, log=False)
        report = next((report for report in reports if not report.passed), reports[0])
        return Result(
            item.nodeid,
            report.outcome,
            self._counter.calls > calls,
            (self._message or report.longreprtext)[:LONGEST_MESSAGE],
            round(time.perf_counter() - start, 3),
            sorted(self._counter.alarms),
        )

    def _note_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> str:
        frame = excinfo.traceback[-1]
        line = linecache.getline(str(frame.path), frame.lineno + 1).strip()
        place = f"{Path(frame.path).name}, line {frame.lineno + 1}: {line}"
        text = str(excinfo.value).strip() or place
        if self._counter.error not in text:
            text += f", after Russet raised: {self._counter.error}"
        self._message = f"{excinfo.typename}: {text}"
        return self._message
