"""A setting means the same however it is given, and the report says what was not done."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from api.command import command
from ops.mil import mb, save
from quantize.packages import files_of, quantize_package
from quantize.test_recipes import floats, samples_of

import russet
from russet import QuantizeSettings, SettingsByOp

LOUD = np.where(np.arange(64) % 8 == 0, 40, 1).astype(np.float32)
MIXING = floats(64, 64, seed=9) / np.arange(1, 65, dtype=np.float32)[:, None]
# More than an executor's first task takes, and correlated so that GPTQ has something to gain.
UNSEEN, *SAMPLES = ({"x": sample["x"] @ MIXING} for sample in samples_of(1, 64, 64, count=41))


def after_a_norm(x):
    x = mb.layer_norm(x=x, axes=[-1], gamma=LOUD, name="norm")
    return mb.linear(x=x, weight=floats(64, 64) / LOUD, name="dense")


def after_a_layer(x):
    x = mb.linear(x=x, weight=floats(64, 64, seed=1) * LOUD[:, None], name="first")
    return mb.linear(x=x, weight=floats(64, 64) / LOUD, name="dense")


def after_a_product(x):
    return mb.linear(x=mb.mul(x=x, y=LOUD), weight=floats(64, 64) / LOUD, name="dense")


def saved(folder, build=after_a_norm):
    save(build, UNSEEN, folder / "model.mlpackage", "iOS18")
    return folder / "model.mlpackage"


def config(folder, text):
    (folder / "config.yaml").write_text(f"version: 1\n{text}\n")
    return folder / "config.yaml"


@pytest.mark.parametrize(
    ("build", "step"),
    [(after_a_norm, "smooth"), (after_a_product, "smooth"), (after_a_layer, "equalize")],
)
def test_gptq_beats_nearest_rounding_on_a_rescaled_layer(tmp_path, build, step):
    source = saved(tmp_path, build)
    options = {"weights": "int4", step: True}
    nearest = quantize_package(source, SAMPLES, rounding="nearest", **options).snr(UNSEEN)
    result = quantize_package(source, SAMPLES, **options)
    assert result.report.not_done == []
    assert all(op.weight_format.endswith("GPTQ") for op in result.report.ops)
    assert result.snr(UNSEEN) > nearest + 4


@pytest.mark.parametrize("method", ["auto", "minmax"])
@pytest.mark.parametrize("weights", ["int4", "int8"])
def test_a_format_gives_the_same_bytes_however_it_is_given(tmp_path, weights, method):
    source = saved(tmp_path)
    expected = files_of(quantize_package(source, SAMPLES, weights=weights, method=method).path)
    with ThreadPoolExecutor(1) as executor:
        for way in (
            {"weights": weights},
            {"config": config(tmp_path, f"all: {{weights: {weights}}}")},
            {"weight_settings": SettingsByOp(QuantizeSettings(dtype=weights))},
            {"weight_settings": SettingsByOp(by_name={"dense": QuantizeSettings(dtype=weights)})},
        ):
            for spread in (None, executor):
                result = quantize_package(
                    source, iter(SAMPLES), method=method, executor=spread, **way
                )
                assert files_of(result.path) == expected
                unused = spread is not None and weights == "int4"
                assert ["executor" in note for note in result.report.not_done] == [True] * unused


@pytest.mark.parametrize(
    ("options", "text", "note"),
    [
        ({}, None, None),
        ({"weights": "int4"}, "by_name: {dense: {block_size: 16}, norm: skip}", None),
        ({"rounding": "gptq"}, None, "GPTQ was not used: it is for 4-bit weights"),
        ({"percentile": 99}, None, "the percentile was not used"),
        ({"activations": "none", "method": "mse"}, None, "the range method was not used"),
        ({"weights": "none", "block_size": 16}, None, "the block size was not used"),
        ({"equalize": True}, None, "equalization found no layer to change"),
        ({"weights": "none"}, "all: {weights: int4}", "the settings for weights were not used"),
        ({"activations": "none"}, "all: {activations: uint8}", "settings for activations were not"),
        ({}, "by_name: {norm: {weights: int4}}", "'norm' has no weights to compress"),
        ({}, "by_type: {layer_norm: {activations: int8}}", "'layer_norm' have no activations"),
        (
            {"weight_settings": SettingsByOp(by_name={"dens": QuantizeSettings()})},
            None,
            "did you mean 'dense'?",
        ),
    ],
)
def test_quantize_reports_what_it_did_not_do(tmp_path, options, text, note):
    path = text and config(tmp_path, text)
    notes = quantize_package(saved(tmp_path), SAMPLES, config=path, **options).report.not_done
    assert [note in each for each in notes] == [True] * (note is not None)


def test_a_weight_that_gptq_cannot_round_is_reported(tmp_path):
    def build(x):
        return mb.gather(x=floats(64, 64), indices=mb.reduce_argmax(x=x), name="table")

    report = quantize_package(
        saved(tmp_path, build), SAMPLES, weights="int4", activations="none"
    ).report
    assert report.not_done == [
        "GPTQ was not used for gather 'table': its weight does not multiply whole input vectors"
    ]


@pytest.mark.parametrize(
    ("flags", "text", "note"),
    [
        (["--decompress"], "all: {palettize: 4}", "the model has no compressed weights to expand"),
        (["--group-size=8"], "all: {weights: int8}", "the group size was not used"),
        ([], "by_name: {norm: {palettize: 4}}", "'norm' has no weights to compress"),
    ],
)
def test_compress_prints_what_it_did_not_do(tmp_path, flags, text, note):
    output = tmp_path / "out.mlpackage"
    done = command(
        "compress", saved(tmp_path), "-o", output, "--config", config(tmp_path, text), *flags
    )
    assert f"Not done\n  {note}" in done.stdout


@pytest.mark.parametrize("function", ["quantize", "compress", "calibrate"])
def test_a_name_in_a_config_that_matches_nothing_is_an_error(tmp_path, function):
    samples = [] if function == "compress" else [SAMPLES]
    path = config(tmp_path, "by_name: {dens: skip}")
    with pytest.raises(russet.Error, match=r"config.yaml: line 2: .* did you mean 'dense'\?"):
        getattr(russet, function)(
            saved(tmp_path), *samples, tmp_path / "out.mlpackage", config=path
        )
    assert not (tmp_path / "out.mlpackage").exists()
