"""Runs an unchanged Python script with coremltools' predictions made by Russet."""

import argparse
import runpy
import sys
from pathlib import Path

from .._error import Error
from . import enable


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m russet.coremltools", description=__doc__)
    parser.add_argument("--force-predict", action="store_true", help="use Russet even on a Mac")
    parser.add_argument("--threads", type=int, default=0, help="default: one for each core")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="the script and its arguments")
    options = parser.parse_args()
    if not options.script:
        parser.error("name a script to run")
    script = Path(options.script[0])
    if not script.exists():
        parser.error(f"there is no script {script}")
    try:
        enable(force_predict=options.force_predict, threads=options.threads)
    except Error as error:
        parser.error(str(error))

    # As `python script.py` would have them.
    sys.argv = options.script
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = str(script.resolve().parent)
    runpy.run_path(options.script[0], run_name="__main__")


if __name__ == "__main__":
    main()
