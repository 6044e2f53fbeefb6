import numpy as np
import pytest
from compress.weights import ops_of
from ops.mil import mb, save
from quantize.packages import normal, predict, snr

import russet

CHANNELS = 224
WEIGHT = normal(160, CHANNELS, dtype=np.float32)
MIXING = (
    normal(CHANNELS, CHANNELS, seed=1, dtype=np.float32)
    / np.arange(1, CHANNELS + 1, dtype=np.float32)[:, None]
)


def correlated(seed):
    return normal(100, CHANNELS, seed=seed, dtype=np.float32) @ MIXING


def quantize(source, samples, **options):
    path = source.with_name("int4.mlpackage")
    report = russet.quantize(
        source, samples, path, weights="int4", activations="none", force=True, **options
    )
    return path, report


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_the_codes_are_those_of_the_papers_algorithm(tmp_path, device):
    inputs = [correlated(seed) for seed in range(2, 9)]
    source = tmp_path / "model.mlpackage"
    save(lambda x: mb.linear(x=x, weight=WEIGHT), {"x": inputs[0]}, source, "iOS18")
    path, report = quantize(source, ({"x": x} for x in inputs), device=device)
    assert report.ops[0].weight_format == "int4 per block of 32, GPTQ"
    (op,) = (op for op in ops_of(path) if op.op_type.startswith("constexpr"))
    scales = op.scale.val.repeat(32, axis=1)

    x = np.concatenate(inputs).astype(np.float64)
    moments = x.T @ x
    order = np.argsort(-moments.diagonal())
    damped = moments[order][:, order] + 0.01 * moments.diagonal().mean() * np.eye(CHANNELS)
    upper = np.linalg.cholesky(np.linalg.inv(damped)).T
    left, codes = WEIGHT[:, order].astype(np.float64), np.zeros(WEIGHT.shape)
    for k, column in enumerate(order):
        codes[:, column] = np.clip(np.rint(left[:, k] / scales[:, column]), -8, 7)
        error = (left[:, k] - codes[:, column] * scales[:, column]) / upper[k, k]
        left[:, k:] -= np.outer(error, upper[k, k:])
    # One near tie that rounds the other way changes the rest of its row.
    assert (op.data.val == codes).all(axis=1).mean() > 0.9


LAYERS = {
    "matmul": (lambda x: mb.matmul(x=x, y=WEIGHT.T.copy(), transpose_x=True), (CHANNELS, 100)),
    "conv": (
        lambda x: mb.conv(x=x, weight=normal(8, CHANNELS, 3, 3, dtype=np.float32)),
        (1, CHANNELS, 10, 10),
    ),
}


@pytest.mark.parametrize("kind", LAYERS)
def test_it_beats_nearest_rounding_on_new_samples(tmp_path, kind):
    build, shape = LAYERS[kind]
    held_out, *samples = ({"x": correlated(seed).T.reshape(shape)} for seed in range(2, 9))
    source = tmp_path / "model.mlpackage"
    save(build, held_out, source, "iOS17")
    expected = predict(source, held_out)["result_0"]
    nearest, gptq = (
        snr(
            expected, predict(quantize(source, samples, rounding=rounding)[0], held_out)["result_0"]
        )
        for rounding in ("nearest", "gptq")
    )
    assert gptq > nearest + 6


def test_without_useful_data_it_rounds_to_nearest(one_layer):
    for samples in (None, [{"x": np.zeros((64, 64), np.float16)}]):
        assert quantize(one_layer, samples)[1].ops[0].weight_format == "int4 per block of 32"
    with pytest.raises(russet.Error, match="GPTQ needs sample data"):
        quantize(one_layer, None, rounding="gptq")
