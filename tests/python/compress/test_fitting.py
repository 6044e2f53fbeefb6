"""With data, weights are fitted to each layer's output."""

import json

import coremltools as ct
import numpy as np
import pytest
from api.command import command
from compress.weights import (
    constants_of,
    decompressed_by_apple,
    forms_of,
    ops_of,
    save_linear,
    used_weight,
)
from coremltools.converters.mil.mil import types
from ops.mil import mb, save
from quantize.packages import normal, predict, snr

import russet

CHANNELS = 64
MIXING = normal(CHANNELS, CHANNELS, seed=1, dtype=np.float32) / np.arange(1, CHANNELS + 1)[:, None]


def weight(*shape, seed=0):
    return normal(*shape, seed=seed, dtype=np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)


def rows(seed, count=CHANNELS):
    """Correlated vectors."""
    return (normal(count, CHANNELS, seed=seed, dtype=np.float32) @ MIXING).astype(np.float32)


def image(seed):
    """Its channels and its neighbouring pixels are correlated."""
    pixels = rows(seed, 11 * 12).T.reshape(1, CHANNELS, 11, 12)
    return pixels.cumsum(2).cumsum(3)


def samples_of(make, count=16):
    return [{"x": make(seed)} for seed in range(10, 10 + count)]


def files_of(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def snrs(tmp_path, build, make=rows, **options):
    """On a new sample: without data, and with it."""
    source, output = tmp_path / "model.mlpackage", tmp_path / "small.mlpackage"
    new = {"x": make(2)}
    save(build, new, source, "iOS18")
    found = []
    for samples in (None, samples_of(make)):
        report = russet.compress(source, output, samples=samples, force=True, **options)
        found.append(snr(*(predict(path, new)["result_0"] for path in (source, output))))
    return *found, report


def convolution(shape, **options):
    return lambda x: mb.conv(x=x, weight=weight(*shape), **options), image


LAYERS = {
    "linear": (lambda x: mb.linear(x=x, weight=weight(48, CHANNELS)), rows),
    "matmul": (lambda x: mb.matmul(x=x, y=weight(48, CHANNELS).T.copy()), rows),
    "matmul-left": (lambda x: mb.matmul(x=weight(48, CHANNELS), y=x, transpose_y=True), rows),
    "matmul-columns": (lambda x: mb.matmul(x=weight(48, CHANNELS), y=x), lambda s: rows(s).T),
    "pointwise": convolution((48, CHANNELS, 1, 1)),
    "strided": convolution((16, CHANNELS, 3, 2), strides=[2, 1], pad_type="same"),
    "dilated": convolution(
        (16, CHANNELS, 2, 3), dilations=[1, 2], pad_type="custom", pad=[1, 0, 2, 1]
    ),
    "grouped": convolution((32, CHANNELS // 4, 3, 3), groups=4),
    "depthwise": convolution((2 * CHANNELS, 1, 5, 5), groups=CHANNELS),
    "conv1d": (
        lambda x: mb.conv(x=x, weight=weight(16, CHANNELS, 3)),
        lambda seed: image(seed).reshape(2, CHANNELS, -1),
    ),
}


@pytest.mark.parametrize("kind", LAYERS)
def test_each_kind_of_layer_gains_on_new_samples(tmp_path, kind):
    plain, fitted, report = snrs(tmp_path, *LAYERS[kind], palettize=4, group_size=8)
    assert report.ops[0].change == "4-bit palette per 8 channels, channel scales, calibrated"
    assert fitted > plain + 3


FORMS = [
    *({"palettize": bits} for bits in (1, 2, 3, 6, 8)),
    {"palettize": 4, "channel_scales": False},
    {"palettize": 4, "weights": "int8"},
    {"palettize": 4, "prune": 0.5},
    {"weights": "int4"},
    {"weights": "int8"},
    {"weights": "int4", "prune": (2, 4)},
    {"prune": 0.6},
    {"prune": 0.5, "prune_block": 4},
]


@pytest.mark.parametrize("options", FORMS, ids=str)
def test_each_form_gains_and_coremltools_decodes_it_alike(tmp_path, options):
    plain, fitted, report = snrs(tmp_path, LAYERS["linear"][0], **options)
    assert report.ops[0].change.endswith("calibrated")
    assert fitted > plain + (2.5 if "prune_block" in options else 3)
    output = tmp_path / "small.mlpackage"
    apple = decompressed_by_apple(output)
    used = predict(output, {"x": np.eye(CHANNELS, dtype=np.float32)})["result_0"].T
    np.testing.assert_allclose(constants_of(apple.package_path)[0], used, rtol=1e-6)
    if options.get("prune") == (2, 4):
        assert ((used.reshape(-1, 4) == 0).sum(axis=1) >= 2).all()
    elif "prune" in options:
        assert (used == 0).mean() >= options["prune"] - 0.001


def half_rows(seed):
    return rows(seed).astype(np.float16)


@pytest.mark.parametrize(
    ("options", "forms", "system", "bits"),
    [
        ({"group_size": 8}, "lut_to_dense blockwise_shift_scale", "iOS18", 4 + 0.25 + 0.25),
        ({"channel_scales": False}, "lut_to_dense", "iOS17", 4 + 16 * 16 / (48 * 64)),
    ],
)
def test_the_result_is_one_that_check_passes(tmp_path, one_layer, options, forms, system, bits):
    output = tmp_path / "small.mlpackage"
    report = russet.compress(
        one_layer, output, samples=samples_of(half_rows), palettize=4, **options
    )
    assert (forms_of(output), report.minimum_os_after) == (forms, system)
    assert report.bits_per_weight == pytest.approx(bits)
    assert russet.check(output).findings == report.warnings == []
    apple = decompressed_by_apple(output)
    np.testing.assert_array_equal(constants_of(apple.package_path)[0], used_weight(output))


def test_a_form_that_leaves_the_neural_engine_is_called_that(tmp_path, one_layer):
    report = russet.compress(one_layer, tmp_path / "small.mlpackage", weights="int4")
    assert ["block-scales" in warning for warning in report.warnings] == [True]


def test_a_layer_makes_up_for_the_errors_of_those_before(tmp_path):
    """The first layer is ruined. The second is all but exact, and alone could gain nothing."""
    first, second = weight(256, CHANNELS), weight(16, 256, seed=1)

    def build(x):
        return mb.linear(x=mb.linear(x=x, weight=first, name="first"), weight=second, name="second")

    found = {}
    for name, entry in {"alone": "skip", "both": "{weights: int8}"}.items():
        config = tmp_path / "config.yaml"
        config.write_text(f"version: 1\nby_name:\n  first: {{palettize: 1}}\n  second: {entry}\n")
        (tmp_path / name).mkdir()
        found[name] = snrs(tmp_path / name, build, config=config)[1]
    assert found["both"] > found["alone"] + 3


def test_sums_on_the_gpu_fit_as_well_as_the_processors(tmp_path):
    def build(x):
        inner = mb.relu(x=mb.linear(x=x, weight=weight(96, CHANNELS)))
        return mb.add(x=mb.linear(x=inner, weight=weight(CHANNELS, 96, seed=1)), y=x)

    plain, on_cpu, _ = snrs(tmp_path, build, palettize=3)
    assert on_cpu > plain + 3
    assert snrs(tmp_path, build, palettize=3, device="gpu")[1] == pytest.approx(on_cpu, abs=0.5)


def test_the_report_measures_samples_that_were_held_out(tmp_path):
    source, output = tmp_path / "model.mlpackage", tmp_path / "small.mlpackage"
    samples = samples_of(rows, 9)
    save(LAYERS["linear"][0], samples[0], source, "iOS18")
    report = russet.compress(source, output, samples=samples, palettize=3, max_samples=6)
    assert (report.samples, report.loss.samples) == (6, 3)
    expected, found = (
        np.stack([predict(path, sample)["result_0"] for sample in samples[6:]])
        for path in (source, output)
    )
    assert report.loss.outputs[0].snr == pytest.approx(snr(expected, found), abs=0.01)
    # The damping counts as error, so a layer's own figure is on the low side.
    assert 0 < snr(expected, found) - report.worst_layers[0].snr < 4
    written = files_of(output)
    other = [*samples[:6], *samples_of(lambda seed: rows(seed + 50), 3)]
    russet.compress(source, output, samples=other, palettize=3, max_samples=6, force=True)
    assert files_of(output) == written
    assert (
        russet.compress(source, output, samples=samples[:1], palettize=3, force=True).loss is None
    )


def test_the_command_takes_data_and_prints_the_loss(tmp_path, one_layer):
    np.save(tmp_path / "data.npy", [half_rows(seed) for seed in range(8)])
    arguments = ["compress", one_layer, "--palettize=4", "--data", tmp_path / "data.npy", "-o"]
    shown = command(*arguments, tmp_path / "a.mlpackage").stdout
    for words in ("Bits a weight", "7 samples", "Worst layers", "on 1 held-out sample"):
        assert words in shown
    report = json.loads(command(*arguments, tmp_path / "b.mlpackage", "--json").stdout)
    assert f"SNR {report['loss']['outputs'][0]['snr']:.1f} dB" in shown


def test_threads_do_not_change_a_byte(tmp_path):
    def build(x):
        y = mb.relu(x=mb.conv(x=x, weight=weight(304, CHANNELS, 3, 3), pad_type="same"))
        y = mb.conv(x=y, weight=weight(304, 1, 3, 3), groups=304, pad_type="same")
        return mb.add(x=mb.conv(x=y, weight=weight(CHANNELS, 304, 1, 1)), y=x)

    source = tmp_path / "model.mlpackage"
    save(build, {"x": image(0)}, source, "iOS18")
    outputs = {threads: tmp_path / f"{threads}.mlpackage" for threads in (1, 2, 5)}
    for threads, output in outputs.items():
        russet.compress(source, output, samples=samples_of(image, 6), palettize=4, threads=threads)
    assert files_of(outputs[1]) == files_of(outputs[2]) == files_of(outputs[5])


def one_channel(seed):
    return half_rows(seed) * (np.arange(CHANNELS) == 3)


@pytest.mark.parametrize(
    ("make", "is_used"),
    [
        (one_channel, True),
        (lambda _: np.ones((CHANNELS, CHANNELS)), True),
        (lambda seed: 6e4 * np.sign(rows(seed)), True),
        (lambda _: np.zeros((CHANNELS, CHANNELS)), False),
        (lambda _: np.full((CHANNELS, CHANNELS), np.inf), False),
    ],
)
def test_poor_data_leaves_the_weight_usable(tmp_path, one_layer, make, is_used):
    output = tmp_path / "small.mlpackage"
    report = russet.compress(one_layer, output, samples=samples_of(make), palettize=4)
    assert snr(used_weight(one_layer), used_weight(output)) > 12
    assert report.ops[0].change.endswith("calibrated") == is_used
    assert ["the data was not used" in note for note in report.not_done] == [True] * (not is_used)


@pytest.mark.parametrize("scale", [0, 1e-7, 6e4])
def test_rows_of_any_size_stay_finite_and_near(tmp_path, scale):
    values = normal(48, CHANNELS, dtype=np.float32)
    values[:4] = np.clip(values[:4], -1, 1) * scale
    source = save_linear(tmp_path / "model.mlpackage", values.astype(np.float16))
    output = tmp_path / "small.mlpackage"
    russet.compress(source, output, samples=samples_of(half_rows), palettize=6, group_size=8)
    used = used_weight(output)
    np.testing.assert_allclose(used[:4], values[:4], atol=0.3 * scale + 2 * 2.0**-24)
    assert snr(values[8:], used[8:]) > 20


def test_a_weight_in_a_loop_is_compressed_without_the_data_and_that_is_said(tmp_path):
    def build(x):
        def body(i, y):
            return mb.add(x=i, y=1), mb.linear(x=y, weight=weight(CHANNELS, CHANNELS), name="inner")

        _, y = mb.while_loop(_cond=lambda i, _: mb.less(x=i, y=2), _body=body, loop_vars=(0, x))
        return mb.linear(x=y, weight=weight(48, CHANNELS), name="outer")

    plain, fitted, report = snrs(tmp_path, build, palettize=4)
    assert fitted > plain
    assert [op.name for op in report.ops if "calibrated" in op.change] == ["outer"]
    assert report.not_done == [
        "the data was not used for linear 'inner': it lies in a loop or a branch"
    ]


def test_a_recurrent_state_is_carried_through_calibration(tmp_path):
    """If the state were cleared between the layers, the first would see only zeros."""

    @mb.program(
        [
            mb.TensorSpec((CHANNELS, CHANNELS), types.fp16),
            mb.StateTensorSpec((CHANNELS, CHANNELS), types.fp16),
        ],
        opset_version=ct.target.iOS18,
    )
    def step(x, memory):
        y = mb.read_state(input=memory)
        for seed in range(2):
            y = mb.tanh(x=mb.linear(x=y, weight=weight(CHANNELS, CHANNELS, seed=seed).astype("f2")))
        return mb.coreml_update_state(state=memory, value=mb.add(x=x, y=y))

    model = ct.convert(step, minimum_deployment_target=ct.target.iOS18, skip_model_load=True)
    output = tmp_path / "small.mlpackage"
    report = russet.compress(model, output, samples=[samples_of(half_rows)], palettize=4)
    assert [op.change.endswith("calibrated") for op in report.ops] == [True, True]


@pytest.mark.parametrize("samples", [None, [{"x": np.arange(8, dtype=np.int32)}]])
def test_tables_that_a_formula_made_are_left_alone(tmp_path, samples):
    angles = np.outer(np.arange(128), 1e4 ** -np.linspace(0, 1, 32))
    learned = normal(128, 32, dtype=np.float32)
    learned[0] = 0
    tables = {
        "cosines": np.cos(angles),
        "sines": 1.3 * np.sin(angles),
        "mask": np.triu(np.full((128, 128), -1e4), 1),
        "learned": learned,
        "smooth": np.cos(angles) + 0.05 * learned,
    }

    def build(x):
        return [mb.gather(x=table.astype("f2"), indices=x, name=n) for n, table in tables.items()]

    source, output = tmp_path / "model.mlpackage", tmp_path / "small.mlpackage"
    save(build, {"x": np.arange(8, dtype=np.int32)}, source, "iOS18")
    report = russet.compress(source, output, samples=samples, palettize=4)
    assert [op.name for op in report.ops if op.change] == ["learned", "smooth"]
    assert sum("not learned" in op.skipped_because for op in report.ops) == 3
    assert sum(op.op_type == "constexpr_lut_to_dense" for op in ops_of(output)) == 2
    assert report.not_done == []
