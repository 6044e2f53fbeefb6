"""Checking Russet against Core ML on a Mac."""

from dataclasses import dataclass

from . import _russet
from ._arguments import ModelLike, PathLike, Progress
from ._call import call
from ._samples import PerChannel, Resize, Samples


@dataclass(frozen=True)
class ParityResult:
    """One model on one compute unit."""

    name: str
    """The name of a probe, or "model" for the user's."""
    question: str
    unit: str
    agrees: bool
    output: str
    """The worst one, which the SNRs are of."""
    snr: float | None
    median_snr: float | None
    worst_snr: float | None
    error: str
    """Why the two could not be compared."""


@dataclass(frozen=True)
class ParityReport:
    passed: bool
    """Whether the user's model agrees on every compute unit. Probes do not count."""
    machine: str
    results: list[ParityResult]


def record_parity(
    model: ModelLike,
    samples: Samples,
    output: PathLike,
    *,
    max_samples: int = 16,
    function: str | None = None,
    force: bool = False,
    resize: Resize | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    progress: Progress | None = None,
) -> int:
    """Writes a folder whose script stores Core ML's outputs on a Mac. Returns the samples in it.

    Args:
        force: Replaces an earlier recording.
        model, samples, function, resize, mean, std, progress: As for `run`.
    """
    return int(call(_russet.record_parity, locals()))


def replay_parity(
    folder: PathLike,
    *,
    min_snr: float = 30,
    threads: int = 0,
    device: str = "cpu",
    progress: Progress | None = None,
) -> ParityReport:
    """Compares Russet's outputs with those that a recording's script has stored."""
    fields = call(_russet.replay_parity, locals())
    fields["results"] = [ParityResult(**result) for result in fields["results"]]
    return ParityReport(**fields)
