"""Programs that were written for the first release, on files that it stored."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from api.command import command
from released.interface import DATA, DIGITS, MODEL, describe

import russet

STORED = Path(__file__).parents[2] / "released"
STATS, TEST = STORED / "digits.stats", DIGITS / "test.npz"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def accuracy(model):
    found = [outputs["digit"] for outputs in russet.run(model, TEST).outputs]
    return np.mean(found == np.load(DIGITS / "test_digits.npy"))


def forms(model):
    return {(group["compression"], group["dtype"]) for group in russet.inspect(model)["weights"]}


def test_every_name_flag_and_field_is_still_there():
    released = json.loads((STORED / "interface.json").read_text())
    assert set(released) - set(describe()) == set()


def test_a_shell_script():
    for line, status in [
        (f"inspect {MODEL} --mil", 0),
        (f"calibrate {MODEL} --data {DATA} -o new.stats --threads 1 -q", 0),
        (
            f"quantize {MODEL} --stats {STATS} new.stats --method mse -o a.mlpackage",
            0,
        ),
        (
            f"quantize {MODEL} --stats {STATS} --config {STORED}/quantize.yaml -o b.mlpackage",
            0,
        ),
        (
            f"quantize {MODEL} --data {DATA} --weights int4 --granularity channel -o c.mlpackage",
            0,
        ),
        (f"quantize {MODEL} --data {DATA} --min-snr 200 -o never.mlpackage", 1),
        (f"quantize {MODEL} --data {DATA} -o a.mlpackage", 2),
        (f"compress {MODEL} --config {STORED}/compress.yaml -o d.mlpackage", 0),
        (f"compress {MODEL} --config {STORED}/coremltools.yaml -o e.mlpackage", 0),
        (
            "compress e.mlpackage --decompress --prune 0.2 --weights int8 -o f.mlpackage",
            0,
        ),
        (f"run a.mlpackage --data {TEST} --precision strict -o out.npz", 0),
        (f"compare {MODEL} a.mlpackage --data {TEST} --min-snr 10 --html page.html", 0),
        (f"compare {MODEL} a.mlpackage --data {TEST} --min-snr 200 --no-layers", 1),
        ("check a.mlpackage --target iOS17 --fail-on error", 0),
        ("check a.mlpackage --target iOS15", 1),
        (f"fix {MODEL} --min-confidence high -o g.mlpackage", 0),
        (f"prepare {MODEL} --limit ops=100000", 0),
        ("cache prune", 0),
    ]:
        done = command(*line.split())
        assert done.returncode == status, f"{line}\n{done.stderr}"

    assert all(accuracy(f"{name}.mlpackage") > 0.95 for name in "abcdefg")
    assert np.mean(np.load("out.npz")["digit"] == np.load(DIGITS / "test_digits.npy")) > 0.95
    assert ("quantized", "uint8") in forms("b.mlpackage")
    assert {("palettized", "uint6"), ("quantized+sparse", "int4")} <= forms("d.mlpackage")
    assert ("palettized", "uint8") in forms("e.mlpackage")


def test_a_python_program():
    pixels = np.load(TEST)["pixels"]
    with russet.Model(STORED / "digits-int8.mlpackage", threads=1, precision="fp32") as model:
        assert model.interface.inputs[0].name == "pixels"
        assert (
            model.predict({"pixels": pixels[0]})["digit"] == np.load(DIGITS / "test_digits.npy")[0]
        )

    assert russet.merge_statistics([STATS, STATS], "twice.stats").samples == 256
    stages = set()
    report = russet.quantize(
        MODEL,
        None,
        "a.mlpackage",
        stats="twice.stats",
        method="mse",
        equalize=True,
        weight_settings=russet.SettingsByOp(by_type={"linear": russet.QuantizeSettings(skip=True)}),
        activation_settings=russet.SettingsByOp(
            russet.QuantizeSettings(mode="symmetric"),
            by_name={"no such op": russet.QuantizeSettings(True)},
        ),
        progress=lambda stage, done, total: stages.add(stage),
    )
    assert (report.samples, report.minimum_os_after, report.target) == (256, "iOS17", None)
    assert {op.type for op in report.ops if op.weights_quantized} == {"conv"}
    assert "saving" in stages

    with ThreadPoolExecutor(2) as executor:
        russet.quantize(MODEL, DATA, "b.mlpackage", executor=executor)
    small = russet.compress(MODEL, "c.mlpackage", palettize=6, prune=(1, 4))
    assert small.bytes_after < small.bytes_before
    assert all(accuracy(f"{name}.mlpackage") > 0.95 for name in "abc")
    assert russet.compare(a=MODEL, b="b.mlpackage", samples=list(pixels[:8]), min_snr=10)["passed"]
    assert russet.check("b.mlpackage", target="iOS15").findings[0].level == "error"
    with pytest.raises(russet.Error) as caught:
        russet.quantize(MODEL, DATA, "b.mlpackage")
    assert caught.value.code == "bad_argument"
