"""States are written in place, and one plan serves a cache of any length. NumPy is the model."""

import coremltools as ct
import numpy as np
import pytest
from coremltools.converters.mil.mil import get_new_symbol, types
from ops.mil import mb, random

import russet

HALF, INT = types.fp16, types.int32


def convert(build, *specs):
    return ct.convert(
        mb.program(input_specs=list(specs), opset_version=ct.target.iOS18)(build),
        minimum_deployment_target=ct.target.iOS18,
        compute_precision=ct.precision.FLOAT32,
        pass_pipeline=ct.PassPipeline.EMPTY,
        skip_model_load=True,
    )


def halves(*shape, seed=0):
    return random(*shape, dtype=np.float16, seed=seed)


def write_row(cache, row, position):
    begin = mb.concat(values=[position, [0]], axis=0)
    end = mb.concat(values=[mb.add(x=position, y=1), [row.shape[1]]], axis=0)
    updated = mb.slice_update(x=mb.read_state(input=cache), update=row, begin=begin, end=end)
    return mb.coreml_update_state(state=cache, value=updated)


ROW_INPUTS = (mb.TensorSpec((1, 3), HALF), mb.TensorSpec((1,), INT))


def row_specs():
    return (*ROW_INPUTS, mb.StateTensorSpec((4, 3), HALF))


@pytest.mark.parametrize("precision", ["typed", "strict", "fp32"])
def test_a_value_read_before_a_write_keeps_the_old_contents(precision):
    def step(row, position, cache):
        old = mb.read_state(input=cache)
        old_column = mb.transpose(x=old, perm=[1, 0])
        first = write_row(cache, row, position)
        write_row(cache, mb.add(x=row, y=row), position)
        values = {"old": old, "turned": old_column, "first": first}
        values["last"] = mb.read_state(input=cache)
        return [mb.identity(x=value, name=name) for name, value in values.items()]

    model = russet.Model(convert(step, *row_specs()), precision=precision)
    state, cache = model.make_state(), np.zeros((4, 3), np.float32)
    for seed, position in enumerate([2, 0, 2, 3, 1]):
        row, old, first = halves(1, 3, seed=seed), cache.copy(), cache.copy()
        first[position], cache[position] = row, 2 * row
        outputs = model.predict({"row": row, "position": [position]}, state)
        np.testing.assert_equal(
            outputs, {"old": old, "turned": old.T, "first": first, "last": cache}
        )
        np.testing.assert_array_equal(state.read("cache"), cache)


def test_a_scatter_writes_a_state():
    def step(row, position, cache):
        updated = mb.scatter(
            data=mb.read_state(input=cache), indices=position, updates=row, mode="add"
        )
        return mb.reduce_max(x=mb.coreml_update_state(state=cache, value=updated), name="top")

    model = russet.Model(convert(step, *row_specs()))
    state, cache = model.make_state(), np.zeros((4, 3), np.float16)
    for seed, position in enumerate([1, 1, 3, 0]):
        row = halves(1, 3, seed=seed)
        cache[position] += row[0]
        assert model.predict({"row": row, "position": [position]}, state)["top"] == cache.max()
        np.testing.assert_array_equal(state.read("cache"), cache)


def write_then_pass_on(row, position, cache):
    write_row(cache, row, position)
    return mb.mul(x=position, y=2, name="index")


def look_up(index):
    return mb.gather(x=np.arange(5, dtype=np.float32), indices=index, validate_indices=True)


def failing_program():
    def step(row, position, cache):
        return look_up(write_then_pass_on(row, position, cache))

    return convert(step, *row_specs())


def failing_pipeline():
    second = convert(look_up, mb.TensorSpec((1,), INT))
    return ct.utils.make_pipeline(convert(write_then_pass_on, *row_specs()), second)


@pytest.mark.parametrize("make", [failing_program, failing_pipeline])
def test_a_failed_run_leaves_the_state_as_it_was(make):
    model = russet.Model(make())
    assert [state.name for state in model.interface.states] == ["cache"]
    state, before = model.make_state(), halves(4, 3)
    state.write("cache", before)
    with pytest.raises(russet.Error, match="gather"):
        model.predict({"row": np.ones((1, 3)), "position": [3]}, state)
    np.testing.assert_array_equal(state.read("cache"), before)
    model.predict({"row": np.ones((1, 3)), "position": [2]}, state)
    before[2] = 1
    np.testing.assert_array_equal(state.read("cache"), before)


def test_a_copy_of_a_state_goes_its_own_way():
    model = russet.Model(convert(write_then_pass_on, *row_specs()))
    state = model.make_state()
    model.predict({"row": [[1, 2, 3]], "position": [0]}, state)
    branch = state.copy()
    model.predict({"row": [[4, 5, 6]], "position": [1]}, branch)
    assert state.read("cache")[:2].tolist() == [[1, 2, 3], [0, 0, 0]]
    assert branch.read("cache")[:2].tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(("precision", "held"), [("typed", 1.0), ("fp32", np.float32(1.0001))])
def test_a_state_holds_its_declared_type_unless_nothing_is_rounded(precision, held):
    model = russet.Model(convert(write_then_pass_on, *row_specs()), precision=precision)
    state = model.make_state()
    state.write("cache", np.full((4, 3), 1.0001))
    assert (state.read("cache") == held).all()


HEADS, SHARED_HEADS, DEPTH, CONTEXT = 4, 2, 16, 40


def fused(query, key, value, mask):
    return mb.scaled_dot_product_attention(query=query, key=key, value=value, attn_mask=mask)


