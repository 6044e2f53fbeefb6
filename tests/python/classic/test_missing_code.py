"""Linked models, custom layers, and stages that need Apple's own models."""

import numpy as np
import pytest
from api.command import command
from classic.specs import linear, load, save, spec_of, with_feature_print
from coremltools.proto import NeuralNetwork_pb2
from neural_network.networks import network, random

import russet


def link(name, places=""):
    file = {
        "linkedModelFileName": {"defaultValue": name},
        "linkedModelSearchPath": {"defaultValue": places},
    }
    return spec_of({"x": 2}, {"y": float}, linkedModel={"linkedModelFile": file})


@pytest.mark.parametrize("places", ["nowhere:parts", "$BUNDLE_MAIN/parts"])
def test_a_link_finds_the_source_of_the_compiled_model_that_it_names(tmp_path, places):
    (tmp_path / "parts").mkdir()
    save(linear({"x": 2}, [2, 3]), tmp_path / "parts", "head.mlmodel")
    path = save(link("head.mlmodelc", places), tmp_path)
    assert russet.Model(path).predict({"x": [1, 1]}) == {"y": 5}
    assert "needs a check of its own" in command("check", path).stdout


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone.mlmodelc", "not on its search path"), ("model.mlmodel", "links back to itself")],
)
def test_a_broken_link_is_named(tmp_path, name, message):
    with pytest.raises(russet.Error, match=message):
        russet.Model(save(link(name), tmp_path))


def test_the_stages_after_a_feature_print_run_from_its_output(tmp_path):
    path = save(with_feature_print(), tmp_path)
    refused = command("run", path, "--input", "photo=1")
    assert "stage 1: Russet cannot run this kind of model: vision feature print" in refused.stderr
    assert "--from-stage 2" in refused.stderr
    assert "21" in command("run", path, "--from-stage", "2", "--input", "print=1 2").stdout
    with pytest.raises(russet.Error, match="there is no stage 3; the pipeline has 2"):
        russet.Model(path, from_stage=3)


def test_a_function_stands_in_for_a_stage(tmp_path):
    custom = {"vision feature print": lambda photo: photo[:2]}
    assert load(with_feature_print(), custom=custom).predict({"photo": [1, 2, 3, 4]}) == {"y": 21}
    path = save(with_feature_print(), tmp_path)
    assert russet.run(path, {"photo": [2, 1, 0, 0]}, custom=custom).outputs == [{"y": 12}]
    with pytest.raises(russet.Error, match="is called 'typo'"):
        russet.Model(path, custom=custom | {"typo": print})


def test_a_custom_model_gets_its_parameters_and_its_errors_pass_through():
    body = {
        "className": "Greeter",
        "parameters": {"times": {"intValue": 2}, "end": {"stringValue": "!"}},
    }
    spec = spec_of({"name": str}, {"text": str, "length": int}, customModel=body)
    model = load(
        spec, custom={"Greeter": lambda name, times, end: (name * times + end, 6 // len(name))}
    )
    assert model.predict({"name": "ab"}) == {"text": "abab!", "length": 3}
    with pytest.raises(ZeroDivisionError):
        model.predict({"name": ""})
    with pytest.raises(russet.Error, match="returned 1 values, not 2"):
        load(spec, custom={"Greeter": lambda name, **_: name}).predict({"name": "a"})


def test_a_custom_layer_runs_between_others():
    net = network({"x": (2, 3)})
    net.add_activation("before", "RELU", "x", "a")
    custom = NeuralNetwork_pb2.CustomLayerParams(
        className="Widen", weights=[{"floatValue": [5, 6]}], parameters={"gain": {"doubleValue": 2}}
    )
    net.add_custom("widen", ["a"], ["b"], custom)
    net.add_inner_product("after", random(4, 5), None, 5, 4, False, "b", "y")

    def widen(a, gain, weights):
        return np.hstack([a * gain, [weights[0]] * len(a)])

    x = random(2, 3)
    expected = widen(np.maximum(x, 0), 2, [[5, 6]]) @ random(4, 5).T
    np.testing.assert_allclose(
        load(net.spec, custom={"Widen": widen}).predict({"x": x})["y"], expected, rtol=1e-5
    )
    with pytest.raises(russet.Error, match=r"the custom layer 'Widen'.*give a function"):
        load(net.spec)
    with pytest.raises(russet.Error, match="must return an array of rank 2"):
        load(net.spec, custom={"Widen": lambda a, **_: a.ravel()}).predict({"x": x})
