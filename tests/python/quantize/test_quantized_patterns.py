import numpy as np
import pytest
from ops.mil import mb
from quantize.packages import conv, files_of, linear, normal, quantize, quantize_package

import russet
from russet import QuantizeSettings, SettingsByOp

IMAGES = [{"x": normal(1, 3, 8, 8)}]
ROWS = [{"x": normal(8, 64)}]
PAIR = "quantize dequantize"
SKIP = QuantizeSettings(skip=True)


def test_a_residual_network_is_integer_throughout(tmp_path):
    def build(x):
        y = mb.max_pool(x=mb.relu(x=conv(x)), kernel_sizes=[2, 2], strides=[2, 2], pad_type="valid")
        return conv(mb.relu(x=mb.add(x=conv(y, seed=1), y=y)), seed=2)

    result = quantize(tmp_path, build, IMAGES)
    assert (
        result.flow()
        == f" {PAIR} ".join(["", "conv relu", "max_pool", "conv", "add relu", "conv"]).lstrip()
    )
    assert not any(op.skipped_because for op in result.report.ops)


def test_after_a_relu_codes_are_unsigned_with_no_zero_point(tmp_path):
    result = quantize(tmp_path, lambda x: linear(mb.relu(x=linear(x))), ROWS)
    after_relu = result.ops("quantize")[1]
    assert (after_relu.output_dtype.val, after_relu.zero_point) == ("uint8", None)


def test_a_result_is_quantized_before_an_op_that_does_not_fuse(tmp_path):
    result = quantize(
        tmp_path, lambda x: mb.softmax(x=linear(mb.gelu(x=linear(x)))), ROWS, method="minmax"
    )
    assert result.flow() == f"{PAIR} linear {PAIR} gelu {PAIR} linear softmax"
    assert quantize_package(result.source, ROWS).flow() == result.flow()


def test_an_add_with_a_constant_is_left_alone(tmp_path):
    result = quantize(tmp_path, lambda x: linear(mb.add(x=normal(64), y=x)), ROWS)
    assert result.flow() == f"add {PAIR} linear"


def test_a_residual_stream_stays_in_float_unless_asked(tmp_path):
    def build(x):
        y = mb.add(x=x, y=linear(x), name="residual")
        return linear(mb.layer_norm(x=y, axes=[-1], epsilon=np.float16(1e-3)))

    result = quantize(tmp_path, build, ROWS)
    assert result.flow() == f"{PAIR} linear {PAIR} add layer_norm {PAIR} linear"
    assert result.op("residual").x.op is None or result.op("residual").x.op.op_type != "dequantize"
    assert "float" in result.outcome("residual").skipped_because
    asked = SettingsByOp(by_type={"add": QuantizeSettings()})
    result = quantize(tmp_path, build, ROWS, activation_settings=asked)
    assert result.op("residual").x.op.op_type == "dequantize"


@pytest.mark.parametrize("masked", [-np.inf, -65000, -10000])
def test_a_mask_survives_whether_or_not_the_samples_show_it(tmp_path, masked):
    def build(x, mask):
        return linear(mb.softmax(x=mb.add(x=linear(x), y=mask)))

    unpadded = {"x": normal(8, 64), "mask": np.zeros((8, 64), np.float16)}
    padded = {**unpadded, "mask": np.triu(np.full((8, 64), masked, np.float16), 9)}
    for sample in (unpadded, padded):
        assert quantize(tmp_path, build, [sample]).snr(padded) > 25


def test_an_input_with_infinities_stays_in_float(tmp_path):
    def build(x):
        y = mb.max_pool(x=x, kernel_sizes=[2, 2], strides=[2, 2], pad_type="valid", name="pool")
        return conv(y)

    x = normal(1, 3, 8, 8)
    x[..., 0] = -np.inf
    result = quantize(tmp_path, build, [{"x": x}])
    assert "infinities" in result.outcome("pool").skipped_because
    assert result.flow() == f"max_pool {PAIR} conv"
    assert result.snr({"x": x}) > 30


