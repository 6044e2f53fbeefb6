"""Checks that each C++ file includes only the layers that its own may use."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include/russet"

# A layer may also use whatever the layers that it lists may use.
MAY_USE = {
    PUBLIC: [],
    "src/base": [PUBLIC],
    "src/cache": ["src/base"],
    "src/ir": ["src/base"],
    "src/ops": ["src/ir"],
    "src/formats": ["src/ops"],
    "src/data": ["src/ir"],
    "src/backend": ["src/ops"],
    "src/cpu/kernels": ["src/base"],
    "src/cpu/coding": ["src/ops", "src/cpu/kernels"],
    "src/cpu": ["src/backend", "src/cache", "src/cpu/coding"],
    "src/gpu": ["src/backend", "src/cache", "src/cpu/coding"],
    "src/classic": ["src/ir"],
    "src/runtime": ["src/backend", "src/classic"],
    # Observers and passes work on the host whichever back end runs the model, so they share the
    # processor's loops. They may not use the rest of that back end.
    "src/analysis": ["src/runtime", "src/cpu/kernels"],
    "src/language": ["src/runtime", "src/data", "src/formats", "src/cpu/kernels"],
    "src/tasks": ["src/language", "src/analysis"],
    "src/optimize/recipe": ["src/formats"],
    "src/optimize/upgrade": ["src/ops"],
    "src/optimize/ranges": ["src/optimize/recipe", "src/analysis", "src/cpu/coding"],
    "src/optimize/activations": ["src/optimize/ranges"],
    "src/optimize/rounding": ["src/optimize/ranges"],
    "src/optimize/weights": ["src/optimize/rounding"],
    "src/optimize/precision": ["src/optimize/recipe", "src/cpu/coding"],
    "src/optimize": [
        "src/optimize/activations",
        "src/optimize/weights",
        "src/optimize/precision",
        "src/optimize/upgrade",
    ],
    "src/optimize/fitting": ["src/optimize/weights", "src/tasks"],
    "src/optimize/search": ["src/optimize", "src/optimize/fitting"],
    "src/check": ["src/analysis"],
    "src/parity": ["src/analysis", "src/data", "src/formats"],
    "src/report": ["src/base"],
    "src/api": [
        "src/optimize/search",
        "src/check",
        "src/parity",
        "src/tasks",
        "src/report",
        "src/cpu",
        "src/gpu",
    ],
    "cli": [PUBLIC],
    "python": [PUBLIC],
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def usable_by(layer: str) -> set[str]:
    return {layer}.union(*(usable_by(lower) for lower in MAY_USE[layer]))


def layer_of(path: Path) -> str | None:
    return next((str(folder) for folder in path.parents if str(folder) in MAY_USE), None)


def project_includes(root: Path, source: Path) -> Iterator[tuple[int, Path]]:
    """The line and the path from `root` of each header of the project that `source` includes."""
    for number, line in enumerate((root / source).read_text("utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            for folder in (source.parent, "src", "include", "cli", "tests", "."):
                header = (root / folder / match[1]).resolve()
                if header.is_file() and header.is_relative_to(root):
                    yield number, header.relative_to(root)
                    break


def violations(root: Path, source: Path) -> Iterator[str]:
    layer = layer_of(source)
    if layer is None:
        yield f"{source}: is in no layer; add its folder to {Path(__file__).name}"
        return
    for number, header in project_includes(root, source):
        if layer_of(header) not in usable_by(layer):
            yield f"{source}:{number}: {layer} may not include {header}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, nargs="?", default=Path(__file__).parents[1])
    root = parser.parse_args().root.resolve()

    sources = sorted(
        path.relative_to(root)
        for top in {Path(layer).parts[0] for layer in MAY_USE}
        for path in (root / top).rglob("*")
        if path.suffix in (".h", ".cpp")
    )
    if not sources:
        parser.error(f"{root} holds no C++ sources")
    found = [violation for source in sources for violation in violations(root, source)]
    print(*found, f"{len(sources)} files, {len(found)} layer violations", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
