"""Choosing a device. tests/gpu has the kernels, the faults and the soaks."""

import json
import os

import numpy as np
import pytest
from api.command import command

import russet
from api import models

NO_DRIVER = os.environ | {"VK_ICD_FILENAMES": os.devnull, "VK_DRIVER_FILES": os.devnull}


def test_the_command_and_python_list_the_same_devices():
    listed = russet.devices()
    assert [device["id"] for device in listed["devices"]][:2] == ["cpu", "gpu:0"]
    assert json.loads(command("devices", "--json").stdout) == listed
    assert listed["devices"][1]["name"] in command("devices").stdout


@pytest.mark.parametrize("device", ["gpu", "GPU:0"])
def test_a_product_on_the_gpu_is_numpys(device):
    x = np.random.default_rng(1).standard_normal((9, 70), np.float32)
    with russet.Model(models.product(9, 70, 33), device=device) as model:
        found = model.predict({"x": x})["y"]
    np.testing.assert_allclose(found, x @ models.weight_of(70, 33), atol=1e-4)


def test_a_state_can_be_read_written_and_copied_between_runs():
    with russet.Model(models.running_sum(), device="gpu") as model:
        state = model.make_state()
        assert [model.predict({"x": [2.0]}, state)["y"][0] for _ in range(2)] == [2, 4]
        branch = state.copy()
        state.write("total", np.float32([10]))
        assert [model.predict({"x": [1.0]}, each)["y"][0] for each in (state, branch)] == [11, 5]
        assert state.read("total") == [11]


def test_a_profile_shows_each_crossing_and_shaders_are_cached_once(tmp_path):
    cached = os.environ | {"RUSSET_CACHE_DIR": str(tmp_path)}
    bench = ["bench", models.product(9, 70, 33), "--device", "gpu", "--profile", "--runs", "1"]
    ops = json.loads(command(*bench, "--json", env=cached).stdout)["ops"]
    assert [op["type"] for op in ops if op["on_gpu"] and op["flops"]] == ["matmul"]
    assert sum(op["type"] in ("(to device)", "(to host)") for op in ops) == 2
    assert "(to host)" in command(*bench, env=cached).stdout
    (entry,) = json.loads(command("cache", "--json", env=cached).stdout)["entries"]
    assert entry["label"].endswith("product.mlpackage (shaders)")


@pytest.mark.parametrize(
    ("device", "cause"), [("cuda", "must be cpu, gpu or gpu:N"), ("gpu:99", "there is no gpu:99")]
)
def test_a_device_that_does_not_exist_is_named(device, cause):
    with pytest.raises(russet.Error, match=cause):
        russet.Model(models.product(9, 70, 33), device=device)


def test_without_a_driver_the_error_says_so_and_nothing_is_written(tmp_path):
    run = ["run", models.classifier(), "--input", "x=1,2,3", "-o", tmp_path / "out.npz"]
    result = command(*run, "--device", "gpu", env=NO_DRIVER)
    assert (result.returncode, list(tmp_path.iterdir())) == (3, [])
    assert "there is no GPU: no Vulkan driver is installed" in result.stderr
    assert "no Vulkan driver" in command("devices", env=NO_DRIVER).stdout
    assert command(*run, env=NO_DRIVER).returncode == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused_the_gpu_rather_than_left_hanging():
    x = {"x": np.ones((9, 70), np.float32)}
    with russet.Model(models.product(9, 70, 33), device="gpu") as model:
        model.predict(x)
        if (child := os.fork()) == 0:
            try:
                model.predict(x)
            except russet.Error as error:
                model.close()
                os._exit("forked child" not in str(error))
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
