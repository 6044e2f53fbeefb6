"""The runner of Apple's suites, on a small suite of its own."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from scripts.apple_suites.known import KNOWN_FAILURES, is_excused, read_known_failures
from scripts.apple_suites.report import Tally
from scripts.apple_suites.results import Result, ResultLog
from scripts.apple_suites.selection import Selection

SUITE = """
import os, signal, tempfile, pytest, __main__

def test_predicts():
    __main__.predict()
    tempfile.mkdtemp()

def test_crashes():
    os.kill(os.getpid(), signal.SIGKILL)

def test_finds_the_temp_folder_clean():
    assert os.listdir(tempfile.gettempdir()) == []

def test_hangs():
    signal.pause()

@pytest.mark.parametrize("function", [lambda: 0])
def test_differs(function):
    __main__.predict()
    raise ValueError("wrong")

def test_does_not_convert():
    raise ValueError("no such op")

def test_skips():
    pytest.skip()

def test_is_done():
    raise AssertionError
"""

DRIVER = """
import json, sys
from pathlib import Path
from scripts.apple_suites.known import read_known_failures
from scripts.apple_suites.plugin import *
from scripts.apple_suites.results import ResultLog

folder, counter = Path(sys.argv[1]), CallCounter()
predict = counter.watch(lambda compute=lambda: None: compute())
known = read_known_failures(sys.argv[2])
workers = Workers(2, int(sys.argv[3]), folder, ResultLog(folder / "log"))
run = SuiteRun(Selection(), {"test_it.py::test_is_done"}, workers, counter, known)
run.run(folder / "test_it.py")
print(json.dumps([run.collected, run.errors]))
"""

LISTED_SUITE = """
import os, signal, unittest, numpy as np, pytest, __main__

X = np.linspace(0.1, 0.4, 50, dtype=np.float32)
ROUNDED = X.astype(np.float16).astype(np.float32)

def compare(result):
    np.testing.assert_allclose(__main__.predict(lambda: result), X, atol=1e-5, rtol=1e-5)

def refuse(words):
    raise RuntimeError(words)

RESULTS = {
    "right": [ROUNDED],
    "zeros": [0 * X],
    "one_off": [np.append(ROUNDED[:-1], 0.41)],
    "nan": [X * np.nan],
    "short": [ROUNDED[1:]],
    "wrong_later": [ROUNDED, -X],
}

@pytest.mark.parametrize("case", RESULTS)
def test_rounded(case):
    for result in RESULTS[case]:
        compare(result)

@pytest.mark.parametrize("then", ["crashes", "skips"])
def test_rounded_and(then):
    compare(ROUNDED)
    pytest.skip() if then == "skips" else os.kill(os.getpid(), signal.SIGKILL)

def test_rounded_random(drawn=[]):
    drawn.append(np.random.rand())
    compare(ROUNDED)
    assert drawn[0] == drawn[1]

def test_unlisted():
    compare(ROUNDED)

@pytest.mark.parametrize("words", ["bad-index", "no-memory"])
def test_words(words):
    with pytest.raises(RuntimeError) as error:
        __main__.predict(lambda: refuse(words))
    assert "Core ML" in str(error.value)

@pytest.mark.parametrize("sign", [1, -1])
def test_casts(sign, casts=0):
    compare(sign * X)
    assert casts == 2

# NumPy's own order of ties depends on the processor.
np.argsort = lambda data, kind=None: np.lexsort([np.arange(99) * (1 if kind else -1), data])

class Ties(unittest.TestCase):
    def check(self, order):
        data = np.arange(99.0) % 3
        self.assertTrue(np.array_equal(__main__.predict(lambda: order), np.argsort(data)))

    def test_stable(self):
        self.check(sorted(range(99), key=lambda i: i % 3))

    def test_unsorted(self):
        self.check(range(99))
"""

LIST = """
The data is rounded.
  fails with: AssertionError: Not equal to tolerance *
  passes with: a tolerance of 0.001
  *::test_rounded*
The test wants other words.
  fails with: AssertionError: *: assert "Core ML" in *, after Russet raised: bad-index
  *::test_words*
The test counts casts.
  fails with: AssertionError: *: assert casts == 2
  *::test_casts*
The data has ties.
  fails with: AssertionError: False is not true
  passes with: a stable sort in NumPy
  *::Ties::*
"""


def run_suite(folder, suite, known="", timeout=1):
    """Returns the count of collected tests, and the results by the tests' short names."""
    (folder / "test_it.py").write_text(suite)
    command = [sys.executable, "-c", DRIVER, folder, known, str(timeout)]
    output = subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True)
    collected, errors = json.loads(output.splitlines()[-1])
    assert errors == []
    results = ResultLog(folder / "log").read()
    return collected, {name.partition("::test_")[2]: result for name, result in results.items()}


