"""What became of each test, in a file that outlives a crash."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

Outcome = Literal["skipped", "passed", "failed"]


@dataclass(frozen=True)
class Result:
    test: str
    outcome: Outcome
    # Whether the test asked Russet for a prediction or a state.
    predicted: bool
    message: str = ""
    seconds: float = 0.0
    # With --check: "level rule" for each "will not load" in the models that the test built.
    alarms: list[str] = field(default_factory=list)
    # Of a known failure that was run again: the remedy with which it passed, or why it did not.
    passed_with: str = ""
    second_message: str = ""

    @property
    def is_failure(self) -> bool:
        """A test that fails before it predicts says nothing of Russet: it did not convert."""
        return self.outcome == "failed" and self.predicted


class ResultLog:
    """One JSON object a line. Several processes may append, and a test's last line counts."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)

    def append(self, result: Result) -> None:
        # The leading newline ends any line that a killed process left unfinished.
        with self.path.open("ab", buffering=0) as file:
            file.write(b"\n" + json.dumps(asdict(result)).encode())

    def read(self) -> dict[str, Result]:
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        results = {}
        for line in lines:
            try:
                result = Result(**json.loads(line))
            except json.JSONDecodeError:
                continue
            results[result.test] = result
        return results
