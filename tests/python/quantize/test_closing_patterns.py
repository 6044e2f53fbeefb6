"""The automatic method closes every layer's pattern, and pays for accuracy only where it must."""

import numpy as np
import pytest
from ops.mil import mb
from quantize.packages import conv, linear, normal, quantize, quantize_package

pytestmark = pytest.mark.filterwarnings("ignore::russet.ResultWarning")

ROWS = [{"x": normal(64, 64, seed=seed)} for seed in range(10, 26)]
IMAGES = [{"x": normal(1, 8, 16, 16, seed=seed)} for seed in range(10, 26)]
UNSEEN = {"x": normal(64, 64, seed=99)}


def test_a_zero_point_is_used_only_for_a_lopsided_range(tmp_path):
    result = quantize(tmp_path, lambda x: linear(mb.silu(x=linear(x))), ROWS)
    has_zero_point = [op.zero_point is not None for op in result.ops("quantize")]
    assert has_zero_point == [False, False, True]
    assert (result.report.zero_points, result.report.added_muls) == (1, 0)
    assert result.report.int8_share == 1


def test_loud_channels_of_a_result_are_evened_out_and_restored(tmp_path):
    loud = np.where(np.arange(64) % 16 == 0, 60, 1).astype(np.float16)

    def build(x):
        y = mb.linear(x=x, weight=normal(64, 64, scale=1 / 8) * loud[:, None], name="first")
        return linear(mb.real_div(x=y, y=loud))

    result = quantize(tmp_path, build, ROWS)
    assert "linear quantize dequantize mul real_div" in result.flow()
    assert result.report.added_muls == len(result.ops("mul")) == 1
    evened = result.snr(UNSEEN)
    assert evened > quantize_package(result.source, ROWS, equalize=False).snr(UNSEEN) + 10


@pytest.mark.parametrize(
    "activation",
    [
        lambda x: mb.silu(x=x),
        lambda x: mb.gelu(x=x),
        lambda x: mb.mul(
            x=x, y=mb.sigmoid_hard(x=x, alpha=np.float16(1 / 6), beta=np.float16(0.5))
        ),
    ],
)
def test_no_codes_are_spent_where_the_activation_is_flat(tmp_path, activation):
    bias = np.where(np.arange(64) < 8, -200, 0).astype(np.float16)

    def build(x):
        return linear(activation(mb.linear(x=x, weight=normal(64, 64, scale=1 / 8), bias=bias)))

    result = quantize(tmp_path, build, ROWS, equalize=False)
    assert result.ops("quantize")[1].scale.val < 20 / 255
    assert result.snr(UNSEEN) > 28


def test_a_cheap_layer_that_does_most_harm_is_left_in_float(tmp_path):
    def build(x):
        for seed in range(3):
            x = mb.relu(x=conv(x, 32, seed))
        # The offset takes nearly all the codes of the cheap layer's input.
        lifted = mb.add(x=x, y=np.float16(60))
        cheap = mb.conv(
            x=lifted, weight=np.ones((32, 1, 1, 1), np.float16), groups=32, name="cheap"
        )
        return conv(mb.sub(x=cheap, y=np.float16(60)), 32)

    result = quantize(tmp_path, build, IMAGES)
    assert [op.name for op in result.report.ops if "loses" in op.skipped_because] == ["cheap"]
    assert result.report.int8_share > 0.99
    unseen = {"x": normal(1, 8, 16, 16, seed=99)}
    spared = result.snr(unseen)
    assert spared > quantize_package(result.source, IMAGES, method="mse").snr(unseen) + 8


def test_a_result_with_one_huge_token_is_left_open(tmp_path):
    # The first token lies along one row of the small layer's weight.
    weight = normal(8, 64, scale=1 / 8)
    weight[0, 0] = 100
    rows = [{"x": normal(512, 64, seed=seed)} for seed in range(16)]
    for row in rows:
        row["x"][:, 0] = 0
    rows[0]["x"][0, 0] = 4

    def build(x):
        small = mb.abs(x=mb.linear(x=x, weight=weight, name="small"))
        return linear(small), linear(mb.abs(x=linear(x, 256)))

    result = quantize(tmp_path, build, rows)
    assert [op.op_type for op in result.op("small").outputs[0].child_ops] == ["abs"]
    assert 0.9 < result.report.int8_share < 1


def test_a_channel_with_one_huge_token_bypasses_the_closing_pair(tmp_path):
    weight = normal(128, 64, scale=1 / 8)
    weight[:, 0] = 0
    weight[5, 0] = 100
    rows = [{"x": normal(512, 64, seed=seed)} for seed in range(17)]
    for row in rows:
        row["x"][:, 0] = 0
        row["x"][0, 0] = 4

    def build(x):
        loud = mb.linear(x=x, weight=weight, bias=np.ones(128, np.float16), name="loud")
        return linear(mb.cos(x=loud))

    result = quantize(tmp_path, build, rows[:16])
    assert [op.outputs[0].shape for op in result.ops("linear")][:3] == [
        (512, 128),
        (512, 1),
        (512, 128),
    ]
    assert [op.op_type for op in result.ops("linear")[0].outputs[0].child_ops] == ["quantize"]
    assert result.report.int8_share > 0.98
    # Rounded in steps of 3, that channel alone would hold the result below 25 dB.
    assert result.snr(rows[16]) > 25


def test_boxes_and_scores_share_no_range(tmp_path):
    def build(x):
        boxes = mb.mul(x=linear(x, seed=1), y=np.float16(300))
        both = mb.concat(values=[boxes, mb.sigmoid(x=linear(x, seed=2))], axis=1)
        return mb.add(x=both, y=mb.abs(x=both), name="last")

    result = quantize(tmp_path, build, ROWS)
    assert not result.outcome("last").activations_quantized