def written(query, key, value, mask):
    scores = mb.matmul(x=query, y=mb.transpose(x=key, perm=[0, 1, 3, 2]))
    scores = mb.add(x=mb.mul(x=scores, y=np.float16(DEPTH**-0.5)), y=mask)
    return mb.matmul(x=mb.softmax(x=scores, axis=-1), y=value)


def unfused(query, key, value, mask):
    """The absolute value hides the pattern, so every guess of a length is wrong."""
    scores = mb.mul(x=mb.matmul(x=query, y=key, transpose_y=True), y=np.float16(DEPTH**-0.5))
    return mb.matmul(x=mb.abs(x=mb.softmax(x=mb.add(x=scores, y=mask), axis=-1)), y=value)


def attention_model(attend):
    """The mask's shape says where the new keys go, and their positions are added to them."""

    def step(query, new, mask, cache):
        end = mb.gather(x=mb.shape(x=mask), indices=[3])
        start = mb.sub(x=end, y=mb.gather(x=mb.shape(x=new), indices=[2]))
        positions = mb.range_1d(start=mb.squeeze(x=start), end=mb.squeeze(x=end), step=1)
        positions = mb.cast(x=mb.expand_dims(x=positions, axes=[1]), dtype="fp16")
        new = mb.add(x=new, y=mb.mul(x=positions, y=np.float16(1 / 64)))
        begin = mb.concat(values=[[0, 0], start, [0]], axis=0)
        stop = mb.concat(values=[[1, SHARED_HEADS], end, [DEPTH]], axis=0)
        updated = mb.slice_update(x=mb.read_state(input=cache), update=new, begin=begin, end=stop)
        updated = mb.coreml_update_state(state=cache, value=updated)
        seen = mb.expand_dims(x=mb.slice_by_index(x=updated, begin=[0] * 4, end=stop), axes=[2])
        seen = mb.tile(x=seen, reps=[1, 1, HEADS // SHARED_HEADS, 1, 1])
        seen = mb.reshape(x=seen, shape=[1, HEADS, -1, DEPTH])
        return mb.identity(x=attend(query, seen, seen, mask), name="y")

    count, keys = get_new_symbol(), get_new_symbol()
    specs = [
        mb.TensorSpec((1, HEADS, count, DEPTH), HALF),
        mb.TensorSpec((1, SHARED_HEADS, count, DEPTH), HALF),
        mb.TensorSpec((1, 1, count, keys), HALF),
        mb.StateTensorSpec((1, SHARED_HEADS, CONTEXT, DEPTH), HALF),
    ]
    model = convert(step, *specs)
    for feature in model._spec.description.input:
        for axis in feature.type.multiArrayType.shapeRange.sizeRanges:
            if axis.lowerBound != axis.upperBound:
                axis.lowerBound, axis.upperBound = 1, 2 * CONTEXT
    return model


def attention_inputs(start, count):
    mask = np.triu(np.full((count, start + count), -np.inf), start + 1)
    return {
        "query": halves(1, HEADS, count, DEPTH, seed=start),
        "new": halves(1, SHARED_HEADS, count, DEPTH, seed=start + 100),
        "mask": mask[None, None],
    }


@pytest.mark.parametrize("attend", [fused, written, unfused])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("typed", 6e-3)])
def test_attention_reads_a_growing_cache(attend, precision, tolerance):
    model = russet.Model(attention_model(attend), precision=precision)
    state = model.make_state()
    for counts in ([1] * 20 + [3, 3, 1, 13], [7, 1, 1, 7, 7, 1]):
        state.clear()
        cache = np.zeros((1, SHARED_HEADS, 0, DEPTH))
        for count in counts:
            start = cache.shape[2]
            inputs = attention_inputs(start, count)
            new = inputs["new"] + np.arange(start, start + count)[:, None] / 64
            cache = np.concatenate([cache, new], axis=2)
            seen = cache.repeat(HEADS // SHARED_HEADS, axis=1)
            weights = np.exp(inputs["query"] @ seen.swapaxes(2, 3) / DEPTH**0.5 + inputs["mask"])
            expected = weights / weights.sum(-1, keepdims=True) @ seen
            np.testing.assert_allclose(model.predict(inputs, state)["y"], expected, atol=tolerance)


def test_a_position_past_the_cache_is_an_error_that_names_the_op():
    model = russet.Model(attention_model(fused))
    state = model.make_state()
    for start in (CONTEXT - 2, CONTEXT - 1):
        model.predict(attention_inputs(start, 1), state)
    before = state.read("cache")
    with pytest.raises(russet.Error, match="slice_update"):
        model.predict(attention_inputs(CONTEXT, 1), state)
    np.testing.assert_array_equal(state.read("cache"), before)


def test_a_loop_updates_its_variable_without_touching_its_input():
    def fill(x):
        def body(i, rows):
            after = mb.add(x=i, y=1)
            update = mb.cast(x=after, dtype="fp32")
            return after, mb.slice_update(x=rows, update=update, begin=i, end=after)

        start = np.array([0], np.int32)
        _, rows = mb.while_loop(
            _cond=lambda i, _: mb.less(x=mb.squeeze(x=i), y=3), _body=body, loop_vars=(start, x)
        )
        return mb.add(x=rows, y=x, name="y")

    model = russet.Model(convert(fill, mb.TensorSpec((5,))))
    for _ in range(2):
        assert model.predict({"x": [10, 20, 30, 40, 50]})["y"].tolist() == [11, 22, 33, 80, 100]
