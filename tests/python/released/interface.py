"""Describes what a program can rely on. Run as a script, it prints that as JSON."""

import dataclasses
import inspect
import json
import re
import tempfile
from pathlib import Path

from api.command import command

import russet
import russet.coremltools

DIGITS = Path(__file__).parents[3] / "examples/digits"
MODEL, DATA = DIGITS / "digits.mlpackage", DIGITS / "calibration.npz"


def parameters(name, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "" if each.kind == each.KEYWORD_ONLY else f" at {position}"
        # A caller who had to pass it still may.
        yield f"{name}({each.name}{place})"
        if each.default is not each.empty:
            yield f"{name}({each.name}{place} = {each.default!r})"


def python_facts():
    yield from parameters("coremltools.enable", russet.coremltools.enable)
    for name in russet.__all__:
        found = getattr(russet, name)
        yield name
        if inspect.isfunction(found) or dataclasses.is_dataclass(found) or name == "Model":
            yield from parameters(name, found)
        if inspect.isclass(found):
            for member, value in vars(found).items():
                if not member.startswith("_") and inspect.isfunction(value):
                    yield from parameters(f"{name}.{member}", value)


def flags():
    """CLI11 lists them as `-o,--output` before its version 2.5, and in two columns since."""
    for name in re.findall(r"^  ([a-z]+) ", command("--help").stdout, re.MULTILINE):
        for names, value in re.findall(
            r"^ {2,10}((?:-\w, +)?-[-\w,]+) ?(\S*)", command(name, "--help").stdout, re.MULTILINE
        ):
            for flag in names.replace(" ", "").split(","):
                yield f"russet {name} {flag}"
                if "|" in value:
                    yield from (f"russet {name} {flag} {choice}" for choice in value.split("|"))


def fields(path, value):
    if isinstance(value, dict) and not path.endswith(("inspect.ops", "user_defined")):
        for key, inner in value.items():
            yield from fields(f"{path}.{key}", inner)
    elif isinstance(value, list) and value:
        yield from fields(f"{path}[]", value[0])
    else:
        yield f"{path} = {value}" if re.fullmatch(r"\w+\.version", path) else path


def json_facts():
    quantized = Path(__file__).parents[2] / "released/digits-int8.mlpackage"
    with tempfile.TemporaryDirectory() as folder:
        for arguments in (
            ["inspect", MODEL],
            ["bench", MODEL, "--runs=1", "--profile"],
            ["compare", MODEL, quantized, "--data", DATA],
            ["check", quantized, "--target=iOS15"],
            ["fix", MODEL, "-o", Path(folder, "fixed.mlpackage")],
        ):
            yield from fields(arguments[0], json.loads(command(*arguments, "--json").stdout))


def describe():
    return sorted({*python_facts(), *flags(), *json_facts()})


if __name__ == "__main__":
    print(json.dumps(describe(), indent=0))
