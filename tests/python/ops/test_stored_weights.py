"""Products and lookups read each form of weight as it is stored, and agree with NumPy."""

import subprocess
import sys

import numpy as np
import pytest
from coremltools.converters.mil.mil import types
from ops.mil import check, mb, random, save

INTEGERS = ["int8", "uint8", "int4", "uint4"]
WIDTHS = [1, 2, 3, 4, 6, 8]


def codes(name, *shape):
    builtin = types.string_to_builtin(name)
    bits = builtin.get_bitwidth()
    low = 0 if name.startswith("u") else -(2 ** (bits - 1))
    values = np.random.default_rng(bits).integers(low, low + 2**bits, shape, np.int16)
    return values.astype(types.nptype_from_builtin(builtin))


def spread(blocks, shape):
    """Repeats each block's number over its block."""
    for axis, size in enumerate(shape):
        blocks = np.repeat(blocks, size // blocks.shape[axis], axis)
    return blocks


def integers(name, *shape):
    values = codes(name, *shape)
    return values, values


def scaled(data, blocks, offset_type=None):
    """Like the next, it takes and gives a MIL value together with the array that it stands for."""
    value, array = data
    scale = (random(*blocks, seed=1) / np.abs(array.astype(np.float32)).max()).astype(np.float16)
    offset = codes(offset_type, *blocks) if offset_type else None
    shift = spread(offset, array.shape) if offset_type else 0
    return (
        mb.constexpr_blockwise_shift_scale(data=value, scale=scale, offset=offset),
        (array.astype(np.float16) - shift) * spread(scale, array.shape),
    )


def palettized(bits, shape, groups, tables=None):
    indices = codes(f"uint{bits}", *shape)
    value, array = tables or [random(*groups, 2**bits, 1, dtype=np.float16)] * 2
    group = spread(np.arange(np.prod(groups)).reshape(groups), shape)
    return (
        mb.constexpr_lut_to_dense(indices=indices, lut=value),
        array.reshape(-1, 2**bits)[group, indices],
    )


def forms(shape, out_axis=0):
    """Every form of an fp16 weight whose first two axes are its channels."""

    def blocks(outputs, inputs):
        return [*([inputs, outputs] if out_axis else [outputs, inputs]), *[1] * (len(shape) - 2)]

    outputs, inputs = shape[out_axis], shape[1 - out_axis]
    whole, channels, groups = blocks(1, 1), blocks(outputs, 1), blocks(outputs // 2, 1)
    of_32 = blocks(outputs, inputs // 32)

    def int8_tables(bits, scales):
        return scaled(integers("int8", *groups, 2**bits, 1), [*scales, 1, 1])

    plain = random(*shape, dtype=np.float16)
    yield mb.const(val=plain), plain
    for name in INTEGERS:
        yield scaled(integers(name, *shape), of_32 if "4" in name else channels)
        yield scaled(integers(name, *shape), of_32, name)
    for bits in WIDTHS:
        yield palettized(bits, shape, groups)
    yield palettized(4, shape, whole)
    yield scaled(palettized(4, shape, groups), channels)
    yield palettized(4, shape, blocks(1, 2))
    yield scaled(palettized(6, shape, groups), channels)
    yield palettized(4, shape, groups, int8_tables(4, whole))
    yield scaled(palettized(3, shape, groups, int8_tables(3, groups)), channels)
    yield scaled(palettized(4, shape, whole, integers("int8", *whole, 16, 1)), of_32)


def uses(x, rows, outputs):
    """Each way to use each form, with what computes its result from `x` and `rows`."""
    inputs = x.shape[1]
    x_t = mb.transpose(x=x, perm=[1, 0])
    pixels = mb.reshape(x=x_t, shape=[1, inputs, 1, -1])
    for weight, w in forms((outputs, inputs)):
        yield mb.linear(x=x, weight=weight), lambda x, _, w=w: x @ w.T
        yield mb.matmul(x=weight, y=x_t), lambda x, _, w=w: w @ x.T
        yield mb.gather(x=weight, indices=rows), lambda _, rows, w=w: w[rows]
    for weight, w in forms((inputs, outputs), out_axis=1):
        yield mb.matmul(x=x, y=weight), lambda x, _, w=w: x @ w
    for weight, w in forms((outputs, inputs, 1, 1)):
        yield (
            mb.conv(x=pixels, weight=weight),
            lambda x, _, w=w: (w[..., 0, 0] @ x.T)[None, :, None],
        )
    weight, w = scaled(integers("int4", outputs, inputs), (outputs, inputs // 32))
    yield mb.matmul(x=x, y=mb.transpose(x=weight, perm=[1, 0])), lambda x, _: x @ w.T
    yield (
        mb.matmul(x=x, y=mb.expand_dims(x=weight, axes=[0]), transpose_y=True),
        lambda x, _: (x @ w.T)[None],
    )


@pytest.mark.parametrize(("count", "depth"), [(1, 160), (2, 192), (7, 160)])
def test_each_form_gives_numpys_result(count, depth):
    given = {"x": random(count, depth, dtype=np.float16, seed=2) / 8, "rows": np.int32([69, 0, 3])}

    def cases(x, rows):
        for value, expect in uses(x, rows, outputs=70):
            yield value, expect(given["x"].astype(np.float64), given["rows"])

    check(cases, rtol=1e-3, atol=2e-3, **given)


def test_a_weight_on_the_left_takes_columns_and_stacks():
    weight, vector, stack = (
        random(*s, dtype=np.float16) for s in [(2, 5, 9), (9, 1), (3, 1, 4, 9)]
    )
    exact = weight.astype(np.float64)

    def cases(v, s):
        yield mb.matmul(x=weight, y=v), exact @ vector
        yield mb.matmul(x=weight, y=s, transpose_y=True), exact @ stack.swapaxes(2, 3)
        flipped = weight[0].T.copy()
        yield (
            mb.matmul(x=flipped, y=s, transpose_x=True, transpose_y=True),
            exact[0] @ stack.swapaxes(2, 3),
        )

    check(cases, rtol=1e-3, atol=1e-3, v=vector, s=stack)


GROWTH = """
import re, sys, numpy as np, russet
def private():
    return 1024 * int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = private()
with russet.Model(sys.argv[1], threads=1, cache=False) as model:
    model.predict({"x": np.ones((int(sys.argv[2]), 512), np.float16), "rows": np.int32([1])})
    print(private() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("count", [1, 4])
def test_no_weight_is_copied(tmp_path, count):
    """Copies of the 100 products' weights would take 100 MiB in fp16, and twice that in fp32."""

    def build(x, rows):
        return [mb.reduce_max(x=value) for value, _ in uses(x, rows, outputs=1024)]

    path = tmp_path / "forms.mlpackage"
    save(build, {"x": np.ones((count, 512), np.float16), "rows": np.int32([1])}, path, "iOS18")
    growth = int(subprocess.check_output([sys.executable, "-c", GROWTH, path, str(count)]))
    assert growth < 4 * 2**20
