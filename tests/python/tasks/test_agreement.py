"""`compare`, `quantize` and `compress` in the terms of a task."""

import json

import coremltools as ct
import numpy as np
import pytest
from api.command import command
from coremltools.converters.mil import Builder as mb  # noqa: N813
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn import metrics
from sklearn.neighbors import NearestNeighbors
from tasks.task_models import PHOTO, passing_on, with_photo

import russet
from api import models
from tasks import task_models as made

pytestmark = pytest.mark.filterwarnings("ignore::russet.ResultWarning")

BOXES = [[0.2, 0.2, 0.2, 0.2], [0.7, 0.3, 0.3, 0.2], [0.5, 0.8, 0.4, 0.2]]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def compare(a, b, samples, **options):
    return russet.compare(a, b, samples, layers=False, **options)


def disturbed_pair(tmp_path, shape, amount, **options):
    """Two models, 40 samples, and what each model gives."""
    gain = 1 + amount * normal(*shape, seed=1)
    a = passing_on(tmp_path / "a.mlpackage", shape, **options)
    b = passing_on(tmp_path / "b.mlpackage", shape, lambda x: mb.mul(x=x, y=gain), **options)
    x = normal(40, *shape)
    return a, b, with_photo(*x), x[:, 0], (x * gain)[:, 0]


def test_labels_agree_as_scikit_learn_says(tmp_path):
    a, b, samples, first, second = disturbed_pair(tmp_path, (1, 30), 0.9)
    report = compare(a, b, samples, task="classification")
    assert report["agreement"] == metrics.accuracy_score(first.argmax(1), second.argmax(1)) < 1
    top5 = metrics.top_k_accuracy_score(first.argmax(1), second, k=5, labels=range(30))
    assert report["by_task"]["top5_agreement"] == top5 < 1


def test_embeddings_agree_as_scikit_learn_says(tmp_path):
    a, b, samples, first, second = disturbed_pair(tmp_path, (1, 24), 0.3, name="embedding")
    report = compare(a, b, samples)
    search = NearestNeighbors(n_neighbors=10, metric="cosine")
    near = [search.fit(x).kneighbors(return_distance=False) for x in (first, second)]
    recall = np.mean([len(set(p) & set(q)) / 10 for p, q in zip(*near, strict=True)])
    cosines = 1 - metrics.pairwise.paired_cosine_distances(first, second)
    assert report["task"] == "embedding"
    assert report["by_task"]["cosine"] == pytest.approx(cosines.mean(), abs=1e-6)
    assert report["agreement"] == report["by_task"]["neighbour_recall"] == pytest.approx(recall)
    assert report["by_task"]["worst"][0]["sample"] == f"samples[{cosines.argmin()}]"


def test_numbers_agree_as_scikit_learn_says(tmp_path):
    a, b, samples, first, second = disturbed_pair(tmp_path, (1, 3), 0.2)
    report = compare(a, b, samples, task="regression")
    r2 = metrics.r2_score(first, second, multioutput="variance_weighted")
    assert report["agreement"] == pytest.approx(r2, abs=1e-6)
    assert report["by_task"]["mae"] == pytest.approx(metrics.mean_absolute_error(first, second))


def test_images_agree_as_scikit_image_says(tmp_path):
    def darker(path, gain):
        model = models.convert(
            lambda x: mb.mul(x=x, y=gain, name="y"),
            mb.TensorSpec(PHOTO),
            inputs=[ct.ImageType("x", PHOTO)],
            outputs=[ct.ImageType("y")],
        )
        return made.save(model, path)

    a, b = darker(tmp_path / "a.mlpackage", 1.0), darker(tmp_path / "b.mlpackage", 0.6)
    images = np.random.default_rng(0).integers(0, 256, (3, 32, 32, 3), np.uint8)
    others = np.round(images * np.float32(0.6)).astype(np.uint8)
    found = compare(a, b, list(images))["by_task"]
    assert found["psnr"] == pytest.approx(peak_signal_noise_ratio(images, others))
    pairs = zip(images, others, strict=True)
    assert found["ssim"] == pytest.approx(
        np.mean([structural_similarity(x, y, channel_axis=2) for x, y in pairs])
    )


@pytest.mark.parametrize("axis", [1, 3])
def test_masks_agree_as_scikit_learn_says_on_either_axis(tmp_path, axis):
    shape = (1, 5, 16, 16) if axis == 1 else (1, 16, 16, 5)
    a, b, samples, first, second = disturbed_pair(tmp_path, shape, 0.3, name="segments")
    report = compare(a, b, samples)
    first, second = first.argmax(axis).ravel(), second.argmax(axis).ravel()
    by_class = metrics.jaccard_score(first, second, average=None)
    assert report["agreement"] == pytest.approx(by_class.mean())
    assert {c["name"]: c["value"] for c in report["by_task"]["classes"]} == pytest.approx(
        {str(label): value for label, value in enumerate(by_class)}
    )
    assert report["outputs"][0]["top1_agreement"] == pytest.approx(np.mean(first == second))


