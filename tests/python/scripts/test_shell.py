"""What the shell scripts share."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[3]
FOR_MACS = ["common.sh", "conda.sh", "quickstart", "test", "build_wheel", "test_wheel"]
# From bash's list of changes: what came after 3.2, which macOS has.
NEWER_BASH = re.compile(
    r"\b(mapfile|readarray|coproc|globstar|lastpipe|BASHPID|EPOCH\w+)\b|\bwait -n|\[\[ -v "
    r"|\b(declare|local) -\w*[Aglnu]|\$\{\w+(,|\^|@\w\}|\[-\d)|\|&|&>>|;;?&"
)


def run(script):
    return subprocess.run(
        ["bash", "-c", f"source scripts/common.sh; {script}"],
        cwd=ROOT,
        env=os.environ | {"BASH_COMPAT": "32", "RUSSET_PROGRESS_SECONDS": "0.01"},
        capture_output=True,
        text=True,
        check=False,
    )


def test_scripts_for_macs_use_nothing_of_a_newer_bash():
    assert NEWER_BASH.search("mapfile -t packages")
    for name in FOR_MACS:
        code = re.sub(r"^ *#.*", "", (ROOT / "scripts" / name).read_text(), flags=re.MULTILINE)
        assert NEWER_BASH.search(code) is None, name


def test_a_build_shows_its_steps_and_keeps_its_log_to_itself(tmp_path):
    shown = tmp_path / "shown"
    build = f"echo '[3/8] one'; until grep -q '3 of 8' {shown}; do sleep 0.01; done"
    assert run(f'with_progress Building timeout 60 sh -c "{build}" >{shown}').returncode == 0
    assert "one" not in shown.read_text()


def test_a_failed_step_shows_its_log_and_stops_the_script():
    done = run("with_progress Building sh -c 'echo the cause; exit 7'; echo went on")
    assert (done.returncode, done.stderr) == (7, "the cause\n")
    assert "went on" not in done.stdout
