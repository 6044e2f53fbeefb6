"""Times contenders in turn, so that a drift in the machine's speed cancels in each round."""

import time
from collections.abc import Callable, Mapping
from statistics import median

from bench.report import Row

TURN_SECONDS = 0.1


def take_turns(timers: Mapping[str, Callable[[], float]], rounds: int, unit: str) -> Row:
    """Each one's median, and the ratio of the first to the fastest of the others."""
    names = list(timers)
    times: dict[str, list[float]] = {name: [] for name in names}
    for index in range(rounds):
        for name in names if index % 2 else reversed(names):
            times[name].append(timers[name]())
    fastest = min((times[name] for name in names[1:]), key=median)
    ratios = [a / b for a, b in zip(times[names[0]], fastest, strict=True)]
    return {
        "Ratio": f"{median(ratios):.2f}",
        "Range": f"{min(ratios):.2f} to {max(ratios):.2f}",
        **{f"{name}, {unit}": f"{median(times[name]):.2f}" for name in names},
    }


def milliseconds(run: Callable[[], object]) -> float:
    """The median of as many runs as fill a turn."""
    times: list[float] = []
    while sum(times) < TURN_SECONDS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * median(times)
