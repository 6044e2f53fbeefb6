"""Bits spent to a budget."""

import re

import numpy as np
import pytest
import yaml
from api.command import command
from compress.test_fitting import CHANNELS, files_of, rows, samples_of, weight
from ops.mil import mb, save
from quantize.packages import predict, snr

import russet

SAMPLES = samples_of(rows, 8)
# How much each of the layers, which lie side by side, counts in the output.
GAINS = np.geomspace(1, 1 / 64, 48, dtype=np.float32)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    def build(x):
        total = mb.mul(x=x, y=0.0)
        for i, gain in enumerate(GAINS):
            matrix = mb.const(val=weight(CHANNELS, CHANNELS, seed=i), name=f"w{i}")
            total = mb.add(x=total, y=mb.mul(x=mb.linear(x=x, weight=matrix), y=gain))
        return total

    path = tmp_path_factory.mktemp("budget") / "model.mlpackage"
    save(build, SAMPLES[0], path, "iOS18")
    return path


def snr_of(source, output):
    return snr(*(predict(path, {"x": rows(2)})["result_0"] for path in (source, output)))


def test_bits_go_where_they_matter_and_the_config_gives_the_same_bytes(source, tmp_path):
    output, again = tmp_path / "small.mlpackage", tmp_path / "again.mlpackage"
    report = russet.compress(source, output, samples=SAMPLES, bits=5, fp16=True)
    assert 4.95 <= report.bits_per_weight <= 5
    assert report.config == str(tmp_path / "small.config.yaml")
    entries = yaml.safe_load((tmp_path / "small.config.yaml").read_text())["by_name"]
    widths = [entries[f"w{i}"].get("palettize", 8) for i in range(len(GAINS))]
    assert min(widths[:8]) > max(widths[-8:])
    # The quietest weights hardly matter on these samples, but might on others.
    assert min(widths) == 3
    russet.compress(source, again, samples=SAMPLES, config=report.config)
    assert files_of(again) == files_of(output)

    for uniform in ({"palettize": 4, "group_size": 4}, {"weights": "int4", "block_size": 16}):
        other = russet.compress(source, again, samples=SAMPLES, fp16=True, force=True, **uniform)
        assert other.bits_per_weight <= 5
        assert snr_of(source, output) > snr_of(source, again) + 5


def test_a_size_counts_every_byte(source, tmp_path):
    np.save(tmp_path / "data.npy", [sample["x"] for sample in SAMPLES])
    output, config = tmp_path / "small.mlpackage", tmp_path / "chosen.yaml"
    options = ["--data", tmp_path / "data.npy", "--size", "220K", "--save-config", config]
    done = command("compress", source, "-o", output, *options)
    assert (done.returncode, done.stderr) == (0, "")
    assert 195 * 1024 < sum(map(len, files_of(output).values())) <= 220 * 1024
    assert str(config) in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bits": 4, "samples": None}, "needs sample data or a text"),
        ({"bits": 4, "size": "1M"}, "either bits or a size"),
        ({"bits": 4, "palettize": 4}, "a budget chooses"),
        ({"bits": float("nan")}, "bits"),
        ({"bits": 0.5}, "out of reach: the least is 1.5"),
        ({"size": 1000}, "out of reach: the least is"),
        ({"size": "big"}, "such as 5000 or 2G"),
        ({"palettize": 4, "save_config": "a.yaml"}, "only a budget"),
    ],
)
def test_what_cannot_be_met_is_refused(source, tmp_path, options, message):
    with pytest.raises(russet.Error, match=re.escape(message)):
        russet.compress(source, tmp_path / "small.mlpackage", **{"samples": SAMPLES} | options)
    assert list(tmp_path.iterdir()) == []


def test_a_config_that_is_there_is_not_lost(source, tmp_path):
    (tmp_path / "small.config.yaml").write_text("edited")
    with pytest.raises(russet.Error, match="already exists"):
        russet.compress(source, tmp_path / "small.mlpackage", samples=SAMPLES, bits=5)
    assert files_of(tmp_path) == {"small.config.yaml": b"edited"}
