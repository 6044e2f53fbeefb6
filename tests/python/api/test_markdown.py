"""`--markdown`, as GitHub's own renderer shows it, and the example workflow that uses it."""

import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import cmarkgfm
import numpy as np
import pytest
import yaml
from api.command import SEARCH_PATH, command
from cmarkgfm.cmark import Options

import russet
from tasks import task_models

ROOT = Path(__file__).parents[3]
DIGITS = ROOT / "examples/digits"
WORD_JOINER = "\u2060"
NAMES = [
    "a|b\\|c",
    "<img src=x> &amp;",
    "*a* _b_ `c` ~~d~~ $e$",
    "[a](b) ![c](d)",
    "@team #12 :smile:",
    "www.example.com https://example.com a@example.com",
    "1. grün",
]
PLAIN_TAGS = {"div", "h4", "p", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}


def rendered(markdown):
    html = cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE)
    page = ElementTree.fromstring(f"<div>{html}</div>")
    assert {element.tag for element in page.iter()} <= PLAIN_TAGS
    return page


def words_of(page):
    return " ".join(page.itertext()).replace(WORD_JOINER, "").split()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("markdown")
    shutil.copytree(task_models.classifier(*NAMES), folder / "# _a_.mlpackage")
    shutil.copytree(task_models.classifier(*NAMES[::-1]), folder / "<b>.mlpackage")
    np.save(folder / "scores.npy", np.tile(np.eye(7, dtype=np.float32), (2, 1)))
    np.save(folder / "labels.npy", np.arange(14) // 2)
    return folder


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "# _a_.mlpackage", "--all"],
        ["compare", "# _a_.mlpackage", "<b>.mlpackage", "--data=scores.npy", "--min-agreement=0.9"],
        ["evaluate", "# _a_.mlpackage", "--data=scores.npy", "--labels=labels.npy"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_page_says_what_the_terminal_does_and_names_stay_text(folder, arguments):
    plain = command(*arguments, cwd=folder)
    marked = command(*arguments, "--markdown", cwd=folder)
    assert marked.returncode == plain.returncode < 2, marked.stderr
    page = rendered(marked.stdout)
    assert page.find("h4") is not None
    assert sorted(words_of(page)) == sorted(plain.stdout.split())
    # GitHub finds these after rendering.
    assert not any(link in "".join(page.itertext()) for link in ("@team", "#12", ":smile:"))

    refused = command(*arguments, "--markdown", "--json", cwd=folder)
    assert (refused.returncode, refused.stdout) == (2, "")


def test_each_name_fills_one_cell(folder):
    arguments = "evaluate", "# _a_.mlpackage", "--data=scores.npy", "--labels=labels.npy"
    page = rendered(command(*arguments, "--markdown", cwd=folder).stdout)
    cells = {(cell.text or "").replace(WORD_JOINER, "") for cell in page.iter("td")}
    assert cells >= set(NAMES)


def test_the_example_workflow_passes_a_sound_model_and_fails_a_ruined_one(tmp_path):
    workflow = yaml.safe_load((ROOT / "examples/ci/check-model.yml").read_text())
    scripts = [step["run"] for step in workflow["jobs"]["check"]["steps"] if "name" in step]
    model = shutil.copytree(DIGITS / "digits.mlpackage", tmp_path / "model.mlpackage")
    (tmp_path / "held-out").mkdir()
    shutil.copy(DIGITS / "test.npz", tmp_path / "held-out")
    summary = tmp_path / "summary.md"

    def statuses():
        # This is how GitHub runs a step whose shell is bash.
        environment = os.environ | {"PATH": SEARCH_PATH, "GITHUB_STEP_SUMMARY": str(summary)}
        shell = ["bash", "-eo", "pipefail", "-c"]
        return [
            subprocess.run([*shell, script], cwd=tmp_path, env=environment, check=False).returncode
            for script in scripts
        ]

    russet.quantize(model, DIGITS / "calibration.npz", tmp_path / "int8.mlpackage")
    assert statuses() == [0, 0]
    assert rendered(summary.read_text("utf-8")).find("table") is not None
    russet.compress(model, tmp_path / "int8.mlpackage", prune=0.99, force=True)
    assert statuses() == [0, 1]
