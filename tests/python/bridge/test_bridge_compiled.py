"""Compiled models, assets and compute devices through the bridge."""

import gc
from pathlib import Path

import coremltools as ct
import numpy as np
import pytest
from coremltools.models.compute_device import MLComputeDevice, MLCPUComputeDevice
from coremltools.models.model import MLModelAsset
from coremltools.models.neural_network.quantization_utils import quantize_weights
from neural_network import networks
from ops.mil import mb

import russet
from api import models

X = {"x": np.ones((2, 64), np.float32)}
WEIGHT = np.random.default_rng(0).standard_normal((8, 64), np.float32)


@models.saved
def package():
    return models.convert(lambda x: mb.linear(x=x, weight=WEIGHT, name="y"), mb.TensorSpec((2, 64)))


def assert_multiplies(model):
    np.testing.assert_allclose(model.predict(X)["y"], X["x"] @ WEIGHT.T, atol=1e-4)


def network():
    builder = networks.network({"x": (2, 64)})
    builder.add_inner_product("y", WEIGHT, None, 64, 8, False, "x", "y")
    return builder.spec


def test_a_stand_in_loads_and_says_that_it_is_one(bridge, tmp_path):
    destination = str(tmp_path / "model.mlmodelc")
    with pytest.warns(russet.DeviceWarning, match="stand-in"):
        assert ct.utils.compile_model(str(package()), destination) == destination
    assert_multiplies(ct.models.CompiledMLModel(destination))
    assert_multiplies(ct.models.CompiledMLModel.from_asset(MLModelAsset.from_path(destination)))
    assert_multiplies(ct.models.CompiledMLModel(ct.utils.compile_model(network())))


def test_a_models_compiled_path_goes_with_it(bridge, temp_folder):
    model = ct.models.MLModel(str(package()))
    compiled = ct.models.CompiledMLModel(model.get_compiled_model_path())
    del model
    gc.collect()
    assert list(temp_folder.iterdir()) == []
    assert_multiplies(compiled)


def test_an_asset_in_memory_leaves_nothing_behind(bridge, temp_folder):
    data = Path(package(), "Data/com.apple.CoreML")
    spec, weights = ((data / name).read_bytes() for name in ("model.mlmodel", "weights/weight.bin"))
    asset = MLModelAsset.from_memory(spec, {"weights/weight.bin": weights})
    assert_multiplies(ct.models.CompiledMLModel.from_asset(asset))
    with pytest.raises(russet.Error, match="inside"):
        MLModelAsset.from_memory(spec, {"../weight.bin": weights})
    del asset
    gc.collect()
    assert list(temp_folder.iterdir()) == []


def test_the_only_device_is_the_processor(bridge):
    for devices in (
        ct.models.MLModel.get_available_compute_devices(),
        MLComputeDevice.get_all_compute_devices(),
    ):
        assert [type(device) for device in devices] == [MLCPUComputeDevice]


def test_quantize_weights_compares_on_sample_data(bridge, capsys):
    quantize_weights(ct.models.MLModel(network()), 8, sample_data=[X])
    assert "PSNR" in capsys.readouterr().out


def test_apples_method_warns_of_a_ruin_and_names_the_better_call(bridge):
    random = np.random.default_rng(0)
    samples = [{"x": random.standard_normal((2, 64), np.float32)} for _ in range(16)]
    samples[1]["x"][0, 0] = 10_000
    optimize = ct.optimize.coreml
    config = optimize.OptimizationConfig(optimize.OpLinearQuantizerConfig())
    model = ct.models.MLModel(str(package()))
    with pytest.warns(russet.ResultWarning) as caught:
        optimize.linear_quantize_activations(model, config, samples)
    assert "broken" in str(caught[-1].message)
    assert "russet.quantize" in str(caught[-1].message)
