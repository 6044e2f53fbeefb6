"""Sequences, batches and other ranks. Expected values follow NeuralNetwork.proto, in NumPy."""

import numpy as np
import pytest
from classic.specs import load
from coremltools.models.neural_network import flexible_shape_utils
from neural_network.networks import add_convolution, check, convolve, network, random, save, upgrade
from scipy.special import expit, softmax

import russet

INPUTS, HIDDEN = 12, 4
ACTIVATIONS = {
    "TANH": np.tanh,
    "SIGMOID": expit,
    "RELU": lambda x: np.maximum(x, 0),
    "LINEAR": lambda x: x,
    "SCALED_TANH": lambda x: 1.7 * np.tanh(0.6 * x),
}


def gate(name, sums):
    return ACTIVATIONS[name](np.clip(sums, -50, 50))


def matrices(count, seed=0):
    return (
        [random(HIDDEN, HIDDEN, seed=seed + i) / 4 for i in range(count)],
        [random(HIDDEN, INPUTS, seed=seed + 9 + i) / 4 for i in range(count)],
        [random(HIDDEN, seed=seed + 19 + i) for i in range(count)],
    )


def scale_tanh(*activations):
    for activation in activations:
        if activation.HasField("scaledTanh"):
            activation.scaledTanh.alpha, activation.scaledTanh.beta = 1.7, 0.6


def lstm(x, weights, candidate):
    h = c = np.zeros((x.shape[1], HIDDEN))
    for step in x:
        i, f, o, z = (h @ r.T + step @ w.T + b for r, w, b in zip(*weights, strict=True))
        c = expit(f) * c + expit(i) * gate(candidate, z)
        h = expit(o) * np.tanh(c)
        yield h


@pytest.mark.parametrize("candidate", ["TANH", "SCALED_TANH", "RELU"])
@pytest.mark.parametrize("shape", [(40, 1, INPUTS), (5, 3, INPUTS), (5, 3, INPUTS, 1, 1)])
def test_a_sequence_goes_through_an_lstm(candidate, shape):
    net = network({"x": (INPUTS,)}, {"y": (HIDDEN,)}, exact=False)
    net.add_unilstm(
        "lstm", *matrices(4), HIDDEN, INPUTS, ["x"], ["y"],
        cell_state_update_activation=candidate, output_all=True,
    )  # fmt: skip
    scale_tanh(*net.spec.neuralNetwork.layers[0].uniDirectionalLSTM.activations)
    x = random(*shape)
    expected = np.stack(list(lstm(x.reshape(shape[:3]), matrices(4), candidate)))
    model = load(net.spec)
    np.testing.assert_allclose(model.predict({"x": x})["y"], expected[..., None, None], atol=1e-5)
    np.testing.assert_allclose(
        model.predict({"x": x[0, 0].ravel()})["y"], expected[0, 0], atol=1e-5
    )


def test_each_direction_has_its_own_activations():
    net = network({"x": (5, 2, INPUTS, 1, 1)})
    net.add_bidirlstm(
        "lstm", *matrices(4), *matrices(4, 40), HIDDEN, INPUTS, ["x"], ["y"], output_all=True
    )
    backward = net.spec.neuralNetwork.layers[0].biDirectionalLSTM.activationsBackwardLSTM
    backward[1].ReLU.SetInParent()
    x = random(5, 2, INPUTS)
    sides = [list(lstm(x, matrices(4), "TANH")), list(lstm(x[::-1], matrices(4, 40), "RELU"))[::-1]]
    check(
        net.spec, ({"x": x[..., None, None]}, {"y": np.concatenate(sides, axis=2)[..., None, None]})
    )


@pytest.mark.parametrize("activation", ["RELU", "LINEAR", "SCALED_TANH"])
@pytest.mark.parametrize("cell", ["plain", "gru"])
def test_sums_are_clipped_before_their_activation(cell, activation):
    net = network({"x": (6, 2, INPUTS, 1, 1)})
    states, inputs, biases = weights = matrices(3)
    common = {
        "input_names": ["x"],
        "output_names": ["y"],
        "activation": activation,
        "reverse_input": True,
    }
    if cell == "plain":
        net.add_simple_rnn("rnn", states[2], inputs[2], biases[2], HIDDEN, INPUTS, **common)
        scale_tanh(net.spec.neuralNetwork.layers[0].simpleRecurrent.activation)
    else:
        net.add_gru("gru", *weights, HIDDEN, INPUTS, inner_activation="SIGMOID", **common)
        scale_tanh(*net.spec.neuralNetwork.layers[0].gru.activations)
    x = random(6, 2, INPUTS) * 100
    h = np.zeros((2, HIDDEN))
    for step in x[::-1]:
        update, reset = (expit(h @ states[i].T + step @ inputs[i].T + biases[i]) for i in (0, 1))
        if cell == "plain":
            update, reset = 0, 1
        h = update * h + (1 - update) * gate(
            activation, h * reset @ states[2].T + step @ inputs[2].T + biases[2]
        )
    check(net.spec, ({"x": x[..., None, None]}, {"y": h[None, ..., None, None]}))


