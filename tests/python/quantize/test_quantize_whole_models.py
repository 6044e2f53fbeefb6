import coremltools as ct
import numpy as np
import pytest
from coremltools.converters.mil.mil import get_new_symbol, types
from ops.mil import mb, save
from PIL import Image
from quantize.packages import (
    all_ops,
    conv,
    convert,
    linear,
    normal,
    predict,
    quantize,
    quantize_package,
    rebuild,
    spec_of,
)

import russet


def test_a_classifier_calibrates_from_images_even_white_ones(tmp_path):
    labels = ["ant", "bee", "cat"]

    @mb.program(input_specs=[mb.TensorSpec((1, 3, 16, 16))], opset_version=ct.target.iOS17)
    def program(image):
        features = mb.reduce_mean(x=mb.relu(x=conv(image)), axes=[2, 3])
        return mb.softmax(x=linear(features, 3))

    source = convert(
        program,
        tmp_path / "model.mlpackage",
        inputs=[ct.ImageType("image", (1, 3, 16, 16), scale=1 / 255)],
        classifier_config=ct.ClassifierConfig(labels),
    )
    white = Image.new("RGB", (16, 16), "white")
    (tmp_path / "images").mkdir()
    white.save(tmp_path / "images" / "white.png")
    for seed in range(4):
        noise = np.random.default_rng(seed).integers(0, 256, (16, 16, 3), np.uint8)
        Image.fromarray(noise).save(tmp_path / "images" / f"{seed}.jpg")

    for samples in (tmp_path / "images", [{"image": white}] * 5):
        result = quantize_package(source, samples)
        assert result.report.samples == 5
        # The small last layer gives the softmax its logits in float.
        assert 0.999 < result.report.int8_share < 1
        label, scores = result.report.outputs
        assert (label.name, label.agreement) == ("classLabel", 1)
        assert scores.snr > 35
        before, after = (predict(path, {"image": white}) for path in (source, result.path))
        assert after["classLabel"] == before["classLabel"]
        assert after["classLabel_probs"] == pytest.approx(before["classLabel_probs"], abs=0.01)
        assert spec_of(result.path).description == spec_of(source).description


def test_a_flexible_model_calibrates_on_samples_of_different_lengths(tmp_path):
    @mb.program(input_specs=[mb.TensorSpec((get_new_symbol(), 64))], opset_version=ct.target.iOS17)
    def program(x):
        pooled = mb.reduce_mean(x=linear(x), axes=[0], keep_dims=True)
        return linear(pooled, seed=1, name="head")

    inputs = [ct.TensorType("x", (ct.RangeDim(1, 32), 64))]
    source = convert(
        program, tmp_path / "model.mlpackage", inputs=inputs, compute_precision=ct.precision.FLOAT32
    )
    skip_head = russet.SettingsByOp(by_name={"head": russet.QuantizeSettings(skip=True)})
    samples = [{"x": normal(rows, 64)} for rows in (2, 16)]
    result = quantize_package(source, samples, weight_settings=skip_head)
    assert result.report.int8_share == pytest.approx(9 / 10)
    assert result.snr({"x": normal(7, 64)}, "head") > 25


def test_a_loop_is_calibrated_on_every_iteration(tmp_path):
    def build(x):
        def double(i, y):
            return mb.add(x=i, y=1), mb.linear(x=y, weight=2 * np.eye(64, dtype=np.float32))

        return mb.while_loop(_cond=lambda i, y: mb.less(x=i, y=4), _body=double, loop_vars=(0, x))[
            1
        ]

    result = quantize(tmp_path, build, [{"x": np.ones((1, 64), np.float32)}], method="minmax")
    (op,) = result.ops("quantize")
    assert op.scale.val == pytest.approx(8 / 255)


def running_total(path, rows):
    specs = [mb.TensorSpec((rows, 64), types.fp16), mb.StateTensorSpec((1, 64), types.fp16)]

    @mb.program(input_specs=specs, opset_version=ct.target.iOS18)
    def program(x, total):
        updated = mb.add(
            x=mb.read_state(input=total), y=mb.reduce_sum(x=x, axes=[0], keep_dims=True)
        )
        return linear(mb.coreml_update_state(state=total, value=updated), name="y")

    return convert(program, path, "iOS18")


def join_functions(folder, packages):
    descriptor = ct.utils.MultiFunctionDescriptor()
    for package in packages:
        descriptor.add_function(str(package), "main", package.stem)
    descriptor.default_function_name = packages[0].stem
    ct.utils.save_multifunction(descriptor, str(folder / "model.mlpackage"))
    return folder / "model.mlpackage"


def test_state_is_carried_until_a_sequence_starts(tmp_path):
    source = running_total(tmp_path / "model.mlpackage", 1)
    ones = {"x": np.ones((1, 64), np.float16)}
    restarted = [[ones] * 2, [ones] * 3]
    for samples, largest in (([ones] * 5, 5), (restarted, 3)):
        result = quantize_package(source, samples, method="minmax")
        assert result.ops("linear")[0].x.op.scale.val == pytest.approx(largest / 255, rel=1e-3)
        assert result.report.outputs[0].snr > 35


