"""Counts a suite's results, and decides whether the run passes."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from .known import KNOWN_FAILURES, KnownFailure, is_excused, matches, read_causes
from .results import Result
from .selection import function_of

KNOWN_ALARMS = Path(__file__).with_name("known_alarms.txt")


@dataclass
class Tally:
    suite: str
    collected: int
    results: list[Result]
    known: list[KnownFailure]
    # The fewest tests that must pass after predicting.
    pinned: int = 0
    errors: list[str] = field(default_factory=list)

    def row(self) -> dict[str, int]:
        def count(outcome: str, predicted: bool) -> int:
            return sum(r.outcome == outcome and r.predicted == predicted for r in self.results)

        return {
            "collected": self.collected,
            "run": len(self.results),
            "skipped": count("skipped", False) + count("skipped", True),
            "did not convert": count("failed", False),
            "passed, no predict": count("passed", False),
            "passed": count("passed", True),
            "failed": count("failed", True),
            "unlisted": len(self.unlisted()),
        }

    def unlisted(self) -> list[Result]:
        """With the listed tests that do not meet the conditions of their cause."""
        return [r for r in self.results if r.is_failure and not is_excused(self.known, r)]

    def problems(self) -> list[str]:
        """Empty if the run passes."""
        row = self.row()
        problems = list(self.errors)
        if row["unlisted"]:
            problems.append(f"{row['unlisted']} failures are not excused by {KNOWN_FAILURES.name}")
        if row["passed"] < self.pinned:
            problems.append(f"{row['passed']} tests passed after predicting, not {self.pinned}")
        problems += [
            f"'{alarm}' in {function} is not in {KNOWN_ALARMS.name}"
            for (alarm, function), (_, cause) in self.alarms().items()
            if cause is None
        ]
        return problems

    def alarms(self) -> dict[tuple[str, str], tuple[int, str | None]]:
        """For each alarm and test function: how many tests that passed raised it, and why."""
        counts = Counter(
            (alarm, function_of(result.test))
            for result in self.results
            if result.outcome == "passed" and result.predicted
            for alarm in result.alarms
        )
        causes = read_causes(KNOWN_ALARMS.read_text())
        known = {pattern: cause for cause in causes for pattern in causes[cause]}
        return {
            key: (count, next((known[p] for p in known if matches(p, " ".join(key))), None))
            for key, count in sorted(counts.items())
        }

    def describe_alarms(self) -> str:
        return "".join(
            f"{self.suite}: {alarm}: {count} of {function}{'' if cause else ', unexplained'}\n"
            for (alarm, function), (count, cause) in self.alarms().items()
        )

    def describe_unlisted(self, examples: int) -> str:
        """Up to `examples` failures for each test function."""
        by_function = defaultdict(list)
        for result in self.unlisted():
            by_function[function_of(result.test)].append(result)
        lines = []
        for function, results in by_function.items():
            lines.append(f"{function}: {len(results)} failed")
            for result in results[:examples]:
                lines.append(f"  {result.test.removeprefix(function)}")
                lines.append(f"    {' '.join(result.message.split())[:400]}")
                lines += [
                    f"    Listed, but it does not fail for this cause: {failure.cause}"
                    for failure in self.known
                    if failure.lists(result.test)
                ]
                if result.second_message:
                    lines.append(f"    Run again {' '.join(result.second_message.split())[:400]}")
        return "".join(line + "\n" for line in lines)


def format_table(tallies: list[Tally]) -> str:
    rows = {tally.suite: tally.row() for tally in tallies}
    columns = {name: max(len(name), 6) + 2 for name in tallies[0].row()}
    lines = ["suite   " + "".join(f"{name:>{width}}" for name, width in columns.items())]
    for suite, row in rows.items():
        lines.append(f"{suite:8}" + "".join(f"{row[c]:>{width}}" for c, width in columns.items()))
    return "\n".join(lines)
