"""What check says when it cannot tell, and where it expects ops to run."""

import json

import pytest
from api.command import command
from coremltools.proto import Model_pb2

import russet


def program(folder, body, inputs="tensor<fp16, [4, 8]> x"):
    path = folder / "model.mil"
    path.write_text(f"program(1.3) {{ func main<ios18>({inputs}) {{ {body} }} -> (y); }}")
    return path


def gazetteer(folder):
    spec = Model_pb2.Model(specificationVersion=1)
    spec.description.input.add(name="x").type.doubleType.SetInParent()
    spec.description.output.add(name="y").type.doubleType.SetInParent()
    spec.gazetteer.revision = 2
    (folder / "model.mlmodel").write_bytes(spec.SerializeToString())
    return folder / "model.mlmodel"


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (gazetteer, "gazetteer"),
        (lambda folder: program(folder, "tensor<fp16, [4, 8]> y = mystery(x = x);"), "mystery"),
        (lambda folder: program(folder, "tensor<fp16, [4, 8]> y = add(x = x);"), "add"),
    ],
)
def test_what_cannot_be_run_is_never_passed(tmp_path, make, reason):
    model = make(tmp_path)
    done = command("check", model, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["passed"]) == (1, False)
    assert report["result"] == "could not be checked"
    assert reason in report["not_checked"][0]
    assert "could not be checked" in command("check", model).stdout
    assert russet.check(model, fail_on="never").result == "could not be checked"


def test_fallbacks_and_crossings_are_counted(tmp_path):
    body = """
        tensor<fp16, [4, 8]> a = relu(x = x);
        tensor<fp16, [2, 8]> picked = gather(x = a, indices = i);
        tensor<fp16, [2, 8]> b = tanh(x = picked);
        tensor<fp32, [2, 8]> wide = cast(x = b, dtype = string("fp32"));
        tensor<fp32, [2, 8]> y = exp(x = wide);"""
    report = russet.check(program(tmp_path, body, "tensor<fp16, [4, 8]> x, tensor<int32, [2]> i"))
    assert report.result == "passed"
    (placement,) = report.placement
    assert (placement.ops, placement.crossings) == (5, 3)
    assert {it.limit: it.ops for it in placement.fallbacks} == {
        "fp32": ["cast 'wide'", "exp 'y'"],
        "int32": ["gather 'picked'"],
    }
    assert all(it.source for it in placement.fallbacks)


@pytest.mark.parametrize(
    ("shape", "limits"),
    [
        ("16384", []),
        ("16385", ["size"]),
        ("?", ["shape-range"]),
        ("1, 1, 1, 1, 1, 1", ["rank"]),
    ],
)
def test_each_limit_on_shapes(tmp_path, shape, limits):
    kind = f"tensor<fp16, [{shape}]>"
    (placement,) = russet.check(
        program(tmp_path, f"{kind} y = relu(x = x);", f"{kind} x")
    ).placement
    assert [it.limit for it in placement.fallbacks] == limits
