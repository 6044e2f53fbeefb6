import coremltools as ct
import numpy as np
import pytest
from ops.mil import mb, save
from quantize.packages import normal, rebuild

import russet

WEIGHT = normal(48, 64, dtype=np.float32)
SAMPLES = [{"x": normal(4, 64, seed=i, dtype=np.float32)} for i in range(40)]


def encoding(model, name):
    entries = model.metadata.user_defined
    return float(entries[f"russet.scale.{name}"]), int(entries[f"russet.zero_point.{name}"])


@pytest.mark.parametrize(
    ("first", "quantizations"), [(lambda x: x, 1), (lambda x: mb.tanh(x=x), 2)]
)
def test_quantize_writes_int8_inputs_and_outputs(tmp_path, first, quantizations):
    source, output = tmp_path / "float.mlpackage", tmp_path / "int8.mlpackage"
    name = save(lambda x: mb.linear(x=first(x), weight=WEIGHT), SAMPLES[0], source, "iOS17")
    report = russet.quantize(source, SAMPLES, output, int8_io=True)
    assert (report.verdict, report.minimum_os_after) == ("good", "iOS26")
    rebuild(output, ct.utils.load_spec(str(output)))
    assert russet.inspect(output)["ops"]["quantize"] == quantizations

    with russet.Model(output) as model:
        scale, zero = encoding(model, "x")
        codes = np.clip(np.round(SAMPLES[3]["x"] / scale) + zero, -128, 127).astype(np.int8)
        result = model.predict({"x": codes})[name]
        assert result.dtype == np.int8
        scale, zero = encoding(model, name)
        with pytest.raises(russet.Error, match="holds 200, which does not fit in int8"):
            model.predict({"x": np.full((4, 64), 200)})
    expected = russet.Model(source).predict(SAMPLES[3])[name]
    np.testing.assert_allclose((result.astype(int) - zero) * scale, expected, atol=2 * scale)
    assert russet.compare(source, output, SAMPLES)["outputs"][0]["snr"] > 30


def test_int8_inputs_need_samples(tmp_path):
    save(lambda x: mb.linear(x=x, weight=WEIGHT), SAMPLES[0], tmp_path / "float.mlpackage", "iOS17")
    with pytest.raises(russet.Error, match="need samples and int8 activations"):
        russet.quantize(
            tmp_path / "float.mlpackage",
            None,
            tmp_path / "a.mlpackage",
            activations="none",
            int8_io=True,
        )