def test_a_concat_of_outputs_does_not_share_a_range(tmp_path):
    def build(x):
        boxes = linear(mb.mul(x=x, y=np.float16(500)))
        scores = mb.sigmoid(x=linear(x, seed=1))
        joined = mb.concat(values=[boxes, scores], axis=0)
        return [joined, linear(boxes, seed=2), linear(scores, seed=3, name="reader")]

    assert quantize(tmp_path, build, ROWS, method="minmax").op("reader").x.op.scale.val < 1 / 254


def test_a_name_outranks_a_type_which_outranks_the_rest(tmp_path):
    def build(x):
        y = mb.avg_pool(x=x, kernel_sizes=[2, 2], pad_type="same", name="pool")
        return conv(conv(conv(y, name="a"), name="b"), name="c")

    settings = SettingsByOp(
        all=QuantizeSettings(mode="affine", dtype="uint8"),
        by_type={"conv": QuantizeSettings(mode="symmetric")},
        by_name={"b": SKIP},
    )
    sample = {"x": normal(1, 3, 8, 8) + np.float16(1)}
    result = quantize(tmp_path, build, [sample], activation_settings=settings)
    pool, a = (result.op(name).x.op.input.op for name in ("pool", "a"))
    assert pool.output_dtype.val == "uint8"
    assert 0 < pool.zero_point.val < 128
    assert (a.output_dtype.val, a.zero_point) == ("int8", None)
    assert result.op("b").x.op.name == "a"
    assert "settings" in result.outcome("b").skipped_because


def test_weights_that_cannot_be_quantized_are_kept_and_reported(tmp_path):
    table = normal(64, 64)
    table[3, 3] = -np.inf

    def build(x, ids):
        crossed, reused = (mb.const(val=normal(64, 64, seed=seed)) for seed in (1, 2))
        return [
            mb.gather(x=table, indices=ids, name="infinite"),
            mb.matmul(x=mb.linear(x=x, weight=crossed, name="crossed"), y=crossed),
            mb.add(x=mb.linear(x=x, weight=reused, name="reused"), y=reused),
            linear(x, 32, name="small"),
        ]

    sample = {"x": normal(64, 64), "ids": np.int32([3])}
    result = quantize(tmp_path, build, [sample], activations="none")
    assert not result.ops("constexpr_affine_dequantize")
    reasons = {"infinite": "finite", "crossed": "axes", "reused": "other", "small": "small"}
    for name, reason in reasons.items():
        assert reason in result.outcome(name).skipped_because
    assert all(output.snr == np.inf for output in result.report.outputs)


def test_quantizing_again_changes_nothing(tmp_path):
    once = quantize(tmp_path, lambda x: linear(mb.gelu(x=linear(x))), ROWS)
    twice = quantize_package(once.path, ROWS)
    assert files_of(twice.path) == files_of(once.path)
    assert twice.report.int8_share == 1


def test_a_palette_is_left_as_it_is(tmp_path):
    def build(x):
        weight = mb.constexpr_lut_to_dense(
            indices=np.arange(1024).astype(np.uint8), lut=normal(4), shape=np.uint32([64, 64])
        )
        return mb.linear(x=x, weight=weight, name="layer")

    result = quantize(tmp_path, build, ROWS)
    assert result.op("layer").weight.op.op_type == "constexpr_lut_to_dense"
    assert "already compressed" in result.outcome("layer").skipped_because
    assert result.report.int8_share == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "none", "activations": "none"}, "nothing to do"),
        ({"weights": "int3"}, "int3"),
        ({"function": "other"}, "no function 'other'"),
        ({"weight_settings": SettingsByOp(QuantizeSettings(dtype="fp16"))}, "fp16"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    with pytest.raises(russet.Error, match=message):
        quantize(tmp_path, linear, ROWS, **options)
