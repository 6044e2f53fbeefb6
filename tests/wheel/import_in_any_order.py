"""Imports four libraries in each order, and has them agree. scripts/test_wheel runs this."""

import importlib
import itertools
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

LIBRARIES = ("russet", "torch", "onnxruntime", "coremltools")


def use(order):
    modules = {name: importlib.import_module(name) for name in (*order, "numpy", "onnx.parser")}
    russet, torch, onnxruntime, ct, np = (modules[name] for name in (*LIBRARIES, "numpy"))
    x = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    graph = modules["onnx.parser"].parse_model(
        '<ir_version: 9, opset_import: ["": 17]> g (float[64,64] x) => (y) { y = MatMul(x, x) }'
    )
    mb = ct.converters.mil.Builder
    program = mb.program([mb.TensorSpec(x.shape)])(lambda x: mb.matmul(x=x, y=x, name="y"))
    converted = ct.convert(
        program, compute_precision=ct.precision.FLOAT32, pass_pipeline=ct.PassPipeline.EMPTY
    )
    with russet.Model(converted) as model:
        found = model.predict({"x": x})["y"]
    for expected in (
        (torch.from_numpy(x) @ torch.from_numpy(x)).numpy(),
        onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"x": x})[0],
    ):
        np.testing.assert_allclose(found, expected, atol=1e-4)
    # An exception must find its way through a process with several C++ libraries.
    with tempfile.TemporaryDirectory() as empty:
        np.testing.assert_raises(russet.Error, russet.Model, empty)


def use_apart(order):
    command = [sys.executable, __file__, *order]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{order}\n{done.stderr}"


if len(sys.argv) > 1:
    use(sys.argv[1:])
else:
    with ThreadPoolExecutor(2) as pool:
        print(len(list(pool.map(use_apart, itertools.permutations(LIBRARIES)))), "orders work")