def test_a_mask_with_two_classes_swapped_fails(tmp_path):
    for seed in range(4):
        made.paint(made.blocks(seed), tmp_path / f"photos/{seed}.png")
    sound, swapped = made.brightest_channel(0, 1, 2), made.brightest_channel(0, 2, 1)
    gate = ["--data", tmp_path / "photos", "--min-agreement", "0.9"]
    assert command("compare", sound, sound, *gate).returncode == 0
    done = command("compare", sound, swapped, *gate)
    assert done.returncode == 1
    assert "Failed: masks overlap by 33.33% in the mean class, and 0% in 'green'" in done.stdout


@pytest.mark.parametrize(
    ("labels", "shifted"),
    [("abcd", "bcda"), ((0, 1, 2, 3), (1, 2, 3, 4))],
    ids=["names", "numbers"],
)
def test_a_classifier_with_its_labels_shifted_fails(labels, shifted):
    samples = list(normal(20, 1, 4))
    a, b = made.classifier(*labels), made.classifier(*shifted)
    assert compare(a, a, samples, min_agreement=1)["passed"]
    report = compare(a, b, samples, min_agreement=0.1)
    assert (report["passed"], report["agreement"]) == (False, 0)
    assert not compare(a, b, samples, min_snr=-10)["passed"]


def test_suppression_may_keep_other_numbers_of_boxes(tmp_path):
    def detector(name, gain):
        return made.pipeline(tmp_path / f"{name}.mlpackage", BOXES, ["cat", "dog"], gain)

    a = detector("a", 1.0)
    scores = [[0.9, 0], [0, 0.3], [0.2, 0]]
    sample = {"photo": np.zeros((32, 32, 3)), "s": scores}
    report = compare(a, detector("fainter", 0.8), sample, min_agreement=0.5)
    assert "2 classes in 'confidence', by its suppression stage" in report["by_task"]["recognised"]
    assert report["passed"]
    assert "1 kept, 1 lost, 0 invented" in report["verdict"]
    assert report["by_task"]["classes"][0] == {"name": "dog", "count": 1, "value": 0}
    assert "2 kept, 0 lost, 1 invented" in compare(a, detector("bolder", 1.3), sample)["verdict"]
    zeroed = compare(a, detector("zeroed", 0.0), sample, min_agreement=0.01)
    assert (zeroed["passed"], zeroed["agreement"]) == (False, 0)


def yolo_head(layout):
    """Two overlapping boxes of the class 1 and one of the class 0, among 21 or 63 anchors."""
    rows = np.zeros((63 if layout == "v5" else 21, 7 if layout == "v5" else 6), np.float32)
    rows[:, :4] = 16, 16, 30, 30
    rows[:3, :4] = [8, 8, 8, 8], [8, 8.5, 8, 8], [24, 20, 4, 8]
    rows[:3, -2:] = [0, 0.9], [0, 0.8], [0.6, 0.1]
    if layout == "v5":
        rows[:, 4] = 1
        return rows[None]
    if layout == "v8":
        return rows.T[None]
    finished = np.zeros((1, 300, 6), np.float32)
    finished[0, :2] = [4, 4, 12, 12, 0.9, 1], [22, 16, 26, 24, 0.6, 0]
    return finished


@pytest.mark.parametrize("layout", ["v5", "v8", "v10"])
@pytest.mark.parametrize("metadata", [None, {"task": "detect", "names": "{0: 'a', 1: \"b's\"}"}])
def test_raw_yolo_heads_are_decoded(tmp_path, layout, metadata):
    head = yolo_head(layout)
    model = passing_on(tmp_path / "m.mlpackage", head.shape, metadata=metadata)
    (found,) = russet.run(model, with_photo(head)).found
    assert [each.label for each in found] == (["b's", "a"] if metadata else ["1", "0"])
    assert [each.box for each in found] == [[4, 4, 8, 8], [22, 16, 4, 8]]
    assert [each.score for each in found] == pytest.approx([0.9, 0.6])


