import shutil
import subprocess
import sys

import coremltools as ct
import coremltools.optimize.coreml as cto
import numpy as np
import pytest
from api.models import convert, difference, echo, load, mb, saved, two_functions, types
from compare.pairs import (
    NOISY_WEIGHTS,
    SAMPLES,
    SCALE,
    WEIGHTS,
    ZERO_POINT,
    X,
    assert_figures,
    layers_of,
    network,
)
from ops.mil import random

import russet

EXACT = {
    "snr": 999,
    "median_snr": 999,
    "worst_snr": 999,
    "cosine": 1,
    "max_error": 0,
    "clipped": None,
}


def quantized(values, scale=SCALE, zero_point=ZERO_POINT):
    """The values after 8 bits, and the share that was clipped."""
    codes = np.round(values / scale) + zero_point
    kept = np.clip(codes, -128, 127)
    return (kept - zero_point) * scale, np.mean(kept != codes)


def test_every_figure_of_a_quantized_network():
    report = russet.compare(network(), network(True, True), iter(SAMPLES))
    hidden_a, hidden_b = X @ WEIGHTS[0].T, X @ NOISY_WEIGHTS[0].T
    active_a, active_b = np.maximum(hidden_a, 0), np.maximum(hidden_b, 0)
    (seen_alone, clipped_alone), (seen, clipped) = quantized(active_a), quantized(active_b)
    logits_a, logits_b = active_a @ WEIGHTS[1].T, seen @ NOISY_WEIGHTS[1].T

    (output,) = report["outputs"]
    assert_figures(output, logits_a, logits_b)
    best_a, best_b = logits_a.argmax(-1).ravel(), logits_b.argmax(-1).ravel()
    assert 0 < output["top1_agreement"] == np.mean(best_a == best_b) < 1
    assert output["disagreements"] == [
        {"sample": f"samples[{i}]", "a": str(best_a[i]), "b": str(best_b[i])}
        for i in np.flatnonzero(best_a != best_b)[:5]
    ]

    hidden, active, logits = report["layers"]
    assert [layer["type"] for layer in report["layers"]] == ["linear", "relu", "linear"]
    assert_figures(hidden["alone"], hidden_a, hidden_b)
    assert_figures(hidden["accumulated"], hidden_a, hidden_b)
    assert active["alone"] == EXACT
    assert_figures(active["accumulated"], active_a, active_b)
    assert_figures(logits["alone"], logits_a, seen_alone @ NOISY_WEIGHTS[1].T)
    assert_figures(logits["accumulated"], logits_a, logits_b)
    assert logits["alone"]["clipped"] == clipped_alone != clipped
    assert logits["accumulated"]["clipped"] == clipped
    low, high = (np.array([-128, 127]) - ZERO_POINT) * SCALE
    assert logits["ranges"] == [{"tensor": "active", "low": low, "high": high}]


def test_a_model_equals_itself():
    report = russet.compare(network(True, True), network(True, True), SAMPLES[:2], min_snr=500)
    assert report["verdict"] == "Passed: the outputs are identical"
    assert [layer["alone"]["snr"] for layer in report["layers"]] == [999] * 3


def test_with_unrelated_internals_only_outputs_compare():
    report = russet.compare(network(), network(True, False, ("other", "names")), SAMPLES)
    first, second = (np.maximum(X @ w[0].T, 0) @ w[1].T for w in (WEIGHTS, NOISY_WEIGHTS))
    assert_figures(report["outputs"][0], first, second)
    assert report["layers"] == []


def test_names_survive_a_conversion_to_fp16():
    renamed = network(False, False, ("hidden_cast_fp16", "active_cast_fp16"))
    found = layers_of(russet.compare(network(), renamed, SAMPLES[:1]))
    assert list(found) == ["hidden", "active", "logits"]
    assert len(russet.compare(renamed, network(), SAMPLES[:1])["layers"]) == 3


