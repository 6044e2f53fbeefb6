"""The layers and forms of weights that coremltools' own tests leave out, or need TensorFlow for."""

import numpy as np
import pytest
from coremltools.models.neural_network import quantization_utils
from neural_network.networks import check, nested, network, random, save
from scipy.special import expit

import russet

STEPS, BATCH, INPUTS, HIDDEN = 4, 2, 3, 5


def dense_network(weights):
    builder = network({"x": (2, 16)})
    builder.add_inner_product("y", weights, None, 16, 8, False, "x", "y")
    return builder, builder.nn_spec.layers[0].innerProduct.weights


@pytest.mark.parametrize("bits", range(1, 9))
@pytest.mark.parametrize("form", ["quantized", "palettized"])
def test_quantized_weights_stay_compressed(bits, form, tmp_path):
    x, codes = random(2, 16), np.random.default_rng(bits).integers(0, 2**bits, (8, 16), np.uint8)
    builder, stored = dense_network(np.zeros((8, 16)))
    stored.Clear()
    stored.rawValue = np.packbits(np.unpackbits(codes.reshape(-1, 1), axis=1)[:, -bits:]).tobytes()
    stored.quantization.numberOfBits = bits
    if form == "quantized":
        scales, biases = random(8, 1) / 2**bits, random(8, 1, seed=1)
        scales[3] = 0
        stored.quantization.linearQuantization.scale.extend(scales.ravel())
        stored.quantization.linearQuantization.bias.extend(biases.ravel())
        weights = codes * scales + biases
    else:
        stored.quantization.lookupTableQuantization.floatValue.extend(table := random(2**bits))
        weights = table[codes]
    check(builder.spec, ({"x": x}, {"y": x @ weights.T}))
    groups = russet.inspect(save(builder.spec, tmp_path))["weights"]
    assert (form, "uint8") in {(group["compression"], group["dtype"]) for group in groups}


def test_half_weights_are_widened():
    x, weights = random(2, 16), random(8, 16).astype(np.float16)
    builder, stored = dense_network(weights)
    stored.Clear()
    stored.float16Value = weights.tobytes()
    check(builder.spec, ({"x": x}, {"y": x @ weights.T}))


def test_a_quantized_embedding_has_scales_along_its_vectors():
    table, bias = random(6, 10), random(6)
    builder = network({"x": (3, 1)})
    builder.add_embedding_nd("y", "x", "y", 10, 6, table, bias)
    stored = builder.nn_spec.layers[0].embeddingND.weights
    quantization_utils._quantize_wp_field(stored, 8, "_linear_quantization", table.shape)
    decoded = type(stored)()
    decoded.CopyFrom(stored)
    quantization_utils._dequantize_wp(decoded, table.shape)
    vectors = np.reshape(decoded.floatValue, table.shape).T + bias
    check(builder.spec, ({"x": np.array([[9], [0], [4]])}, {"y": vectors[[9, 0, 4]]}))


def test_layers_whose_settings_are_inputs():
    x = random(3, 6)
    shapes = {"x": x.shape, "k": (1,), "axis": (1,), "sizes": (4,)}
    builder = network(shapes, ["top", "indices", "sums", "padded"])
    builder.add_topk("top", ["x", "k"], ["top", "indices"], axis=1)
    builder.add_cumsum("sums", ["x", "axis"], "sums")
    builder.add_constant_pad("pad", ["x", "sizes"], "padded", 7, pad_to_given_output_size_mode=True)

    def case(k, axis):
        order = np.argsort(-x)[:, :k]
        return {"x": x, "k": [k], "axis": [axis], "sizes": [5, 0, 0, 6 + k]}, {
            "top": np.take_along_axis(x, order, 1),
            "indices": order,
            "sums": np.cumsum(x, axis),
            "padded": np.pad(x, [(2, 0), (0, k)], constant_values=7),
        }

    check(builder.spec, case(2, -1), case(5, 0))


