"""The failures that are known, and what each must do to be excused."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .remedies import find_remedy
from .results import Result

KNOWN_FAILURES = Path(__file__).with_name("known_failures.txt")
FAILS_WITH = "fails with: "
PASSES_WITH = "passes with: "


def matches(pattern: str, text: str) -> bool:
    """Only * is special, since the names of tests are full of brackets."""
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text) is not None


def read_causes(text: str) -> dict[str, list[str]]:
    """Maps each cause to the lines that are indented under it."""
    causes: dict[str, list[str]] = {}
    cause = ""
    for line in text.splitlines():
        if not line.strip() or line.startswith("#"):
            continue
        if not line[0].isspace():
            cause = line
            if cause in causes:
                raise ValueError(f"this cause is given twice: {cause}")
            causes[cause] = []
        elif cause:
            causes[cause].append(line.strip())
        else:
            raise ValueError(f"{line.strip()} has no cause")
    return causes


@dataclass(frozen=True)
class KnownFailure:
    cause: str
    # Patterns for the names of tests.
    tests: list[str]
    # A pattern for their message.
    message: str
    # If set, they are run again with this, and must pass.
    remedy: str = ""

    def lists(self, test: str) -> bool:
        return any(matches(pattern, test) for pattern in self.tests)

    def foresees(self, result: Result) -> bool:
        """Whether the test is listed here, and failed in the stated way."""
        return self.lists(result.test) and matches(self.message, " ".join(result.message.split()))


def read_known_failures(text: str) -> list[KnownFailure]:
    known = []
    for cause, lines in read_causes(text).items():
        messages, remedies = (
            [line.removeprefix(key) for line in lines if line.startswith(key)]
            for key in (FAILS_WITH, PASSES_WITH)
        )
        tests = [line for line in lines if not line.startswith((FAILS_WITH, PASSES_WITH))]
        # A crash or a timeout has no such name, so nothing can excuse one.
        if len(messages) != 1 or not re.match(r"\w+: ", messages[0]):
            raise ValueError(f"one line '{FAILS_WITH}EXCEPTION: MESSAGE' must follow: {cause}")
        if len(remedies) > 1:
            raise ValueError(f"at most one line '{PASSES_WITH}REMEDY' may follow: {cause}")
        if not tests or not all("::" in test for test in tests):
            raise ValueError(f"tests, and no other lines but conditions, must follow: {cause}")
        for remedy in remedies:
            find_remedy(remedy)
        known.append(KnownFailure(cause, tests, *messages, *remedies))
    return known


def find_known(known: Iterable[KnownFailure], result: Result) -> KnownFailure | None:
    return next((failure for failure in known if failure.foresees(result)), None)


def is_excused(known: Iterable[KnownFailure], result: Result) -> bool:
    failure = find_known(known, result)
    return failure is not None and failure.remedy in ("", result.passed_with)