def test_each_test_gets_its_result_whatever_befalls_the_others(tmp_path):
    collected, found = run_suite(tmp_path, SUITE)
    assert collected == 8
    assert {name: result.message for name, result in found.items() if result.is_failure} == {
        "crashes": "crashed with SIGKILL",
        "hangs": "timed out after 1 s",
        "differs[function=<lambda>]": "ValueError: wrong",
    }
    assert Tally("it", 8, list(found.values()), []).row() == {
        "collected": 8,
        "run": 7,
        "skipped": 1,
        "did not convert": 1,
        "passed, no predict": 1,
        "passed": 1,
        "failed": 3,
        "unlisted": 3,
    }


def test_a_listed_test_is_excused_only_for_its_cause(tmp_path):
    collected, found = run_suite(tmp_path, LISTED_SUITE, LIST, timeout=60)
    tally = Tally("it", collected, list(found.values()), read_known_failures(LIST))
    assert [result.is_failure for result in found.values()] == [True] * 16
    assert {name for name, result in found.items() if result not in tally.unlisted()} == {
        "rounded[case=right]",
        "rounded_random",
        "words[words=bad-index]",
        "casts[sign=1]",
        "stable",
    }
    assert tally.problems() == ["11 failures are not excused by known_failures.txt"]
    report = tally.describe_unlisted(examples=9)
    assert "Listed, but it does not fail for this cause: The test counts casts." in report
    assert "Run again with a tolerance of 0.001: AssertionError: Not equal" in report


def test_a_remedy_ends_with_its_test(tmp_path):
    suite = LISTED_SUITE.partition("RESULTS =")[0]
    suite += "@pytest.mark.parametrize('i', range(4))\ndef test_rounded(i): compare(ROUNDED)"
    _, found = run_suite(tmp_path, suite, LIST, timeout=60)
    assert [result.passed_with for result in found.values()] == ["a tolerance of 0.001"] * 4


def test_the_list_excuses_no_wrong_result_or_crash():
    known = read_known_failures(KNOWN_FAILURES.read_text())
    with pytest.raises(AssertionError) as wrong:
        np.testing.assert_allclose([1.0, 2.0], [1.0, 3.0])
    messages = [f"AssertionError: {wrong.value}", "crashed with SIGSEGV", "Error: m: no memory"]
    for failure in known:
        for pattern, message in itertools.product(failure.tests, messages):
            result = Result(pattern.replace("*", ""), "failed", True, message)
            assert failure.lists(result.test)
            assert not is_excused(known, result), result


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("  a::b", "has no cause"),
        ("Why\n  a::b", "one line 'fails with"),
        ("Why\n  fails with: *\n  a::b", "one line 'fails with"),
        ("Why\n  fails with: E: x", "tests, and no other lines"),
        ("Why\n  fails with: E: x\n  pases with: luck\n  a::b", "tests, and no other lines"),
        ("Why\n  fails with: E: x\n  passes with: luck\n  a::b", "no remedy 'luck'"),
        ("Why\n  fails with: E: x\n  passes with: a tolerance of 0.6\n  a::b", "wider than"),
        ("Why\n  fails with: E: x\n  passes with: a\n  passes with: b\n  a::b", "at most one"),
        ("Why\n  fails with: E: x\n  a::b\nWhy", "given twice"),
    ],
)
def test_a_malformed_list_is_refused(text, error):
    with pytest.raises(ValueError, match=error):
        read_known_failures(text)


def test_a_run_fails_on_an_unlisted_failure_or_too_few_predictions():
    results = [Result("f::a[1-x]", "failed", True, "E: x"), Result("b", "passed", True)]
    results.append(Result("c", "passed", False))
    text = "# A comment\nA cause\n  fails with: E: x\n  f::a[1-*]\n"
    listed, other = read_known_failures(text), read_known_failures(text.replace("[1", "[2"))
    assert Tally("s", 3, results, listed, pinned=1).problems() == []
    assert len(Tally("s", 3, results, listed, pinned=2).problems()) == 1
    assert len(Tally("s", 3, results, other).problems()) == 1


def test_samples_nest_and_shards_partition():
    tests = [f"t[{index}]" for index in range(100)]
    small, large = (Selection(sample=size).choose(tests) for size in (10, 30))
    assert set(small) < set(large)
    assert set(small) == set(Selection(sample=10).choose(reversed(tests)))
    assert small != Selection(sample=10, seed=1).choose(tests)
    shards = [Selection(sample=30, shard=(index, 4)).choose(tests) for index in (1, 2, 3, 4)]
    assert sorted(test for shard in shards for test in shard) == sorted(large)


def test_a_log_survives_a_line_that_was_cut_short(tmp_path):
    log = ResultLog(tmp_path / "log")
    log.append(Result("a", "failed", True))
    log.path.write_text(log.path.read_text() + '\n{"test": "b", "outc')
    log.append(Result("a", "passed", True))
    assert log.read() == {"a": Result("a", "passed", True)}


def test_only_unexplained_alarms_of_passing_tests_are_problems():
    results = [
        Result("a.py::test_a[1]", "passed", True, alarms=["warning state-width", "error pad-axes"]),
        Result("a.py::test_b", "skipped", True, alarms=["error int32-linear"]),
    ]
    assert Tally("mil", 2, results, []).problems() == [
        "'error pad-axes' in a.py::test_a is not in known_alarms.txt"
    ]
