"""A recording's script, run through the bridge in place of a Mac."""

import json
import runpy

import numpy as np
import pytest
from api.command import command
from neural_network import networks
from PIL import Image

import russet
from api import models

UNITS = ["CPU_ONLY", "CPU_AND_GPU", "CPU_AND_NE", "ALL"]


def run_script(folder):
    runpy.run_path(str(folder / "run_on_mac.py"), run_name="__main__")


def made_up(path, count=3):
    random = np.random.default_rng(0)
    with russet.Model(path) as model:
        inputs = model.interface.inputs

    def value(feature):
        if feature.kind == "image":
            return Image.fromarray(random.integers(0, 256, (*feature.shape, 3), np.uint8))
        return random.standard_normal(feature.shape).astype(np.float32)

    return [{feature.name: value(feature) for feature in inputs} for _ in range(count)]


def old_network(folder):
    builder = networks.network({"input.1": (2, 3)})
    builder.add_activation("y", "TANH", "input.1", "y")
    return networks.save(builder.spec, folder)


@pytest.mark.parametrize(
    "make",
    [
        lambda _: models.classifier(),
        lambda _: models.running_sum(),
        lambda _: models.negative("RGB"),
        lambda _: models.two_functions(),
        old_network,
    ],
)
def test_a_recording_replays(bridge, tmp_path, make):
    model, folder = make(tmp_path), tmp_path / "parity"
    assert russet.record_parity(model, made_up(model), folder) == 3
    run_script(folder)
    report = russet.replay_parity(folder)
    assert [result for result in report.results if not result.agrees] == []
    assert report.passed
    assert [result.unit for result in report.results if result.name == "model"] == UNITS
    assert len({result.question for result in report.results}) > 10
    assert "russet" in report.machine


def test_a_replay_is_a_gate_and_passes_nothing_that_it_lacks(bridge, tmp_path):
    np.savez(tmp_path / "x.npz", x=np.arange(1, 25, dtype=np.float32).reshape(3, 2, 4))
    record = ["parity", "record", models.echo(2, 4), "--data", "x.npz", "-o", "parity"]
    assert command(*record, cwd=tmp_path).returncode == 0

    def replay(*options):
        return command("parity", "replay", "parity", *options, cwd=tmp_path)

    assert (replay().returncode, "no results" in replay().stderr) == (2, True)
    run_script(tmp_path / "parity")
    assert replay().returncode == 0

    probe = tmp_path / "parity/cases/round-ties/results/ALL/0-0.npy"
    np.save(probe, np.round(np.arange(-2.5, 3)) * 2)
    assert (replay().returncode, "round-ties" in replay().stdout) == (0, True)

    results = tmp_path / "parity/cases/model/results"
    for path in (results / "CPU_AND_NE").iterdir():
        np.save(path, np.load(path) * 1.1)
    done = replay("--json")
    differing = json.loads(done.stdout)["results"][2]
    assert (done.returncode, differing["unit"], differing["agrees"]) == (1, "CPU_AND_NE", False)
    assert differing["median_snr"] == pytest.approx(20 * np.log10(1.1 / 0.1), abs=0.01)
    assert replay("--min-snr", "20").returncode == 0

    (results / "ALL/error.txt").write_text("error -14")
    done = replay("--min-snr", "20")
    assert (done.returncode, "error -14" in done.stdout) == (1, True)
    (results / "CPU_ONLY/1-0.npy").unlink()
    assert (replay().returncode, "1-0.npy" in replay().stderr) == (2, True)

    assert command(*record, cwd=tmp_path).returncode == 2
    assert command(*record, "--force", cwd=tmp_path).returncode == 0
