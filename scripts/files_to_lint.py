"""Prints the files that changed since a commit, and the C++ files that include those."""

import argparse
import subprocess
from collections import defaultdict
from pathlib import Path

from scripts.check_layers import project_includes

# A change to one of these can find fault with any file.
SETTINGS = {".clang-format", ".clang-tidy", "ruff.toml", "requirements/lint.txt"}


def git_files(root: Path, command: str, *arguments: str) -> set[Path]:
    listing = subprocess.check_output(["git", command, "-z", *arguments], cwd=root, text=True)
    return {Path(name) for name in listing.split("\0") if (root / name).is_file()}


def files_to_lint(root: Path, base: str | None) -> set[Path]:
    """With no `base`, all files."""
    untracked = git_files(root, "ls-files", "--others", "--exclude-standard")
    everything = git_files(root, "ls-files") | untracked
    if base is None:
        return everything
    found = git_files(root, "diff", "--name-only", base, "--") | untracked
    if SETTINGS & {str(path) for path in found}:
        return everything

    includers = defaultdict(set)
    for source in everything:
        if source.suffix in (".h", ".cpp"):
            for _, header in project_includes(root, source):
                includers[header].add(source)
    pending = list(found)
    while pending:
        new = includers[pending.pop()] - found
        found |= new
        pending += new
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", nargs="?", help="the commit; without it, every file is printed")
    for path in sorted(files_to_lint(Path.cwd().resolve(), parser.parse_args().base)):
        print(path)


if __name__ == "__main__":
    main()
