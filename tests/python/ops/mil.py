"""Runs small programs that are written with coremltools' MIL builder.

    from ops.mil import mb, run

    result = run(lambda x, y: mb.add(x=x, y=y), x=first, y=second)

Converting costs far more than running, so a test of many cases returns them from one program.
"""

import gc
import os
import tempfile
from pathlib import Path

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb  # noqa: N813
from coremltools.converters.mil.mil import Function, Program, types

import russet

# Each conversion collects garbage, which is slow while all that was imported has to be searched.
gc.freeze()

# scripts/test_long runs these tests on a GPU too.
DEVICE = os.environ.get("RUSSET_TEST_DEVICE", "cpu")


def save(build, inputs, path, target):
    """Saves the ops of `build` as they are, unoptimized, and returns the names of the outputs."""
    placeholders = {
        name: mb.placeholder(array.shape, types.numpy_type_to_builtin_type(array.dtype))
        for name, array in inputs.items()
    }
    with Function(placeholders, opset_version=ct.target[target]) as function:
        results = build(**function.inputs)
        several = isinstance(results, (list, tuple))
        outputs = [
            mb.identity(x=result, name=f"result_{index}")
            for index, result in enumerate(results if several else [results])
        ]
        function.set_outputs(outputs)
    names = [output.name for output in outputs]
    program = Program()
    program.add_function("main", function)
    ct.convert(
        program,
        minimum_deployment_target=ct.target[target],
        compute_precision=ct.precision.FLOAT32,
        pass_pipeline=ct.PassPipeline.EMPTY,
        skip_model_load=True,
    ).save(str(path))
    return names if several else names[0]


def run(build, *, target="iOS18", precision="typed", threads=1, **inputs):
    """The result of `build`, or the list of its results, on inputs of fp16, fp32 or int32.

    As from `predict`, fp16 and booleans come back as fp32, and a scalar has the shape (1,). The
    program also runs from its MIL text, which must give the same results.
    """
    arrays = {name: np.asarray(value) for name, value in inputs.items()}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "program.mlpackage"
        names = save(build, arrays, path, target)
        text = path / "Data/com.apple.CoreML/model.mil"
        text.write_text(russet.inspect_mil(path))
        outputs, again = (
            russet.Model(source, threads=threads, precision=precision, device=DEVICE).predict(
                arrays
            )
            for source in (path, text)
        )
    np.testing.assert_equal(again, outputs, err_msg="the model's MIL text gives other results")
    return [outputs[name] for name in names] if isinstance(names, list) else outputs[names]


def check(cases, *, rtol=0.0, atol=0.0, **arguments):
    """Checks each (MIL value, expected array) that `cases` yields when it is given the inputs."""
    expectations = []

    def build(**inputs):
        values = []
        for value, expected in cases(**inputs):
            values.append(value)
            expectations.append((f"case {len(values)}: {value.op}", np.atleast_1d(expected)))
        assert values
        return values

    results = run(build, **arguments)
    for result, (label, expected) in zip(results, expectations, strict=True):
        assert result.shape == expected.shape, label
        np.testing.assert_allclose(result, expected, rtol=rtol, atol=atol, err_msg=label)


def random(*shape, dtype=np.float32, seed=0):
    """Normally distributed floats, or integers from -100 to 100."""
    generator = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.integer):
        return generator.integers(-100, 101, shape).astype(dtype)
    return generator.standard_normal(shape).astype(dtype)
