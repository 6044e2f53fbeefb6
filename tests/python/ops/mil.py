"""Runs small programs that are written with coremltools' MIL builder.

    from ops.mil import mb, run

    result = run(lambda x, y: mb.add(x=x, y=y), x=first, y=second)

Converting costs far more than running, so a test of many cases returns them from one program.
"""

import gc
import os
import shlex
import subprocess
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
# scripts/test_portable names a command here, such as one for Arm, whose results are then checked.
COMMAND = shlex.split(os.environ.get("RUSSET_TEST_COMMAND", ""))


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


def run_command(path, arrays, *options):
    sample, results = path.with_name("sample.npz"), path.with_name("results.npz")
    np.savez(sample, **{name: np.atleast_1d(array)[None] for name, array in arrays.items()})
    run = ["run", path, "--data", sample, "--output", results, "--quiet", *options]
    subprocess.run([*COMMAND, *run], check=True)
    with np.load(results) as outputs:
        return dict(outputs)


def without_nans(build, arrays):
    """The command refuses NaN in a sample, so a number stands in until the program starts."""
    stand_in = -12344  # fp16 holds this exactly.
    marked = {name: x for name, x in arrays.items() if np.isnan(x).any()}

    def restore_and_build(**inputs):
        for name, x in marked.items():
            is_nan = mb.equal(x=inputs[name], y=x.dtype.type(stand_in))
            inputs[name] = mb.select(cond=is_nan, a=x.dtype.type("nan"), b=inputs[name])
        return build(**inputs)

    replaced = {name: np.where(np.isnan(x), stand_in, x) for name, x in marked.items()}
    return restore_and_build, arrays | replaced


def run(build, *, target="iOS18", precision="typed", threads=1, **inputs):
    """The result of `build`, or the list of its results, on inputs of fp16, fp32 or int32.

    As from `predict`, fp16 and booleans come back as fp32, and a scalar has the shape (1,). The
    program also runs from its MIL text, which must give the same results.
    """
    arrays = {name: np.asarray(value) for name, value in inputs.items()}
    if COMMAND:
        build, arrays = without_nans(build, arrays)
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
        if COMMAND:
            outputs = run_command(path, arrays, f"--precision={precision}", f"--threads={threads}")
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
