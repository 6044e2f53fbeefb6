import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / "scripts/check_layers.py"
HEADERS = [
    "include/russet/error.h",
    "src/base/fail.h",
    "src/cpu/frame.h",
    "src/cpu/kernels/copy.h",
    "src/formats/wire.h",
    "src/ir/program.h",
    "src/optimize/weights/palette.h",
]


def check(root, source, include):
    for name, text in [*((header, "") for header in HEADERS), (source, f"#include {include}\n")]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "include"),
    [
        ("src/base/a.cpp", "<vector>"),
        ("src/base/a.cpp", '"russet/error.h"'),
        ("src/runtime/a.cpp", '"base/fail.h"'),
        ("src/cpu/bindings/a.cpp", '"cpu/kernels/copy.h"'),
        ("cli/a.cpp", '"russet/error.h"'),
    ],
)
def test_lower_layers_are_allowed(tmp_path, source, include):
    assert check(tmp_path, source, include).returncode == 0


@pytest.mark.parametrize(
    ("source", "include"),
    [
        ("src/base/a.cpp", '"ir/program.h"'),
        ("src/base/a.cpp", "<ir/program.h>"),
        ("src/base/a.h", '"../ir/program.h"'),
        ("src/cpu/kernels/a.cpp", '"cpu/frame.h"'),
        ("src/runtime/a.cpp", '"formats/wire.h"'),
        ("src/runtime/a.cpp", '"cpu/kernels/copy.h"'),
        ("src/analysis/a.cpp", '"cpu/frame.h"'),
        ("src/report/a.cpp", '"ir/program.h"'),
        ("src/optimize/ranges/a.cpp", '"optimize/weights/palette.h"'),
        ("include/russet/a.h", '"base/fail.h"'),
        ("python/a.cpp", '"../src/base/fail.h"'),
    ],
)
def test_other_layers_are_refused(tmp_path, source, include):
    result = check(tmp_path, source, include)
    assert result.returncode == 1
    assert f"{source}:1: " in result.stdout


def test_a_folder_outside_the_table_is_refused(tmp_path):
    result = check(tmp_path, "src/misc/a.cpp", "<vector>")
    assert result.returncode == 1
    assert "src/misc/a.cpp: is in no layer" in result.stdout
