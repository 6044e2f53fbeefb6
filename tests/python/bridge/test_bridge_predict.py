import copy
import shutil
import subprocess
import sys

import coremltools as ct
import numpy as np
import pytest
from coremltools.converters.mil.mil import types
from ops.mil import mb, random

import russet
import russet.coremltools

IOS18 = {"minimum_deployment_target": ct.target.iOS18}


def scaler(factor=2):
    @mb.program([mb.TensorSpec((3,), types.fp16)], opset_version=ct.target.iOS18)
    def program(x):
        return mb.mul(x=x, y=np.float16(factor), name="y")

    return ct.convert(program, **IOS18)


@pytest.mark.parametrize("magnitude", [1, 100])
def test_an_int32_linear_gives_the_exact_product(bridge, magnitude):
    x, weight = (random(8, 8, dtype=np.int32, seed=seed) * magnitude + 1 for seed in (1, 2))

    @mb.program([mb.TensorSpec((8, 8), types.int32)], opset_version=ct.target.iOS17)
    def program(x):
        return mb.linear(x=x, weight=weight, name="y")

    y = ct.convert(program, minimum_deployment_target=ct.target.iOS17).predict({"x": x})["y"]
    assert y.dtype == np.int32
    np.testing.assert_array_equal(y, x @ weight.T)


def test_a_batch_gives_a_list_and_fp16_comes_back_as_fp32(bridge):
    model = scaler()
    outputs = model.predict([{"x": [1, 2, 3]}, {"x": np.float16([4, 5, 6])}])
    assert [output["y"].tolist() for output in outputs] == [[2, 4, 6], [8, 10, 12]]
    assert outputs[0]["y"].dtype == np.float32
    assert model.load_duration_in_nano_seconds > 0
    assert model.last_predict_duration_in_nano_seconds > 0
    assert copy.deepcopy(model).predict({"x": [1, 1, 1]})["y"].tolist() == [2, 2, 2]


def test_state_is_carried_read_and_written(bridge):
    specs = [mb.TensorSpec((2,), types.fp16), mb.StateTensorSpec((2,), types.fp16)]

    @mb.program(specs, opset_version=ct.target.iOS18)
    def program(x, total):
        updated = mb.add(x=x, y=mb.read_state(input=total))
        return mb.coreml_update_state(state=total, value=updated, name="y")

    model = ct.convert(program, **IOS18)
    state = model.make_state()
    state.write_state("total", np.float32([10, 20]))
    model.predict({"x": [1, 2]}, state=state)
    assert model.predict({"x": [1, 2]}, state=state)["y"].tolist() == [12, 24]
    assert state.read_state("total").tolist() == [12, 24]
    assert model.make_state().read_state("total").tolist() == [0, 0]


def test_a_function_can_be_chosen_and_the_file_may_then_go(bridge, tmp_path):
    descriptor = ct.utils.MultiFunctionDescriptor()
    for name, factor in [("double", 2), ("triple", 3)]:
        descriptor.add_function(scaler(factor).package_path, "main", name)
    descriptor.default_function_name = "double"
    path = str(tmp_path / "both.mlpackage")
    ct.utils.save_multifunction(descriptor, path)
    models = [ct.models.MLModel(path), ct.models.MLModel(path, function_name="triple")]
    shutil.rmtree(path)
    assert [model.predict({"x": [1, 1, 1]})["y"][0] for model in models] == [2, 3]


def test_a_load_failure_shows_its_cause(bridge):
    model = scaler()
    spec = model.get_spec()
    spec.mlProgram.functions["main"].block_specializations["CoreML8"].operations[-1].type = "novel"
    with pytest.warns(RuntimeWarning, match="novel"):
        broken = ct.models.MLModel(spec, weights_dir=model.weights_dir)
    with pytest.raises(russet.Error, match="novel") as raised:
        broken.predict({"x": [1, 2, 3]})
    assert raised.value.code == "unsupported"
    with pytest.raises(russet.Error, match="novel"):
        broken.make_state()


def test_core_ml_keeps_predicting_unless_asked(bridge):
    ct.models.model._MLModelProxy = apples = object()
    russet.coremltools.enable()
    assert ct.models.model._MLModelProxy is apples
    russet.coremltools.enable(force_predict=True)
    assert ct.models.model._MLModelProxy is not apples


def test_a_mac_without_core_ml_is_not_taken_over_unless_asked(bridge, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    ct.models.model._MLModelProxy = None
    russet.coremltools.enable()
    assert ct.models.model._MLModelProxy is None


def test_an_untested_version_gets_a_warning(bridge, monkeypatch):
    monkeypatch.setattr(ct, "__version__", "99.0")
    with pytest.warns(RuntimeWarning, match="99.0"):
        russet.coremltools.enable()


def test_an_unchanged_script_runs(tmp_path):
    """This also enables the bridge before coremltools is imported."""
    scaler().save(str(tmp_path / "m.mlpackage"))
    (tmp_path / "neighbor.py").write_text("X = [1, 2, 3]")
    (tmp_path / "script.py").write_text(
        "import sys, coremltools, neighbor\n"
        "y = coremltools.models.MLModel(sys.argv[1]).predict({'x': neighbor.X})['y']\n"
        "print(__name__, sys.argv[2:], y.tolist(), coremltools.utils._is_macos())\n"
        "sys.exit(7)\n"
    )
    arguments = [tmp_path / "script.py", tmp_path / "m.mlpackage", "--help"]
    done = subprocess.run(
        [sys.executable, "-m", "russet.coremltools", *arguments], capture_output=True, text=True
    )
    assert done.stdout == f"__main__ ['--help'] [2.0, 4.0, 6.0] {sys.platform == 'darwin'}\n"
    assert done.returncode == 7
    assert "libcoremlpython" not in done.stderr
