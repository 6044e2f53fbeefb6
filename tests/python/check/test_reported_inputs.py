"""Small inputs from public reports. Each gives the right value, or is named by `check`."""

import zipfile

import coremltools as ct
import numpy as np
import pytest
from coremltools.converters.mil import Builder
from coremltools.converters.mil.mil import get_new_symbol, types
from neural_network import networks
from ops.mil import mb, run, save
from scipy.special import erf, softmax

import russet
import russet.coremltools

X = np.arange(9, dtype=np.float32).reshape(1, 1, 3, 3)


def rules(path):
    return {finding.rule for finding in russet.check(path).findings}


def without(path, parameter):
    """Removes a parameter from every op, as other converters leave it out."""
    file = path / "Data/com.apple.CoreML/model.mlmodel"
    spec = ct.utils.load_spec(str(file))
    for op in spec.mlProgram.functions["main"].block_specializations["CoreML8"].operations:
        op.inputs.pop(parameter, None)
    file.write_bytes(spec.SerializeToString())


def test_an_overhanging_average_is_that_of_core_ml(tmp_path):
    """The figures for 7 x 7 are those of coremltools' pull request 2844."""
    x = np.arange(49, dtype=np.float32).reshape(1, 1, 7, 7)
    path = tmp_path / "m.mlpackage"
    options = {"kernel_sizes": [2, 2], "strides": [3, 3], "pad_type": "valid", "ceil_mode": True}
    name = save(lambda x: mb.avg_pool(x=x, **options), {"x": x}, path, "iOS18")
    result = russet.Model(path).predict({"x": x})[name]
    assert result[0, 0].tolist() == [[4, 7, 4.75], [25, 28, 15.25], [21.25, 22.75, 12]]
    assert "ceil-average" in rules(path)


def test_padding_a_leading_axis_runs_and_is_named_and_fixed(tmp_path):
    path, x = tmp_path / "m.mlpackage", np.concatenate([X, -X], axis=1)
    name = save(
        lambda x: mb.pad(x=x, pad=[1, 1, 0, 0, 0, 0], mode="reflect"), {"x": x}, path, "iOS18"
    )
    russet.fix(path, None, tmp_path / "fixed.mlpackage")
    assert ("pad-axes" in rules(path), "pad-axes" in rules(tmp_path / "fixed.mlpackage")) == (
        True,
        False,
    )
    for each in (path, tmp_path / "fixed.mlpackage"):
        expected = np.pad(x, [(0, 0), (1, 1), (0, 0), (0, 0)], "reflect")
        np.testing.assert_array_equal(russet.Model(each).predict({"x": x})[name], expected)


def test_reflecting_a_whole_axis_is_named(tmp_path):
    save(
        lambda x: mb.pad(x=x, pad=[3, 0], mode="reflect"),
        {"x": X},
        tmp_path / "m.mlpackage",
        "iOS18",
    )
    assert "pad-width" in rules(tmp_path / "m.mlpackage")


@pytest.mark.parametrize(
    ("build", "parameter", "expected"),
    [
        (lambda x: mb.conv(x=x, weight=np.ones((1, 1, 3, 3), np.float32)), "pad", [[[[36]]]]),
        (lambda x: mb.gelu(x=x), "mode", X * (1 + erf(X / np.sqrt(2))) / 2),
    ],
)
def test_a_parameter_that_is_left_out_runs_and_is_named_and_fixed(
    tmp_path, build, parameter, expected
):
    path = tmp_path / "m.mlpackage"
    name = save(build, {"x": X}, path, "iOS18")
    assert "missing-parameter" not in rules(path)
    without(path, parameter)
    assert "missing-parameter" in rules(path)
    np.testing.assert_allclose(russet.Model(path).predict({"x": X})[name], expected, rtol=1e-5)
    russet.fix(path, None, tmp_path / "fixed.mlpackage")
    assert "missing-parameter" not in rules(tmp_path / "fixed.mlpackage")


