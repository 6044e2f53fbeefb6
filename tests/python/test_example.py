from pathlib import Path

import numpy as np

import russet

EXAMPLE = Path(__file__).parents[2] / "examples/digits"


def count_correct(package):
    with np.load(EXAMPLE / "test.npz") as archive, russet.Model(package) as model:
        digits = [model.predict({"pixels": pixels})["digit"] for pixels in archive["pixels"]]
    return np.sum(digits == np.load(EXAMPLE / "test_digits.npy"))


def test_the_example_scores_what_pytorch_did():
    assert count_correct(EXAMPLE / "digits.mlpackage") == 397


def test_the_example_keeps_its_accuracy_when_quantized(tmp_path):
    quantized = tmp_path / "int8.mlpackage"
    report = russet.quantize(EXAMPLE / "digits.mlpackage", EXAMPLE / "calibration.npz", quantized)
    assert 0.999 < report.int8_share < 1  # The last layer gives the softmax its logits in float.
    assert report.verdict == "good"
    assert report.bytes_after < 0.6 * report.bytes_before
    assert count_correct(quantized) >= 395
