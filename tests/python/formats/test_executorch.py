"""ExecuTorch programs, as exported by tests/formats/files/make_pte.py."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from api.command import command
from formats.compiling import compile_package

import russet
from api import models

FILES = Path(__file__).parents[2] / "formats/files"
X = np.float32([[1, -2, 3, 4]])


def dense(x):
    return np.maximum(x @ ((np.arange(20).reshape(5, 4) % 7 - 3) / 4).T, 0)


def predict(path, function=None, **inputs):
    with russet.Model(path, function=function) as model:
        return list(model.predict(inputs).values())


@pytest.mark.parametrize(
    ("name", "method"), [("dense", None), ("dense", "forward"), ("inline", None)]
)
def test_a_delegated_method_runs(name, method):
    np.testing.assert_array_equal(predict(FILES / f"{name}.pte", method, x=X), [dense(X)])


def test_function_picks_the_method():
    path = FILES / "methods.pte"
    np.testing.assert_array_equal(predict(path, "dense", x=X), [dense(X)])
    with russet.Model(path, function="difference") as model:
        outputs = model.predict({"a": X, "b": 3 * X})
    np.testing.assert_equal(outputs, {"aten_sub_tensor": 2 * X, "aten_mul_tensor": 3 * X * X})
    with pytest.raises(russet.Error, match="no method 'dens'; did you mean 'dense'"):
        russet.Model(path, function="dens")


def test_a_buffer_is_a_state():
    with russet.Model(FILES / "state.pte") as model:
        state = model.make_state()
        outputs = [model.predict({"x": X}, state=state)["aten_mul_tensor"] for _ in range(3)]
    np.testing.assert_array_equal(outputs, [2 * X, 4 * X, 6 * X])


def test_partitions_that_follow_each_other_run_in_turn():
    """Both partitions have an input `b` and an output `aten_sub_tensor`."""
    b, a = 3 * X, X
    with russet.Model(FILES / "chain.pte") as model:
        outputs = model.predict({"b": b, "a": a})
        first, second = (outputs[output.name] for output in model.interface.outputs)
    np.testing.assert_array_equal([first, second], [b * a - b, b - a])


def test_operators_outside_core_ml_are_named():
    path = FILES / "mixed.pte"
    with pytest.raises(russet.Error, match=r"forward.*these operators are not: aten::sin\.out$"):
        russet.Model(path)
    found = russet.inspect(path)
    assert [interface["function"] for interface in found["interfaces"]] == [
        "forward.1",
        "forward.2",
    ]
    assert found["unsupported"] == ["forward: aten::sin.out"]
    assert {"linear", "add"} <= found["ops"].keys()
    assert russet.inspect_mil(path).count("program(1.3)") == 2
    np.testing.assert_array_equal(predict(path, "forward.1", x=X), [dense(X)])
    with pytest.raises(
        russet.Error, match=r"nothing to Core ML; it runs aten::mul\.out, aten::sub"
    ):
        russet.inspect(FILES / "portable.pte")


def test_the_partitions_of_a_method_are_written_as_a_valid_pipeline(tmp_path):
    output = tmp_path / "chain.mlpackage"
    inputs = {"b": 3 * X, "a": X}
    with pytest.warns(russet.ResultWarning, match="too few"):
        russet.quantize(FILES / "chain.pte", [inputs], output, function="forward")
    assert models.load(output).get_spec().WhichOneof("Type") == "pipeline"
    assert [f.rule for f in russet.check(output).findings if f.level == "error"] == []
    expected = predict(FILES / "chain.pte", **inputs)
    np.testing.assert_allclose(predict(output, **inputs), expected, atol=0.02 * np.max(expected))


def test_extract_writes_each_partition(tmp_path):
    first, second = russet.extract(FILES / "mixed.pte", tmp_path / "out")
    assert sorted((tmp_path / "out").iterdir()) == [first.path, second.path]
    assert (first.name, first.path.name, first.function) == (
        "forward.1",
        "forward_1.mlpackage",
        None,
    )
    assert models.load(second.path).get_spec().description.input[0].name == "aten_sin_default"
    np.testing.assert_array_equal(predict(first.path, x=X), [dense(X)])

    with pytest.raises(russet.Error, match="already exists"):
        russet.extract(FILES / "mixed.pte", tmp_path / "out")
    assert russet.extract(FILES / "mixed.pte", tmp_path / "out", force=True) == [first, second]


def test_extract_writes_a_shared_model_once(tmp_path):
    printed = command("extract", FILES / "methods.pte", "-o", tmp_path).stdout
    (package,) = tmp_path.iterdir()
    assert printed.count(str(package)) == 2
    assert "function difference" in printed
    np.testing.assert_array_equal(predict(package, "dense", x=X), [dense(X)])


def test_a_failed_extraction_leaves_nothing(tmp_path):
    def stop_at_the_end(stage, *_):
        if stage == "saving":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        russet.extract(FILES / "mixed.pte", tmp_path / "out", progress=stop_at_the_end)
    with pytest.raises(russet.Error, match="not an ExecuTorch program"):
        russet.extract(__file__, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_method_becomes_a_package(tmp_path):
    output = tmp_path / "dense.mlpackage"
    russet.quantize(FILES / "methods.pte", [{"x": X}], output, function="dense")
    assert [f.name for f in models.load(output).get_spec().description.functions] == ["dense"]
    np.testing.assert_allclose(predict(output, x=X), [dense(X)], atol=0.1)


def pack(folder):
    """A payload of the files in `folder`."""
    contents, nodes = bytearray(), []

    def add(path):
        data = path.read_bytes() if path.is_file() else b""
        children = {} if path.is_file() else {child.name: add(child) for child in path.iterdir()}
        region = {"offset": len(contents), "size": len(data)}
        nodes.append({"kind": int(path.is_dir()), "dataRegion": region, "children": children})
        contents.extend(data)
        return len(nodes) - 1

    add(folder)
    return contents + json.dumps({"nodes": nodes}).encode()[::-1]


def with_payload(folder, path):
    """dense.pte, with the model in `folder` in place of the package at its end."""
    names = {"inputNames": ["x"], "outputNames": ["aten_relu_default"]}
    (folder / "metadata.json").write_text(json.dumps(names))
    original = (FILES / "dense.pte").read_bytes()
    base, size = struct.unpack_from("<QQ", original, 24)
    path.write_bytes(original[:base] + pack(folder).ljust(size, b"\0"))
    return path


def test_a_compiled_payload(tmp_path):
    """Only a Mac exports one, so it is put together by hand."""
    (partition,) = russet.extract(FILES / "dense.pte", tmp_path)
    (payload := tmp_path / "payload").mkdir()
    compile_package(partition.path, payload / "model.mlmodelc")
    path = with_payload(payload, tmp_path / "compiled.pte")

    np.testing.assert_array_equal(predict(path, x=X), [dense(X)])
    (extracted,) = russet.extract(path, tmp_path)
    assert extracted.path.name == "forward.mlmodelc"
    np.testing.assert_array_equal(predict(extracted.path, x=X), [dense(X)])


def test_a_payload_that_lists_other_items_is_rewritten_without_them(tmp_path):
    (partition,) = russet.extract(FILES / "dense.pte", tmp_path)
    (payload := tmp_path / "payload").mkdir()
    package = partition.path.rename(payload / "model.mlpackage")
    manifest = json.loads((package / "Manifest.json").read_text())
    manifest["itemInfoEntries"]["1"] = {"path": "notes"}
    (package / "Manifest.json").write_text(json.dumps(manifest))
    (package / "Data/notes").write_text("for ExecuTorch")
    path = with_payload(payload, tmp_path / "noted.pte")

    russet.fix(path, None, tmp_path / "fixed.mlpackage")
    np.testing.assert_array_equal(predict(tmp_path / "fixed.mlpackage", x=X), [dense(X)])


def test_check_covers_every_partition():
    report = russet.check(FILES / "methods.pte", target="iOS15")
    assert {finding.function for finding in report.findings} == {"dense", "difference"}
    report = russet.check(FILES / "mixed.pte", target="iOS15")
    assert {finding.function for finding in report.findings} == {"forward.1", "forward.2"}


def test_an_int32_product_is_exact():
    a, b = np.random.default_rng(0).integers(-9999, 9999, (2, 8, 8), np.int32)
    np.testing.assert_array_equal(predict(FILES / "int32_mm.pte", a=a, b=b), [a @ b])