def test_a_scale_for_each_channel_after_a_convolution():
    x, scales = random(1, 3, 4, 5), np.float32([2**-4, 2**-7, 2**-8])

    def model(quantizes):
        def build(x):
            y = mb.conv(x=x, weight=np.eye(3, dtype=np.float32)[..., None, None], name="same")
            if quantizes:
                codes = mb.quantize(input=y, scale=scales, axis=1, output_dtype="int8")
                y = mb.dequantize(input=codes, scale=scales, axis=1)
            return mb.abs(x=y, name="y")

        return convert(build, mb.TensorSpec(x.shape))

    layer = layers_of(russet.compare(model(False), model(True), {"x": x}))["y"]
    seen, clipped = quantized(x, scales[:, None, None], 0)
    for error in (layer["alone"], layer["accumulated"]):
        assert_figures(error, abs(x), abs(seen))
        assert error["clipped"] == clipped > 0


@saved
def decay(factor):
    """The state becomes state * factor + x."""

    def build(x, total):
        kept = mb.mul(x=mb.read_state(input=total, name="old"), y=np.float16(factor), name="kept")
        added = mb.add(x=kept, y=x, name="added")
        return mb.identity(x=mb.coreml_update_state(state=total, value=added), name="y")

    return convert(build, mb.TensorSpec((1,), types.fp16), mb.StateTensorSpec((1,), types.fp16))


def test_each_model_carries_its_own_state_and_a_layer_alone_gets_the_first_ones():
    sequence = [{"x": [1.0]}] * 3
    report = russet.compare(decay(1.0), decay(0.5), [sequence, sequence])
    assert_figures(report["outputs"][0], [1, 2, 3], [1, 1.5, 1.75])
    kept = layers_of(report)["kept"]
    assert_figures(kept["accumulated"], [0, 1, 2], [0, 0.5, 0.75])
    assert_figures(kept["alone"], [0, 1, 2], [0, 0.5, 1])


def test_a_layer_in_a_loop_is_compared_on_each_turn():
    def model(factor):
        def build(x):
            _, power = mb.while_loop(
                _cond=lambda turn, _: mb.less(x=turn, y=3),
                _body=lambda turn, y: (mb.add(x=turn, y=1), mb.mul(x=y, y=factor, name="grown")),
                loop_vars=(0, x),
                name="loop",
            )
            return mb.identity(x=power, name="y")

        return convert(build, mb.TensorSpec((1,)))

    layers = layers_of(russet.compare(model(2.0), model(3.0), {"x": [1.0]}))
    assert_figures(layers["grown"]["accumulated"], [2, 4, 8], [3, 9, 27])
    assert_figures(layers["grown"]["alone"], [2, 4, 8], [3, 6, 12])
    assert layers["loop_1"]["alone"] is None


def test_the_stages_of_a_pipeline_are_told_apart():
    def pipeline(noisy):
        last = convert(lambda logits: mb.tanh(x=logits, name="hidden"), mb.TensorSpec((1, 5)))
        return ct.utils.make_pipeline(load(network(noisy)), last)

    report = russet.compare(pipeline(False), pipeline(True), SAMPLES)
    first, last = (layer for layer in report["layers"] if layer["name"] == "hidden")
    assert (first["function"], last["function"]) == ("stage 1", "stage 2")
    assert_figures(first["alone"], X @ WEIGHTS[0].T, X @ NOISY_WEIGHTS[0].T)
    logits = (np.maximum(X @ w[0].T, 0) @ w[1].T for w in (WEIGHTS, NOISY_WEIGHTS))
    assert_figures(last["accumulated"], *map(np.tanh, logits))
    assert last["alone"] == EXACT


def test_samples_go_to_the_functions_that_they_fit():
    model = two_functions()
    report = russet.compare(model, model, [{"x": [[1, 2]]}, {"x": [[1, 2, 3]]}])
    assert [output["function"] for output in report["outputs"]] == ["narrow", "wide"]
    assert {layer["function"] for layer in report["layers"]} == {"narrow", "wide"}


