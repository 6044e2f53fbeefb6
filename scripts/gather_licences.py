"""Copies the licences of what a wheel bundles from the conda environment that runs this."""

import argparse
import importlib.metadata
import json
import shutil
import sys
from pathlib import Path
from typing import Any

Package = dict[str, Any]

# GCC's runtime has its licence in the environment, and the system provides macOS's.
RUNTIMES = ("libcxx", "libgcc", "libgomp", "libstdcxx", "_")


def with_dependencies(names: list[str], installed: dict[str, Package]) -> list[Package]:
    found: dict[str, Package] = {}
    pending = list(names)
    while pending:
        name = pending.pop()
        if name not in found and not name.startswith(RUNTIMES):
            found[name] = installed[name]
            pending += (each.split()[0] for each in installed[name]["depends"])
    return [found[name] for name in sorted(found)]


def copy_nanobind(folder: Path) -> None:
    nanobind = importlib.metadata.distribution("nanobind")
    header = Path(str(nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h")))
    texts = {
        "nanobind": nanobind.read_text("licenses/LICENSE"),
        "robin-map": header.read_text("utf-8").partition("*/")[0] + "*/\n",
    }
    for name, text in texts.items():
        if not text:
            sys.exit(f"{name} has no licence where one was expected")
        (folder / name).mkdir()
        (folder / name / "LICENSE").write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets a folder for each package")
    parser.add_argument("packages", nargs="+", help="whose dependencies count too")
    args = parser.parse_args()
    prefix = Path(sys.prefix)
    records = (json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json"))
    packages = with_dependencies(args.packages, {record["name"]: record for record in records})
    index = ["These are conda-forge's builds. Each one's recipe there names its source.", ""]
    for package in packages:
        source = Path(package["extracted_package_dir"], "info/licenses")
        shutil.copytree(source, args.folder / package["name"])
        index.append("{name} {version} {build}: {license}".format_map(package))
    (args.folder / "conda-forge.txt").write_text("\n".join(index) + "\n", "utf-8")
    if sys.platform == "linux":
        shutil.copytree(prefix / "share/licenses/libstdc++", args.folder / "libstdc++")
    copy_nanobind(args.folder)


if __name__ == "__main__":
    main()
