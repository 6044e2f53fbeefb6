"""Real tokenizers against `tokenizers`: whether ids and text are equal, and the time they take."""

import argparse
import random
import time
from collections.abc import Callable
from pathlib import Path

import tokenizers

import russet
from bench.report import Row, hardware, print_table

RANDOM_TEXTS = 20_000
ROUNDS = 3


def random_texts() -> list[str]:
    """Characters from every plane, assigned or not, among ASCII, marks and spaces."""
    rng = random.Random(0)
    ranges = [(0, 0x80), (0x20, 0x21), (0x61, 0x7B), (0x80, 0x370), (0x2000, 0x2030)]
    ranges += [(0x370, 0xD800), (0xE000, 0x20000), (0x20000, 0x110000)]
    return [
        "".join(chr(rng.randrange(*rng.choice(ranges))) for _ in range(rng.randrange(64)))
        for _ in range(RANDOM_TEXTS)
    ]


def race(ours: Callable[[], object], theirs: Callable[[], object]) -> str:
    """Russet's least time, and its ratio to the peer's."""
    seconds = [float("inf")] * 2
    for _ in range(ROUNDS):
        for index, work in enumerate((ours, theirs)):
            start = time.perf_counter()
            work()
            seconds[index] = min(seconds[index], time.perf_counter() - start)
    return f"{seconds[0] * 1000:.0f} ({seconds[0] / seconds[1]:.2f})"


def measure(path: Path, files: list[str]) -> Row:
    ours, theirs = russet.Tokenizer(path), tokenizers.Tokenizer.from_file(str(path))

    def agreement(texts: list[str]) -> str:
        equal = 0
        for text in texts:
            ids = theirs.encode(text).ids
            decoded = theirs.decode(ids, skip_special_tokens=False)
            equal += ours.encode(text) == ids and ours.decode(ids) == decoded
        return f"{equal} of {len(texts)}"

    whole = "".join(files)
    return {
        "Tokenizer": f"{path.parent.name}/{path.name}",
        "Equal files": agreement(files),
        "Equal lines": agreement(whole.splitlines()),
        "Equal random texts": agreement(random_texts()),
        "Load, ms (ratio)": race(
            lambda: russet.Tokenizer(path), lambda: tokenizers.Tokenizer.from_file(str(path))
        ),
        "Encode the files, ms (ratio)": race(
            lambda: ours.encode(whole), lambda: theirs.encode(whole).ids
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizers", type=Path, nargs="+", help="tokenizer.json files")
    parser.add_argument("--text", type=Path, nargs="+", required=True, help="UTF-8 files")
    args = parser.parse_args()
    files = [path.read_bytes().decode() for path in args.text]
    print(hardware())
    print_table(
        f"Against tokenizers {tokenizers.__version__}",
        [measure(path, files) for path in args.tokenizers],
    )


if __name__ == "__main__":
    main()
