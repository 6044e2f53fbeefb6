"""Runs the examples of each page in order, in a folder that holds the files that they name.

A comment above a block says if it is not run, and why, or if it needs PyTorch. The blocks that need
PyTorch run apart from the rest of their page, so that the rest runs without it.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from api.command import SEARCH_PATH
from neural_network import networks

from api import models
from classic import specs
from language import checkpoints, decoders
from tasks import guide_files

ROOT = Path(__file__).parents[2]
DIGITS = ROOT / "examples/digits"
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, DIGITS / "README.md"]
OTHER_READMES = [ROOT / "bench/README.md", *sorted(ROOT.glob("src/*/README.md"))]
BLOCK = re.compile(r"^(?:<!-- (.*) -->\n)?```(.*)\n((?:.*\n)*?)```", re.MULTILINE)
MOST_WORDS = 18_000
# These build the project or run its tests, so no test can run them.
NOT_RUN = {
    ".ci/run",
    "cmake --preset release -DRUSSET_UNITY=ON",
    "cmake --build --preset release",
    "cmake --install build/release --prefix ~/.local",
    "pip install dist/russet-*.whl",
    "rattler-build build --recipe conda --channel conda-forge",
    "scripts/build_wheel",
    "scripts/quickstart",
    "scripts/quickstart --full",
    "scripts/test",
}
COMMAND_LINE = re.compile(r"(\w+=\S+\s+)*(russet|python3?|pip|cmake|ctest|pytest|scripts/\S+)\s")


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks_of(page):
    return BLOCK.findall(page.read_text("utf-8"))


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def examples_of(page, with_torch):
    return [
        (language, text)
        for note, language, text in blocks_of(page)
        if language != "text"
        and not note.startswith("Not run")
        and (note == "Needs PyTorch") == with_torch
    ]


def lay_out(folder):
    shutil.copytree(DIGITS, folder / "examples/digits")
    shutil.copytree(ROOT / "tests/formats/files", folder / "tests/formats/files")
    shutil.copytree(DIGITS / "digits.mlpackage", folder / "model.mlpackage")
    for name in ("samples", "monday", "tuesday"):
        (folder / name).mkdir()
        shutil.copy(DIGITS / "calibration.npz", folder / name)
    (folder / "held-out").mkdir()
    shutil.copy(DIGITS / "test.npz", folder / "held-out")
    (folder / "script.py").write_text("import coremltools\n")

    shutil.copytree(ROOT / "examples/language", folder / "examples/language")
    checkpoints.write(folder / "checkpoint")
    for name in ("calibrate.txt", "test.txt"):
        (folder / name).write_text(decoders.STORY * 2, "utf-8")

    shutil.copytree(models.echo(1, 3, 8, 8), folder / "resnet.mlpackage")
    guide_files.write(folder)
    builder = networks.network({"pixels": (1, 1, 8, 8)})
    builder.add_activation("relu", "RELU", "pixels", "y")
    networks.save(builder.spec, folder)

    specs.save(specs.linear({"rooms": int, "area": float}, [10, 2]), folder, "prices.mlmodel")
    (folder / "houses.csv").write_text("rooms,area,y\n3,80,195\n2,50,118\n")
    specs.save(specs.with_feature_print(), folder, "photos.mlmodel")


def runs():
    for page in PAGES:
        if examples := examples_of(page, with_torch=False):
            yield pytest.param(page, examples, id=name_of(page))
        if examples := examples_of(page, with_torch=True):
            yield pytest.param(page, examples, id=f"{name_of(page)}-torch", marks=pytest.mark.torch)


@pytest.mark.parametrize(("page", "examples"), list(runs()))
def test_the_examples_work(request, page, examples, tmp_path):
    if request.node.get_closest_marker("torch"):
        pytest.importorskip("torch")
    lay_out(tmp_path)
    # One script for the page, so that a `cd` holds for later blocks. Python's run as one program.
    script, python = [], []
    for language, text in examples:
        if language == "python":
            python.append(text)
        elif language == "yaml":
            (tmp_path / "config.yaml").write_text(text)
        else:
            assert language == "sh", "no test would run this block"
            script.append(text)
    (tmp_path / "example.py").write_text("\n".join(python))
    first_is_python = examples[0][0] == "python"
    script.insert(0 if first_is_python else len(script), f"python {tmp_path / 'example.py'}\n")

    done = subprocess.run(
        ["bash", "-euxc", "".join(script)],
        cwd=tmp_path / "examples/digits" if page.parent == DIGITS else tmp_path,
        env=os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), SEARCH_PATH])},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_only_what_builds_or_tests_the_project_is_not_run(page):
    for note, _, text in blocks_of(page):
        if note.startswith("Not run"):
            assert {line.split("#")[0].strip() for line in text.splitlines()} <= NOT_RUN


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_command_lines_stand_only_where_they_are_run(page):
    unrun = re.findall(r"`([^`]+)`", prose_of(page))
    for _, language, text in blocks_of(page):
        if language == "text":
            unrun += text.splitlines()
    assert [text for text in unrun if COMMAND_LINE.match(text)] == []


def test_the_manual_can_be_read_in_a_sitting():
    assert sum(len(page.read_text("utf-8").split()) for page in MANUAL) <= MOST_WORDS


@pytest.mark.parametrize("page", [*PAGES, *OTHER_READMES], ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
