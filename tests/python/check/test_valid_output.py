"""Whatever a command writes, the validator and coremltools accept."""

import random

import coremltools as ct
import numpy as np
import pytest
from api.command import command
from coremltools.models.neural_network import SgdParams
from coremltools.proto import Model_pb2
from neural_network import networks
from ops.mil import mb
from quantize.packages import all_ops, convert, normal, predict, rebuild, snr, spec_of

import russet

pytestmark = pytest.mark.filterwarnings("ignore::russet.ResultWarning")

NAMES = ["input.1", "123", "state", "tensor", "fp16", "a b", "größe", "plain", "x/y:0", "true"]
ACTIVATIONS = ["RELU", "TANH", "SIGMOID", "SOFTSIGN"]


def rows(*names, count=12, scale=1.0):
    return [
        {
            name: normal(1, 64, seed=10 * i + j, scale=scale, dtype="f")
            for j, name in enumerate(names)
        }
        for i in range(count)
    ]


def dense(builder, name, source, target, seed=0, scale=1 / 8):
    weight = normal(64, 64, seed=seed, scale=scale, dtype="f")
    builder.add_inner_product(name, weight, None, 64, 64, False, source, target)


def make_updatable(builder, layer, output):
    builder.make_updatable([layer])
    builder.set_mean_squared_error_loss("loss", (output, ct.models.datatypes.Array(1, 64)))
    builder.set_sgd_optimizer(SgdParams(lr=0.01, batch=1))
    builder.set_epochs(1)


def in_pipeline(spec):
    whole = Model_pb2.Model(specificationVersion=spec.specificationVersion)
    whole.description.CopyFrom(spec.description)
    whole.isUpdatable = spec.isUpdatable
    whole.pipeline.models.append(spec)
    return whole


def random_network(choose, folder):
    first, second, last, *inner = choose.sample(NAMES, 7)
    builder = networks.network({first: (1, 64), second: (1, 64)}, {last: (1, 64)})
    value = first
    if choose.random() < 0.5:
        builder.add_elementwise("sum", [first, second], value := "sum", "ADD")
    for i, name in enumerate(inner[: choose.randint(0, 3)]):
        dense(builder, name, value, f"{name}'", seed=i)
        builder.add_activation(f"{name}!", choose.choice(ACTIVATIONS), f"{name}'", value := name)
    dense(builder, "last", value, last)
    if choose.random() < 0.5:
        make_updatable(builder, "last", last)
    spec = in_pipeline(builder.spec) if choose.random() < 0.5 else builder.spec
    return networks.save(spec, folder), rows(first, second)


def random_program(choose, folder):
    @mb.program([mb.TensorSpec((1, 64)), mb.TensorSpec((1, 64))], opset_version=ct.target.iOS16)
    def program(a, b):
        x = mb.add(x=a, y=b) if choose.random() < 0.5 else a
        for i in range(choose.randint(1, 3)):
            x = mb.linear(x=x, weight=normal(64, 64, seed=i, scale=1 / 8, dtype="f"))
            x = choose.choice([mb.relu, mb.gelu, mb.silu, mb.softmax])(x=x)
        return x

    labels = ct.ClassifierConfig(list(range(64))) if choose.random() < 0.3 else None
    path = convert(
        program,
        folder / "old.mlpackage",
        choose.choice(["iOS16", "iOS17", "iOS18"]),
        compute_precision=choose.choice([ct.precision.FLOAT16, ct.precision.FLOAT32]),
        classifier_config=labels,
    )
    return path, rows("a", "b")


WRITERS = [
    lambda model, samples, output: russet.fix(model, samples, output),
    lambda model, samples, output: russet.quantize(model, samples, output),
    lambda model, samples, output: russet.quantize(model, samples, output, weights="int4"),
    lambda model, _, output: russet.quantize(model, None, output, activations="none"),
    lambda model, _, output: russet.compress(model, output, fp16=True, prune=0.5),
    lambda model, samples, output: russet.compress(model, output, samples=samples, palettize=4),
]


def errors_in(model):
    findings = russet.check(model).findings
    return [it.cause for it in findings if it.severity == "will not load" and it.level != "note"]