def test_functions_share_a_state(tmp_path):
    prompt = running_total(tmp_path / "prompt.mlpackage", 8)
    extend = running_total(tmp_path / "extend.mlpackage", 1)
    samples = [{"x": np.ones((rows, 64), np.float16)} for rows in (8, 1, 1)]
    result = quantize_package(join_functions(tmp_path, [prompt, extend]), samples, method="minmax")
    assert result.ops("linear", "extend")[0].x.op.scale.val == pytest.approx(10 / 255, rel=1e-3)


@pytest.fixture(scope="module")
def two_functions(tmp_path_factory):
    """Both have the same weights; `prompt` takes eight rows and `extend` one."""
    folder = tmp_path_factory.mktemp("functions")
    packages = [folder / "prompt.mlpackage", folder / "extend.mlpackage"]
    for path, rows in zip(packages, (8, 1), strict=True):
        save(lambda x: linear(linear(x, 256), 256, seed=1), {"x": normal(rows, 256)}, path, "iOS18")
    return join_functions(folder, packages)


def test_each_function_calibrates_on_the_samples_that_fit_it(two_functions):
    samples = [{"x": np.full((8, 256), 2, np.float16)}, {"x": np.full((1, 256), 9, np.float16)}]
    result = quantize_package(two_functions, samples, method="minmax")
    scales = [result.ops("quantize", name)[0].scale.val for name in ("prompt", "extend")]
    assert scales == pytest.approx([2 / 255, 9 / 255], rel=1e-3)
    assert {output.function for output in result.report.outputs} == {"prompt", "extend"}
    assert all(output.snr > 30 for output in result.report.outputs)

    weights = result.path / "Data/com.apple.CoreML/weights/weight.bin"
    assert 1 < weights.stat().st_size / (2 * 256 * 256) < 1.05


def test_a_chosen_function_still_shares_its_weights(two_functions):
    result = quantize_package(two_functions, [{"x": normal(1, 256)}], function="extend")
    assert [len(result.ops("quantize", name)) for name in ("prompt", "extend")] == [0, 2]
    assert result.report.bytes_after < 0.55 * result.report.bytes_before
    skipped = [op for op in result.report.ops if op.skipped_because]
    assert [op.function for op in skipped] == ["prompt", "prompt"]


def test_a_sample_that_fits_no_function_is_refused(two_functions):
    with pytest.raises(russet.Error, match=r"sample.*\[3, 256\]"):
        quantize_package(two_functions, [{"x": normal(8, 256)}, {"x": normal(3, 256)}])


def suppression_stage(detector):
    stage = ct.proto.Model_pb2.Model(specificationVersion=5)
    stage.description.input.extend(detector.description.output)
    for name, source in zip(
        ("confidence", "coordinates"), detector.description.output, strict=True
    ):
        output = stage.description.output.add(name=name)
        output.type.multiArrayType.dataType = source.type.multiArrayType.dataType
    nms = stage.nonMaximumSuppression
    nms.confidenceInputFeatureName, nms.coordinatesInputFeatureName = "scores", "boxes"
    nms.confidenceOutputFeatureName, nms.coordinatesOutputFeatureName = "confidence", "coordinates"
    nms.iouThreshold, nms.confidenceThreshold = 0.5, 0.5
    nms.pickTop.SetInParent()
    return stage


def test_every_program_of_a_detector_pipeline_is_quantized(tmp_path):
    @mb.program(input_specs=[mb.TensorSpec((4, 64))])
    def backbone(x):
        return mb.relu(x=linear(x), name="features")

    @mb.program(input_specs=[mb.TensorSpec((4, 64))])
    def head(features):
        # Two boxes that nearly coincide, one apart, and one that is too faint.
        anchors = np.float32(
            [[9, 9, 90, 90], [10, 9, 90, 90], [300, 300, 90, 90], [600, 9, 90, 90]]
        )
        scores = mb.add(x=linear(features, 2), y=np.float32([[9], [3], [4], [-9]]))
        boxes = mb.add(x=linear(features, 4, seed=1), y=anchors, name="boxes")
        return mb.sigmoid(x=scores, name="scores"), boxes

    stages = [ct.convert(stage, skip_model_load=True) for stage in (backbone, head)]
    programs = ct.utils.make_pipeline(*stages)
    spec = programs.get_spec()
    spec.pipeline.models.append(suppression_stage(stages[1].get_spec()))
    del spec.description.output[:]
    spec.description.output.extend(spec.pipeline.models[2].description.output)
    source, path = tmp_path / "model.mlpackage", tmp_path / "int8.mlpackage"
    ct.models.MLModel(spec, weights_dir=programs.weights_dir, skip_model_load=True).save(
        str(source)
    )

    sample = {"x": normal(4, 64, dtype=np.float32)}
    report = russet.quantize(source, [sample], path)
    assert (report.minimum_os_before, report.minimum_os_after) == ("iOS15", "iOS17")
    assert report.int8_share == 1
    assert {op.function for op in report.ops} == {"stage 1", "stage 2"}

    written = spec_of(path)
    first, second, suppression = written.pipeline.models
    assert [model.specificationVersion for model in (written, first, second)] == [8, 8, 8]
    assert suppression == spec.pipeline.models[2]
    for stage in (first, second):
        kinds = {op.op_type for op in all_ops(rebuild(path, stage).functions["main"])}
        assert kinds >= {"quantize", "constexpr_affine_dequantize"}
    before, after = predict(source, sample), predict(path, sample)
    assert before["coordinates"].shape == (2, 4)
    np.testing.assert_allclose(after["coordinates"], before["coordinates"], atol=0.3)
