"""Saving the statistics that quantization needs, in this process or spread over an executor."""

import os
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from . import _russet
from ._arguments import ModelLike, PathLike, Progress
from ._call import opened
from ._error import Error
from ._features import NativeInputs
from ._samples import PerChannel, Resize, Samples
from ._settings import SettingsByOp, native_settings

# A sample's name, its inputs, and whether it starts a sequence.
NativeSample = tuple[str, NativeInputs, bool]

SAMPLES_IN_TASK = 16
TASKS_IN_FLIGHT = 32


@dataclass(frozen=True)
class CalibrateReport:
    samples: int
    tensors: int
    bytes: int
    seconds: float


def calibrate(
    model: ModelLike,
    samples: Samples,
    output: PathLike,
    *,
    executor: Executor | None = None,
    activation_settings: SettingsByOp | None = None,
    config: PathLike | None = None,
    all_products: bool = False,
    function: str | None = None,
    threads: int = 0,
    device: str = "cpu",
    force: bool = False,
    resize: Resize | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    progress: Progress | None = None,
) -> CalibrateReport:
    """Saves the statistics of a model's activations, for `quantize(stats=...)`.

    Args:
        model: A path or a coremltools `MLModel`.
        samples: A path, or an iterable of dicts, which is read once.
        output: The file to create.
        executor: Runs the model on batches of the samples. Its workers must find the model, and
            `config`, at the same paths as this process does.
        activation_settings, config, all_products: As for `quantize`. They decide what is watched.
        function: The function to calibrate. By default, all that the samples fit.
        threads, device, force, resize, mean, std, progress: As for `run`.
    """
    arguments = dict(locals(), activation_settings=native_settings(activation_settings))
    del arguments["executor"]
    with opened(arguments) as native:
        if executor is None or samples is None:
            return CalibrateReport(**_russet.calibrate(native))
        check_output(output, force, (native["model"], samples, config))
        job = Job.of(native)
        return job.spread(executor, job.batches(native["samples"]), output, force, progress)


def merge_statistics(
    inputs: Iterable[PathLike], output: PathLike, *, force: bool = False
) -> CalibrateReport:
    """Writes the file that `calibrate` would have, had it seen the samples of all `inputs`."""
    return CalibrateReport(**_russet.merge_statistics(inputs, output, bool(force)))


def as_source(samples: list[NativeSample]) -> _russet.SampleSource:
    """For samples that have been fitted to the model already."""
    return _russet.wrap_samples(iter(samples), len(samples), {})


@dataclass(frozen=True)
class Job:
    """What to calibrate and how, in a form that can be sent to another process."""

    model: Path
    config: Path | None
    activation_settings: dict[str, Any]
    all_products: bool
    function: str | None
    threads: int
    device: str = "cpu"

    @classmethod
    def of(cls, native: dict[str, Any]) -> "Job":
        """From the arguments of `calibrate` or `quantize`. Workers may be in other folders."""
        given = {field.name: native[field.name] for field in fields(cls)}
        for name in ("model", "config"):
            given[name] = given[name] and Path(os.fsdecode(given[name])).absolute()
        return cls(**given)

    def batches(self, source: _russet.SampleSource) -> Iterator[list[NativeSample]]:
        """The samples of each task. A stateful model's sequences are not split."""
        is_stateful = _russet.prepare_samples(source, self.model, self.function or "")
        batch: list[NativeSample] = []
        for sample in iter(partial(_russet.next_sample, source), None):
            if len(batch) >= SAMPLES_IN_TASK and (sample[2] or not is_stateful):
                yield batch
                batch = []
            batch.append(sample)
        if not batch:
            raise Error("there are no samples to calibrate on", "bad_data")
        yield batch

    def spread(
        self,
        executor: Executor,
        batches: Iterable[list[NativeSample]],
        output: PathLike,
        force: bool,
        progress: Progress | None,
    ) -> CalibrateReport:
        """Merges the tasks' files as they come, so that only those in flight are ever held."""
        start = time.perf_counter()
        pending: deque[Future[bytes]] = deque()
        with tempfile.TemporaryDirectory(prefix="russet-") as folder:
            total, part = Path(folder, "total"), Path(folder, "part")

            def collect() -> None:
                part.write_bytes(pending.popleft().result())
                parts = [part, total] if total.exists() else [part]
                done = merge_statistics(parts, total, force=True).samples
                if progress is not None and progress("calibrating", done, None) is False:
                    raise Error("cancelled", "cancelled")

            try:
                for batch in batches:
                    pending.append(executor.submit(_statistics_of, self, batch))
                    while pending and (len(pending) >= TASKS_IN_FLIGHT or pending[0].done()):
                        collect()
                while pending:
                    collect()
            finally:
                for future in pending:
                    future.cancel()
            report = merge_statistics([total], output, force=force)
        return replace(report, seconds=time.perf_counter() - start)


def _statistics_of(job: Job, batch: list[NativeSample]) -> bytes:
    """What a worker runs."""
    with tempfile.TemporaryDirectory(prefix="russet-") as folder:
        path = Path(folder, "part")
        _russet.calibrate({**vars(job), "samples": as_source(batch), "output": path})
        return path.read_bytes()


def check_output(output: PathLike, force: bool, inputs: Iterable[object]) -> None:
    """Fails before the work is done. What writes the output no longer knows all of `inputs`."""
    target = Path(output).resolve()
    for path in inputs:
        if not isinstance(path, (str, os.PathLike)):
            continue
        if target.is_relative_to(real := Path(path).resolve()) or real.is_relative_to(target):
            raise Error(f"writing {os.fspath(output)} would change the input {os.fspath(path)}")
    if target.exists() and not force:
        raise Error(f"{os.fspath(output)} exists; use force to replace it")
