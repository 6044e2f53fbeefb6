"""russet.inspect, on each kind of model."""

import coremltools as ct
import coremltools.optimize.coreml as cto
import pytest

import russet
from api import models


def weights_of(model):
    groups = russet.inspect(model)["weights"]
    return [(group["compression"], group["dtype"], group["bytes"]) for group in groups]


def test_a_program():
    found = russet.inspect(models.product(1, 64, 64))
    assert (found["version"], found["kind"], found["minimum_os"]) == (1, "ML Program", "iOS18")
    assert (found["ops"], found["unsupported"]) == ({"matmul": 1}, [])
    assert found["weights"] == [
        {"compression": "dense", "dtype": "fp32", "tensors": 1, "bytes": 64 * 64 * 4}
    ]
    (interface,) = found["interfaces"]
    assert [(x["name"], x["shape"]) for x in interface["inputs"]] == [("x", [1, 64])]


def test_compressed_weights_count_as_they_are_stored():
    config = cto.OptimizationConfig(cto.OpPalettizerConfig(mode="uniform", nbits=4))
    model = cto.palettize_weights(models.load(models.product(1, 64, 64)), config)
    assert weights_of(model) == [("palettized", "uint4", 64 * 64 // 2), ("palettized", "fp32", 64)]


def test_functions_and_states():
    found = russet.inspect(models.two_functions())
    assert {interface["function"] for interface in found["interfaces"]} == {"wide", "narrow"}
    assert found["default_function"] == "wide"
    (state,) = russet.inspect(models.running_sum())["interfaces"][0]["states"]
    assert (state["name"], state["kind"], state["dtype"]) == ("total", "state", "fp16")


def test_an_op_that_cannot_run_is_listed():
    model = models.load(models.echo(1))
    for block in model._spec.mlProgram.functions["main"].block_specializations.values():
        block.operations[-1].type = "teleport"
    assert russet.inspect(model)["unsupported"] == ["teleport"]


@pytest.fixture
def regressor():
    spec = ct.proto.Model_pb2.Model(specificationVersion=1)
    spec.description.input.add(name="x").type.doubleType.SetInParent()
    spec.description.output.add(name="y").type.doubleType.SetInParent()
    spec.bayesianProbitRegressor.numberOfFeatures = 1
    return spec


def test_a_kind_that_cannot_run_is_described(regressor):
    found = russet.inspect(ct.models.MLModel(regressor, skip_model_load=True))
    assert "regressor" in found["kind"]
    assert found["unsupported"] == [found["kind"]]
    assert found["interfaces"][0]["inputs"][0]["kind"] == "real"


def test_a_pipeline_lists_its_stages(regressor):
    spec = ct.proto.Model_pb2.Model(specificationVersion=1, description=regressor.description)
    spec.pipeline.models.append(regressor)
    found = russet.inspect(ct.models.MLModel(spec, skip_model_load=True))
    assert (found["kind"], len(found["stages"])) == ("pipeline", 1)
    assert found["unsupported"] == found["stages"]