def test_outputs_that_a_network_cannot_give_are_named(tmp_path):
    net = networks.network({"x": (3, 4, 4)}, ["y", "lost"], exact=False)
    net.add_activation("relu", "RELU", "x", "y")
    assert "malformed-model" in rules(networks.save(net.spec, tmp_path))
    del net.spec.description.output[1]
    image = net.spec.description.output[0].type.imageType
    image.colorSpace, image.height, image.width = image.RGB, 4, 4
    assert "image-shape" not in rules(networks.save(net.spec, tmp_path))
    image.width = 8
    assert "image-shape" in rules(networks.save(net.spec, tmp_path))


def test_a_value_whose_slice_went_into_a_state_is_returned_whole(tmp_path):
    specs = [mb.TensorSpec((2, 32), types.fp16), mb.StateTensorSpec((1, 32), types.fp16)]

    @Builder.program(input_specs=specs, opset_version=ct.target.iOS18)
    def program(x, cache):
        merged = mb.add(x=x, y=mb.read_state(input=cache), name="merged")
        mb.coreml_update_state(
            state=cache, value=mb.slice_by_index(x=merged, begin=[1, 0], end=[2, 32])
        )
        return merged

    path = tmp_path / "m.mlpackage"
    ct.convert(program, minimum_deployment_target=ct.target.iOS18, skip_model_load=True).save(path)
    model, x = russet.Model(path), np.arange(64).reshape(2, 32)
    state = model.make_state()
    for step in range(3):
        np.testing.assert_array_equal(model.predict({"x": x}, state)["merged"], x + step * x[1])
    assert "returned-state" in rules(path)


def test_attention_over_a_very_large_batch():
    q, k, v = np.random.default_rng(0).normal(size=(3, 70_000, 1, 2, 4)).astype(np.float32)
    result = run(
        lambda q, k, v: mb.scaled_dot_product_attention(query=q, key=k, value=v), q=q, k=k, v=v
    )
    np.testing.assert_allclose(result, softmax(q @ k.swapaxes(2, 3) / 2, axis=-1) @ v, atol=1e-5)


def flexible(first, second):
    specs = [mb.TensorSpec((get_new_symbol(), 2)) for _ in range(2)]

    @Builder.program(input_specs=specs, opset_version=ct.target.iOS18)
    def program(a, b):
        return mb.concat(values=[a, b], axis=0, name="y")

    inputs = [ct.TensorType("a", first, np.float32), ct.TensorType("b", second, np.float32)]
    return ct.convert(program, inputs=inputs, minimum_deployment_target=ct.target.iOS18)


@pytest.mark.parametrize(
    ("shapes", "rows", "words"),
    [
        (
            lambda: (ct.RangeDim(3, 5), 2),
            (99, 3),
            r"Size \(99\) of dimension \(0\) is not in allowed range \(3\.\.5\)",
        ),
        (
            lambda: ct.EnumeratedShapes([(3, 2), (4, 2)]),
            (3, 5),
            r"MultiArray Shape \(5 x 2\) was not in enumerated set of allowed shapes",
        ),
        (lambda: ct.EnumeratedShapes([(3, 2), (4, 2)]), (3, 4), "Core ML pairs them by position"),
    ],
)
def test_the_bridge_refuses_the_shapes_that_core_ml_does(shapes, rows, words):
    russet.coremltools.enable()
    model = flexible(shapes(), shapes())
    assert model.predict({"a": np.ones((4, 2)), "b": np.ones((4, 2))})["y"].shape == (8, 2)
    with pytest.raises(RuntimeError, match=words):
        model.predict({"a": np.ones((rows[0], 2)), "b": np.ones((rows[1], 2))})


def test_an_unsupported_compression_is_not_called_damage(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        archive.writestr("m.mlmodel", b"\x08\x01" * 8)
    data = bytearray((tmp_path / "m.zip").read_bytes())
    deflate64 = 9
    data[8] = data[data.index(b"PK\x01\x02") + 10] = deflate64
    (tmp_path / "m.zip").write_bytes(data)
    with pytest.raises(russet.Error, match="unsupported compression method, number 9") as raised:
        russet.Model(tmp_path / "m.zip")
    assert "damaged" not in str(raised.value)