def test_layers_of_the_rank_5_era():
    x, other = random(4, 3, 5), random(4, 2, 2, seed=1)
    names = ["cropped", "cosine", "mean", "normalized", "reshaped", "repeated"]
    builder = network(
        {"x": x.shape, "other": other.shape, "v": (4,), "w": (4,)}, names, exact=False
    )
    builder.add_crop("cropped", 0, 0, 0, 0, [1, 2], ["x", "other"], "cropped")
    builder.add_elementwise("cosine", ["v", "w"], "cosine", "COS")
    builder.add_elementwise("mean", ["x", "v", "w"], "mean", "AVE")
    builder.add_mvn("normalized", "x", "normalized", epsilon=1e-9)
    builder.add_reshape("reshaped", "x", "reshaped", (2, 6, 5), mode=1)
    builder.add_sequence_repeat("repeated", 2, "x", "repeated")
    v, w = random(4, seed=2), random(4, seed=3)
    expected = {
        "cropped": x[:, 1:3, 2:4],
        "cosine": np.reshape(v @ w / np.linalg.norm(v) / np.linalg.norm(w), (1, 1, 1)),
        "mean": (x + (v + w)[:, None, None]) / 3,
        "normalized": (x - x.mean()) / x.std(),
        "reshaped": x.transpose(1, 2, 0).reshape(6, 5, 2).transpose(2, 0, 1),
    }
    expected = {name: array[None, None] for name, array in expected.items()}
    expected["repeated"] = np.stack([x, x])[:, None]
    check(builder.spec, ({"x": x, "other": other, "v": v, "w": w}, expected))


def gates(count, *shape, seed):
    return list(random(count, *shape, seed=seed) / 2)


@pytest.mark.parametrize("option", ["forget_bias", "coupled_input_forget_gate"])
def test_an_lstm_starts_from_zeros_if_its_state_is_left_out(option):
    x, state = random(STEPS, BATCH, INPUTS), (1, BATCH, HIDDEN, 1, 1)
    w, r = gates(4, HIDDEN, INPUTS, seed=1), gates(4, HIDDEN, HIDDEN, seed=2)
    b, p = gates(4, HIDDEN, seed=3), gates(3, HIDDEN, seed=4)
    builder = network({"x": (*x.shape, 1, 1), "h": state, "c": state}, ["y", "h_out", "c_out"])
    builder.add_unilstm(
        *("lstm", r, w, b, HIDDEN, INPUTS, ["x", "h", "c"], ["y", "h_out", "c_out"]),
        **{"peep": p, "output_all": True, option: True},
    )
    for feature in builder.spec.description.input[1:]:
        feature.type.isOptional = True

    def expected(h, c):
        ys = []
        for step in x:
            i, f, o, z = (step @ w[k].T + h @ r[k].T + b[k] for k in range(4))
            i = expit(i + p[0] * c)
            f = expit(f + p[1] * c + 1) if option == "forget_bias" else 1 - i
            c = f * c + i * np.tanh(z)
            ys.append(h := expit(o + p[2] * c) * np.tanh(c))
        return {"y": np.array(ys)[..., None, None], "c_out": c.reshape(state)}

    h, c = gates(2, BATCH, HIDDEN, seed=5)
    inputs = {"x": x[..., None, None]}
    check(
        builder.spec,
        (inputs, expected(0 * h, 0 * c)),
        (inputs | {"h": h.reshape(state), "c": c.reshape(state)}, expected(h, c)),
    )


def test_a_branch_keeps_what_its_side_does_not_write():
    builder = network({"x": (3,), "p": (1,)})
    builder.add_copy("start", "x", "y")
    side = nested(builder.add_branch("branch", "p").branch.ifBranch)
    side.add_concat_nd("twice", ["y", "y"], "twice", 0)
    side.add_copy("keep", "twice", "y")
    x = random(3)
    check(builder.spec, ({"x": x, "p": [0]}, {"y": x}), ({"x": x, "p": [-2]}, {"y": np.tile(x, 2)}))


def test_a_loop_breaks_continues_and_grows_its_blobs():
    builder = network({"limit": (1,)}, ["y", "last"])
    builder.add_load_constant_nd("i", "i", np.zeros(1), (1,))
    builder.add_copy("start", "i", "y")
    body = nested(builder.add_loop("loop", input_name="limit").loop.bodyNetwork)
    body.add_elementwise("last", ["i"], "last", "ADD", alpha=1)
    body.add_copy("count", "last", "i")
    for number, jump in [(2, "add_loop_continue"), (5, "add_loop_break")]:
        body.add_equal(f"is{number}", ["i"], f"is{number}", alpha=number)
        getattr(nested(body.add_branch(f"if{number}", f"is{number}").branch.ifBranch), jump)("jump")
    body.add_concat_nd("longer", ["y", "i"], "longer", 0)
    body.add_copy("keep", "longer", "y")
    check(
        builder.spec,
        ({"limit": [3]}, {"y": [0, 1, 3], "last": [3]}),
        ({"limit": [9]}, {"y": [0, 1, 3, 4], "last": [5]}),
        ({"limit": [0]}, {"y": [0]}),
    )