@pytest.mark.parametrize("leading", [(4,), (3, 1), (3, 2)])
def test_a_sequence_or_a_batch_goes_through_a_convolution(leading):
    net = network({"x": (2, 5, 5)}, {"y": (3, 3, 3)}, exact=False)
    add_convolution(net, random(3, 3, 2, 3), "x", "y")
    x = random(*leading, 2, 5, 5)
    expected = convolve(x, random(3, 3, 2, 3)).reshape(-1, leading[-1], 3, 3, 3)
    model = load(net.spec)
    np.testing.assert_allclose(model.predict({"x": x})["y"], expected, atol=1e-4)
    with pytest.raises(russet.Error, match="the input 'x' has the shape"):
        model.predict({"x": x[..., :4]})


def test_a_batch_goes_through_a_classifier():
    net = network({"x": (5,)}, {"scores": (3,)}, exact=False, mode="classifier")
    net.add_inner_product("dense", random(3, 5), None, 5, 3, False, "x", "logits")
    net.add_softmax("softmax", "logits", "scores")
    net.set_class_labels(list("abc"), "label")
    x = random(7, 5, seed=1)
    expected = softmax(x @ random(3, 5).T, axis=1)
    outputs = load(net.spec).predict({"x": x})
    assert outputs["label"] == ["abc"[best] for best in expected.argmax(axis=1)]
    np.testing.assert_allclose(outputs["scores"], expected, atol=1e-6)


def test_enumerated_shapes_may_differ_in_rank(tmp_path):
    net = network({"x": (2, 3)})
    net.add_reduce_sum("sum", "x", "y", axes=[0])
    flexible_shape_utils.add_multiarray_ndshape_enumeration(net.spec, "x", [(4,), (2, 3, 4)])
    model = load(net.spec)
    for x in map(np.ones, [(2, 3), (4,), (2, 3, 4)]):
        np.testing.assert_array_equal(
            model.predict({"x": x})["y"], x.sum(axis=0, keepdims=True), strict=False
        )
    with pytest.raises(russet.Error, match="has the shape"):
        model.predict({"x": np.ones(5)})
    with pytest.raises(russet.Error, match="cannot take 'x' in several ranks"):
        upgrade(save(net.spec, tmp_path))


def test_a_regressor_gives_a_double(tmp_path):
    net = network({"x": (2,)}, {"y": (1,)}, exact=False, mode="regressor")
    net.add_inner_product("dense", np.float32([[2, 3]]), None, 2, 1, False, "x", "y")
    net.spec.description.predictedFeatureName = "y"
    net.spec.description.output[0].type.doubleType.SetInParent()
    path = save(net.spec, tmp_path)
    result = russet.Model(path).predict({"x": [1, 1]})["y"]
    assert (type(result), result) == (float, 5)
    assert (
        russet.compare(path, upgrade(path), [{"x": [1, 1]}, {"x": [1, 2]}])["outputs"][0][
            "max_error"
        ]
        == 0
    )


def test_the_last_pixel_is_dropped_on_both_axes_if_either_is_padded():
    net = network({"x": (1, 1, 6, 6)})
    net.add_pooling(
        "pool", 2, 2, 3, 3, "MAX", "INCLUDE_LAST_PIXEL", "x", "y", padding_left=1, padding_right=1
    )
    x = np.arange(36).reshape(1, 1, 6, 6)
    check(net.spec, ({"x": x}, {"y": x[..., [1, 4], :][..., [0, 3, 5]]}))


@pytest.mark.parametrize(
    ("padding", "dilation", "size", "used_dilation", "start"),
    [
        (1, 1, 7, 1, 0),  # The shape overrides the padding,
        (0, 1, 5, 1, 1),
        (0, 2, 7, 1, 0),  # and the dilation,
        (1, 2, 7, 2, 1),  # unless they give it, as the converter writes them.
    ],
)
def test_a_deconvolution_follows_its_output_shape(padding, dilation, size, used_dilation, start):
    weights, x = random(3, 3, 1, 1), random(1, 1, 3, 3, seed=1)
    net = network({"x": x.shape})
    net.add_convolution(
        "up", 1, 1, 3, 3, 2, 2, "valid", 1, weights, None, False, True, [size, size],
        "x", "y", [dilation] * 2, *[padding] * 4,
    )  # fmt: skip
    full = np.zeros((9, 9))
    for i, j in np.ndindex(3, 3):
        full[i * used_dilation :: 2, j * used_dilation :: 2][:3, :3] += (
            x[0, 0] * weights[i, j, 0, 0]
        )
    check(net.spec, ({"x": x}, {"y": full[None, None, start : start + size, start : start + size]}))
