"""Turns the files that the Python tests keep into first inputs for the fuzz targets."""

import argparse
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import russet

DIVIDER = b"\n-- next file --\n"
# A small input runs quickly, and a change to it is likely to land on the op that it is about.
LARGEST_MODEL = 4000
MOST_ALIKE = 4
CHECKSUM_SIZE = 16
TARGETS = {".pte": "container", ".zip": "container", ".yaml": "config", ".mlmodel": "package"}
TARGETS |= dict.fromkeys([".npy", ".npz", ".jpg", ".png"], "samples")
TARGETS |= {".csv": "table", ".tsv": "table", ".jsonl": "table", ".wav": "sound", ".flac": "sound"}
LABELS = {".csv", ".json", ".txt", ".png", ".npy"}


def read(folder: Path, *names: str) -> list[bytes]:
    return [(folder / name).read_bytes() if (folder / name).is_file() else b"" for name in names]


def one_output_each(text: str) -> Iterator[str]:
    """Cuts a plain program, as Russet prints it, into one for each of its outputs."""
    if whole := re.fullmatch(r"(.*?func [^\n]*\n)([^{}]*)\} -> \(([^()]*)\);\s*\}\s*", text, re.S):
        lines = [(line, *line.partition(" = ")) for line in whole[2].splitlines()]
        for output in whole[3].split(", "):
            needed, kept = {output}, ""
            for line, results, _, call in reversed(lines):
                if needed.intersection(re.findall(r"(\w+)(?:,|$)", results)):
                    needed.update(re.findall(r"\b[a-zA-Z_]\w*(?=[,)])", call))
                    kept = f"{line}\n{kept}"
            yield f"{whole[1]}{kept}}} -> ({output}); }}"


def seeds_of_package(path: Path, seen: Counter[frozenset[str]]) -> Iterator[tuple[str, bytes]]:
    model, weights = read(path / "Data/com.apple.CoreML", "model.mlmodel", "weights/weight.bin")
    manifest = read(path, "Manifest.json") if len(model) % 8 == 0 else []
    yield "package", DIVIDER.join([model, weights, *manifest])
    text = russet.inspect_mil(path)
    yield "compiled", DIVIDER.join([text.encode(), weights])
    for part in one_output_each(text):
        ops = frozenset(re.findall(r"= (\w+)\(\w+ =", part))
        if "BLOBFILE" in part or seen[ops] >= MOST_ALIKE:
            continue
        seen[ops] += 1
        yield "compiled", part.encode()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "m.mil").write_text(part)
            russet.compress(Path(folder, "m.mil"), Path(folder, "m.mlpackage"), decompress=True)
            yield (
                "package",
                read(Path(folder, "m.mlpackage/Data/com.apple.CoreML"), "model.mlmodel")[0],
            )


def seeds_of(path: Path, seen: Counter[frozenset[str]]) -> Iterator[tuple[str, bytes]]:
    """Each target that the file suits, with the input that tests/fuzz/targets.cpp expects."""
    if path.suffix == ".mlmodelc":
        names = ("model.mil", "weights/weight.bin", "coremldata.bin", "metadata.json")
        yield "compiled", DIVIDER.join(read(path, *names))
    elif path.is_dir():
        yield from seeds_of_package(path, seen)
    elif path.suffix == ".stats":
        yield "statistics", path.read_bytes()[:-CHECKSUM_SIZE]
    elif path.suffix in TARGETS:
        yield TARGETS[path.suffix], path.read_bytes()
    if path.suffix == ".mlmodel" and not russet.inspect(path)["ops"]:
        yield "classic", path.read_bytes()
    if path.suffix in LABELS:
        yield "labels", path.read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="gets a folder for each target")
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()
    seen: Counter[frozenset[str]] = Counter()
    for path in args.files:
        try:
            for index, (target, seed) in enumerate(seeds_of(path, seen)):
                if target not in ("package", "compiled", "classic") or len(seed) <= LARGEST_MODEL:
                    (args.corpus / target).mkdir(parents=True, exist_ok=True)
                    (args.corpus / target / f"{path.name}-{index}").write_bytes(seed)
        except russet.Error as error:
            print(f"Passed over: {error}")


if __name__ == "__main__":
    main()
