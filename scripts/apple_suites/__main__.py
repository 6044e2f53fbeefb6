"""Runs the op tests that coremltools ships, with Russet in the place of Core ML."""

import argparse
import contextlib
import multiprocessing
import os
import re
import sys
import tempfile
import zlib
from pathlib import Path

from .known import KNOWN_FAILURES, read_known_failures
from .plugin import SuiteRun
from .report import Tally, format_table
from .results import ResultLog
from .selection import Selection
from .stand_in import ENVIRONMENT, CallCounter, stand_in_for_core_ml
from .suites import SUITES, Suite
from .tables import (
    disturb_predictions,
    supply_housing_data,
    supply_libsvm,
    switch_on_xgboost_checks,
)
from .workers import Workers


def shard(text: str) -> tuple[int, int]:
    index, count = map(int, text.split("/"))
    if not 1 <= index <= count:
        raise ValueError(text)
    return index, count


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def default_results_folder() -> Path:
    """One for each checkout."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "russet-apple-suites" / f"{zlib.crc32(bytes(Path(__file__).resolve())):08x}"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m scripts.apple_suites", description=__doc__)
    add = parser.add_argument
    add("--suite", action="append", choices=SUITES, help="default: all but the classic ones")
    add("--only", default="", metavar="REGEX", help="for file::class::function; faster than -k")
    add("-k", default="", metavar="EXPRESSION", help="pytest's filter, which sees parameters too")
    add("--sample", type=positive, metavar="N", help="run N tests of each suite")
    add("--seed", type=int, default=0, help="draws the sample")
    add("--shard", type=shard, default=(1, 1), metavar="I/N", help="run the I-th of N parts")
    again = parser.add_mutually_exclusive_group().add_argument
    again("--failed", action="store_true", help="run the last run's failures again")
    again("--resume", action="store_true", help="keep the last run's results, and run the rest")
    add("--check", action="store_true", help="run `russet check` on each model that is built")
    add("--disturb", action="store_true", help="falsify each prediction, to see the tests fail")
    add("-j", "--jobs", type=positive, default=1, help="tests at a time")
    add("--threads", type=positive, default=1, help="for each model")
    add("--timeout", type=positive, default=120, metavar="SECONDS", help="for each test")
    add("--examples", type=int, default=1, metavar="N", help="failures shown for each function")
    add("--results", type=Path, default=default_results_folder(), metavar="FOLDER")
    options = parser.parse_args()
    try:
        re.compile(options.only)
    except re.error as error:
        parser.error(f"--only: {error}")
    return options


def run_suite(suite: Suite, options: argparse.Namespace, counter: CallCounter) -> Tally:
    import coremltools

    if suite.is_classic:
        supply_housing_data()
        supply_libsvm()
    if suite.name == "xgboost":
        switch_on_xgboost_checks()
    known = read_known_failures(KNOWN_FAILURES.read_text())
    log = ResultLog(options.results.resolve() / f"{suite.name}.jsonl")
    if not (options.failed or options.resume):
        log.clear()
    earlier = log.read()
    failures = frozenset(test for test, result in earlier.items() if result.is_failure)
    names = failures if options.failed else None
    selection = Selection(
        options.only, options.k, names, options.sample, options.seed, options.shard, suite.members
    )
    with tempfile.TemporaryDirectory(prefix="apple-suites-") as scratch:
        workers = Workers(options.jobs, options.timeout, Path(scratch), log)
        run = SuiteRun(selection, earlier if options.resume else (), workers, counter, known)
        run.run(Path(coremltools.__file__).parent / suite.path)

    results = log.read()
    return Tally(
        suite.name,
        run.collected,
        [results[test] for test in run.chosen if test in results],
        known,
        suite.pinned.get(selection.sample, 0) if selection.is_pinned else 0,
        run.errors,
    )


def run_apart(suite: Suite, options: argparse.Namespace, counter: CallCounter) -> Tally:
    """In a process of its own, since the tests read their target once, when they are imported."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def work() -> None:
        receiver.close()  # Else, if the parent is killed, sending would wait for ever.
        os.environ["PYMIL_TEST_TARGETS"] = suite.target
        with contextlib.suppress(KeyboardInterrupt):
            sender.send(run_suite(suite, options, counter))

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    sender.close()
    try:
        tally: Tally = receiver.recv()
    except EOFError:
        sys.exit(f"error: the suite {suite.name} ended without a result")
    finally:
        process.join()
    return tally


def main() -> int:
    options = parse_options()
    if not ENVIRONMENT.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | ENVIRONMENT)
    options.results.mkdir(parents=True, exist_ok=True)
    counter = stand_in_for_core_ml(options.threads)
    if options.check:
        counter.check_models()
    if options.disturb:
        disturb_predictions()
    names = options.suite or [name for name, suite in SUITES.items() if not suite.is_classic]
    tallies = [run_apart(SUITES[name], options, counter) for name in names]

    for tally in tallies:
        print(tally.describe_unlisted(options.examples), end="")
        print(tally.describe_alarms(), end="")
    print(f"{format_table(tallies)}\nEach test's result is in {options.results}")
    problems = [f"{tally.suite}: {problem}" for tally in tallies for problem in tally.problems()]
    if not options.failed and not any(tally.row()["passed"] for tally in tallies):
        problems.append("no test passed after predicting")
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("interrupted; --resume goes on from here")