def test_weights_that_coremltools_compressed():
    config = cto.OptimizationConfig(cto.OpLinearQuantizerConfig(weight_threshold=100))
    compressed = cto.linear_quantize_weights(load(network()), config)
    stored = cto.get_weights_metadata(cto.decompress_weights(compressed), weight_threshold=100)
    (weight,) = (each.val for each in stored.values())
    layers = layers_of(russet.compare(network(), compressed, SAMPLES))
    assert_figures(layers["hidden"]["alone"], X @ WEIGHTS[0].T, X @ weight.T)
    assert layers["logits"]["alone"] == EXACT


def test_a_model_that_russet_quantized(tmp_path):
    small = tmp_path / "small.mlpackage"
    russet.quantize(network(), SAMPLES, small, method="minmax")
    report = russet.compare(network(), small, SAMPLES)
    first, second = (
        [each["logits"] for each in russet.run(path, SAMPLES).outputs]
        for path in (network(), small)
    )
    assert_figures(report["outputs"][0], first, second)
    assert layers_of(report)["hidden"]["alone"]["clipped"] == 0


@saved
def sliced(end, factor=1.0):
    """The first `end` of 4 values, times `factor`."""

    def build(x):
        return mb.mul(x=mb.slice_by_size(x=x, begin=[0], size=[end]), y=factor, name="y")

    return convert(build, mb.TensorSpec((4,)))


def test_other_shapes_and_overflows_fail_any_gate():
    sample = {"x": [1, 2, 3, 1e30]}
    shorter = russet.compare(sliced(4), sliced(3), sample, min_snr=-100)
    assert shorter["verdict"] == "Failed: the shape of 'y' differs"
    assert (shorter["passed"], shorter["outputs"][0]["snr"]) == (False, None)

    overflowing = russet.compare(sliced(4), sliced(4, 1e10), sample, min_snr=-100)
    assert not overflowing["passed"]
    for error in (overflowing["outputs"][0], overflowing["layers"][0]["alone"]):
        assert (error["snr"], error["cosine"], error["max_error"]) == (-999, 0, None)


@pytest.mark.parametrize(
    ("other", "samples", "options", "message"),
    [
        (difference, SAMPLES, {}, "different inputs: the first has 'x', and the second 'l"),
        (lambda: echo(1), SAMPLES, {}, "different outputs"),
        (network, [], {}, "no samples"),
        (network, [SAMPLES[0], {"x": [1]}], {}, r"samples\[1\]"),
        (network, SAMPLES, {"min_snr": np.nan}, "must be finite"),
        (network, SAMPLES, {"progress": lambda _, done, total: done < 2}, "cancel"),
    ],
)
def test_a_failure_is_explained_and_leaves_no_page(tmp_path, other, samples, options, message):
    with pytest.raises(russet.Error, match=message):
        russet.compare(network(), other(), samples, html=tmp_path / "page.html", **options)
    assert list(tmp_path.iterdir()) == []


def test_a_page_never_lands_in_a_model(tmp_path):
    model = shutil.copytree(network(), tmp_path / "model.mlpackage")
    before = (model / "Manifest.json").read_bytes()
    with pytest.raises(russet.Error):
        russet.compare(network(), model, SAMPLES, html=model / "Manifest.json", force=True)
    assert (model / "Manifest.json").read_bytes() == before


PEAK_MEMORY = """
import re, sys, numpy, russet
for count in (2, 256):
    russet.compare(*sys.argv[1:], ({"x": numpy.ones((1, 2**14))} for _ in range(count)))
    print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def test_memory_is_flat_in_the_number_of_samples():
    model = echo(1, 2**14)
    printed = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, model, model])
    few, many = map(int, printed.split())
    # The layer's values in the longer run come to 16 MiB.
    assert many - few < 2048
