"""Private memory over a long run of generation, and the time to a new process's first token."""

import re
import subprocess
import time
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import russet
from bench.report import Row, hardware, print_table

PROMPT = "The capital of France is"


def private_mib() -> float:
    """This leaves out the weights, which are mapped from their files."""
    sizes = re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", Path("/proc/self/status").read_text())
    return sum(map(int, sizes)) / 1024


def first_token_seconds(model: Path, tokenizer: Path) -> float:
    options = ["--tokenizer", str(tokenizer), "--prompt", PROMPT, "--max-tokens", "1"]
    start = time.perf_counter()
    subprocess.run(["russet", "generate", model, *options], check=True, capture_output=True)
    return time.perf_counter() - start


def measure(path: Path, tokenizer: Path, tokens: int) -> Row:
    """Fills the context again and again, each time after a prompt of half its length."""
    before = private_mib()
    peaks, made = [], 0
    with russet.LanguageModel(path, tokenizer=tokenizer) as model:
        while made < tokens:
            pieces = model.generate(range(model.context // 2), temperature=1, ignore_end=True)
            sizes = [private_mib() - before for _ in pieces]
            del pieces
            peaks.append(max(sizes))
            made += len(sizes)
    return {
        "Model": path.name,
        "New tokens": made,
        "Private MiB, first context": f"{peaks[0]:.1f}",
        "Second": f"{peaks[:2][-1]:.1f}",
        "Most": f"{max(peaks):.1f}",
        "First token, s": f"{median(first_token_seconds(path, tokenizer) for _ in range(3)):.2f}",
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--tokenizer", type=Path, required=True)
    parser.add_argument("--tokens", type=int, default=10_000)
    args = parser.parse_args()
    rows = []
    for model in args.models:
        with ProcessPoolExecutor(1) as fresh:
            rows.append(fresh.submit(measure, model, args.tokenizer, args.tokens).result())
    print(hardware())
    print_table("Generating", rows)


if __name__ == "__main__":
    main()