@pytest.mark.parametrize("make", [random_network, random_program])
@pytest.mark.parametrize("seed", range(8))
def test_random_valid_models_stay_valid_through_every_writer(tmp_path, make, seed):
    model, samples = make(random.Random(seed), tmp_path)
    assert errors_in(model) == []
    for number, write in enumerate(WRITERS):
        write(model, samples, output := tmp_path / f"{number}.mlpackage")
        assert errors_in(output) == []
        spec = ct.models.MLModel(str(output), skip_model_load=True).get_spec()
        assert not spec.isUpdatable
        assert not spec.description.trainingInput
        for stage in spec.pipeline.models or [spec]:
            (function,) = rebuild(output, stage).functions.values()
            assert list(function.inputs) == [it.name for it in stage.description.input]
            assert all(value.child_ops for value in function.inputs.values())


def one_layer(folder, scale=1 / 8, squared=False):
    builder = networks.network({"input.1": (1, 64)}, {"123": (1, 64)})
    dense(builder, "layer", "input.1", "y" if squared else "123", scale=scale)
    if squared:
        builder.add_unary("square", "y", "squared", "power", alpha=2)
        builder.add_unary("root", "squared", "123", "sqrt")
    else:
        make_updatable(builder, "layer", "123")
    return networks.save(builder.spec, folder)


def dtypes_of(package, kind):
    ops = all_ops(rebuild(package).functions["main"])
    return [op.outputs[0].dtype.__name__ for op in ops if op.op_type == kind]


def test_an_upgrade_computes_in_fp16_and_says_what_changed(tmp_path):
    model, output, samples = one_layer(tmp_path), tmp_path / "new.mlpackage", rows("input.1")
    report = russet.quantize(model, samples, output)
    assert report.verdict == "good"
    assert dtypes_of(output, "linear") == ["fp16"]
    said = " ".join(report.cautions)
    for change in ("cannot be updated", "'input.1' is now 'input_1'", "'var_123'", "doubles"):
        assert change in said
    x = samples[0]["input.1"]
    assert snr(predict(model, samples[0])["123"], predict(output, {"input_1": x})["var_123"]) > 30

    report = russet.quantize(model, None, output, activations="none", force=True)
    assert any("computes in fp32" in caution for caution in report.cautions)


def test_ops_that_overflow_on_the_samples_stay_in_fp32(tmp_path):
    model, output = one_layer(tmp_path, scale=50, squared=True), tmp_path / "new.mlpackage"
    report = russet.quantize(model, rows("input.1"), output, activations="none")
    assert any("overflow" in caution for caution in report.cautions)
    assert dtypes_of(output, "linear") != dtypes_of(output, "pow")
    assert russet.check(output, rows("input_1")).result == "passed"


def test_an_invalid_model_is_refused_before_any_sample_is_read(tmp_path):
    model, _ = random_program(random.Random(0), tmp_path)
    spec = spec_of(model)
    spec.description.output[0].type.isOptional = True
    next(model.rglob("model.mlmodel")).write_bytes(spec.SerializeToString())
    with pytest.raises(russet.Error, match="optional output"):
        russet.quantize(model, iter(pytest.fail, None), tmp_path / "new.mlpackage")
    assert list(tmp_path.iterdir()) == [model]
    assert russet.fix(model, None, tmp_path / "new.mlpackage").passed


def test_names_that_would_collide_are_refused(tmp_path):
    builder = networks.network({"a.b": (1, 64), "a_b": (1, 64)})
    builder.add_elementwise("sum", ["a.b", "a_b"], "y", "ADD")
    with pytest.raises(russet.Error, match="a_b is taken"):
        russet.fix(networks.save(builder.spec, tmp_path), None, tmp_path / "new.mlpackage")


def test_old_samples_and_compare_follow_renamed_features(tmp_path):
    model = one_layer(tmp_path)
    np.savez(tmp_path / "x.npz", **{"input.1": normal(4, 1, 64, dtype="f")})
    assert "'input_1'" in command("fix", model, "-o", "new.mlpackage", cwd=tmp_path).stderr
    for arguments in (["run", "new.mlpackage"], ["compare", model, "new.mlpackage"]):
        done = command(*arguments, "--data", "x.npz", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
