"""Times Russet and llama.cpp in turn on one checkpoint, and prints the ratios of their speeds."""

import json
import subprocess
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from bench.report import Row, hardware, instruction_set, print_table


class Speed(NamedTuple):
    """In tokens a second."""

    prompt: float
    decode: float


def output_of(*command: object) -> Any:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{result.stderr}")
    return json.loads(result.stdout)


def llama_bench(gguf: Path, args: Namespace, *options: object) -> Any:
    program = args.llama / "llama-bench"
    return output_of(program, "-m", gguf, "-r", 1, "-o", "json", *options)[0]


def time_llama(gguf: Path, threads: int, args: Namespace) -> Speed:
    """As in `russet bench`, the new tokens follow the prompt."""
    run = partial(llama_bench, gguf, args, "-t", threads)
    return Speed(
        run("-p", args.prompt_tokens, "-n", 0)["avg_ts"],
        run("-p", 0, "-n", args.new_tokens, "-d", args.prompt_tokens)["avg_ts"],
    )


def time_russet(model: Path, threads: int, args: Namespace) -> Speed:
    lengths = ["--prompt-tokens", args.prompt_tokens, "--new-tokens", args.new_tokens]
    report = output_of("russet", "bench", model, *lengths, "--threads", threads, "--json")
    return Speed(report["prompt_tokens_per_second"], report["decode_tokens_per_second"])


def bandwidth(threads: int) -> float:
    """The bytes a second that so many threads can read."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_name("bandwidth.cpp"), Path(folder) / "bandwidth"
        subprocess.check_call(["c++", "-std=c++20", "-O2", "-pthread", source, "-o", program])
        return float(output_of(program, threads))


def take_turns(timers: dict[Path, Callable[[], Speed]], rounds: int) -> dict[Path, list[Speed]]:
    speeds: dict[Path, list[Speed]] = {model: [] for model in timers}
    for index in range(rounds):
        for model in reversed(timers) if index % 2 else timers:
            speeds[model].append(timers[model]())
    return speeds


def comparison(ours: Sequence[Speed], theirs: Sequence[Speed]) -> Row:
    row = {}
    for stage in Speed._fields:
        a, b = ([getattr(speed, stage) for speed in speeds] for speeds in (ours, theirs))
        ratios = [x / y for x, y in zip(a, b, strict=True)]
        row[f"{stage.title()}, tokens/s"] = f"{median(a):.1f}, {median(b):.1f}"
        row[f"{stage.title()} ratio"] = (
            f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        )
    return row


def rows(gguf: Path, models: list[Path], threads: int, args: Namespace) -> Iterator[Row]:
    """Compares each model with the GGUF file, but the chunked one with the single package."""
    timers: dict[Path, Callable[[], Speed]] = {gguf: partial(time_llama, gguf, threads, args)}
    timers |= {model: partial(time_russet, model, threads, args) for model in models}
    weights = llama_bench(gguf, args, "-p", 0, "-n", 1)["model_size"]
    # Neighbours on the host only ever lower it.
    limit = max(bandwidth(threads) for _ in range(3))
    speeds = take_turns(timers, args.rounds)
    limit = max(limit, bandwidth(threads))
    for model in models:
        peer = args.package if model == args.chunks else gguf
        shares = (
            median(s.decode for s in speeds[each]) * weights / limit for each in (model, peer)
        )
        yield {
            "Model, and peer": f"{model.name}, {peer.name}",
            "Threads": threads,
            **comparison(speeds[model], speeds[peer]),
            "Share of bandwidth": ", ".join(f"{share:.0%}" for share in shares),
            "Bandwidth, GB/s": f"{limit / 1e9:.1f}",
        }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--llama", type=Path, required=True, help="the folder of llama-bench")
    parser.add_argument("--f16", type=Path, help="the checkpoint as an F16 GGUF file")
    parser.add_argument("--package", type=Path, help="the checkpoint as one fp16 package")
    parser.add_argument("--chunks", type=Path, help="the checkpoint as a folder of fp16 chunks")
    parser.add_argument("--q4", type=Path, help="the checkpoint as a Q4_0 GGUF file")
    parser.add_argument("--four-bit", type=Path, nargs="+", help="packages with 4-bit weights")
    parser.add_argument("--prompt-tokens", type=int, default=256)
    parser.add_argument("--new-tokens", type=int, default=64)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if bool(args.f16) != bool(args.package) or bool(args.q4) != bool(args.four_bit):
        parser.error("--f16 goes with --package, and --q4 with --four-bit")
    if not args.package and (args.chunks or not args.four_bit):
        parser.error("give --package, or --four-bit without --chunks")

    contests = []
    if args.f16:
        contests.append((args.f16, [path for path in (args.package, args.chunks) if path]))
    if args.q4:
        contests.append((args.q4, args.four_bit))
    print(f"{hardware()}, {instruction_set()}")
    print_table(
        f"A prompt of {args.prompt_tokens} tokens, then {args.new_tokens} new ones",
        (
            row
            for gguf, models in contests
            for threads in args.threads
            for row in rows(gguf, models, threads, args)
        ),
    )


if __name__ == "__main__":
    main()