def test_decibels_do_not_pass_a_detector_that_finds_nothing(tmp_path):
    head = yolo_head("v8")
    mute = np.float32([1, 1, 1, 1, 0, 0]).reshape(1, 6, 1)
    a = passing_on(tmp_path / "a.mlpackage", head.shape)
    b = passing_on(tmp_path / "b.mlpackage", head.shape, lambda x: mb.mul(x=x, y=mute))
    report = compare(a, b, with_photo(head), min_snr=30)
    assert report["outputs"][0]["snr"] > 30
    assert not report["passed"]
    assert compare(a, b, with_photo(head), min_snr=30, task="none")["passed"]
    for gate in ({"min_snr": 30}, {"min_agreement": 0}):
        report = compare(b, b, with_photo(head), **gate)
        assert (report["passed"], report["agreement"]) == (False, None)
        assert "no evidence, since the reference finds nothing" in report["verdict"]


@pytest.mark.parametrize(("value", "word"), [(0, "constant"), (np.inf, "not finite")])
def test_nothing_passes_on_outputs_that_say_nothing(value, word):
    model, samples = models.echo(1, 4), [np.full((1, 4), value)] * 2
    for gate in ({"min_snr": 10}, {"min_agreement": 0.5, "task": "classification"}):
        report = compare(model, model, samples, **gate)
        assert not report["passed"]
        assert report["outputs"][0]["no_evidence"] == word
        assert "no evidence" in report["verdict"]


def test_one_answer_for_every_sample_is_no_evidence():
    model = made.classifier(*"abc")
    report = compare(model, model, [[[1, 2, 3]]] * 5, min_agreement=0.5)
    assert not report["passed"]
    assert "the same output for every sample" in report["verdict"]


def test_an_unknown_model_is_compared_by_its_numbers_alone():
    model, samples = models.echo(1, 2, 3), list(normal(2, 1, 2, 3))
    assert compare(model, model, samples)["task"] is None
    with pytest.raises(russet.Error, match="no task is recognised; name it with --task"):
        compare(model, model, samples, min_agreement=0.9)
    with pytest.raises(
        russet.Error, match=r"cannot be read as detection: they are 'y' \[1, 2, 3\]"
    ):
        compare(model, model, samples, task="detection")


@pytest.fixture(scope="module")
def segmenter(tmp_path_factory):
    """Its first layer's large offset leaves int8 few codes for what matters."""

    def build(photo):
        x = mb.conv(x=mb.add(x=photo, y=60.0), weight=np.eye(3, dtype="f")[..., None, None])
        x = mb.conv(x=mb.sub(x=x, y=60.0), weight=normal(64, 3, 3, 3), pad_type="same")
        weight = normal(40, 64, 1, 1, seed=2)
        return mb.conv(x=mb.relu(x=x), weight=weight)

    path = tmp_path_factory.mktemp("segmenter") / "m.mlpackage"
    return made.save(made.program(build, photo=PHOTO), path)


PHOTOS, UNSEEN = list(normal(24, *PHOTO)), list(normal(8, *PHOTO, seed=5))


def test_quantize_judges_by_the_task_and_searches_to_it(tmp_path, segmenter):
    plain = russet.quantize(segmenter, PHOTOS, tmp_path / "plain.mlpackage", method="minmax")
    assert plain.verdict != "good"
    assert "masks overlap by" in plain.conclusion
    assert plain.task.agreement < 0.8
    output = tmp_path / "found.mlpackage"
    found = russet.quantize(segmenter, PHOTOS, output, method="minmax", min_agreement=0.9)
    assert found.target.ops_in_float
    assert found.int8_share > 0.5
    assert compare(segmenter, output, UNSEEN)["agreement"] > 0.85
    with pytest.raises(russet.TargetError, match="masks overlap"):
        russet.quantize(segmenter, PHOTOS, tmp_path / "never.mlpackage", min_agreement=1)


def test_compress_finds_the_fewest_bits_that_agree(tmp_path, segmenter):
    def bits_for(least):
        output = tmp_path / f"{least}.mlpackage"
        report = russet.compress(segmenter, output, samples=PHOTOS, min_agreement=least)
        assert report.loss.task.agreement >= least
        assert compare(segmenter, output, UNSEEN)["agreement"] > least - 0.1
        return report.bytes_after

    assert bits_for(0.1) < bits_for(0.6)
    np.save(tmp_path / "photos.npy", PHOTOS)
    arguments = ["--data", tmp_path / "photos.npy", "--palettize", "1", "--min-agreement", "0.9"]
    done = command("compress", segmenter, "-o", tmp_path / "no.mlpackage", "--json", *arguments)
    assert (done.returncode, json.loads(done.stdout)["task"]) == (1, "segmentation")
    assert "nothing was written" in done.stderr
    assert not (tmp_path / "no.mlpackage").exists()
