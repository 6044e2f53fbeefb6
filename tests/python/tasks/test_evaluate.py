"""Scores against labels, held to scikit-learn, SciPy and pycocotools."""

import json

import numpy as np
import pytest
from api.command import command
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy import special, stats
from sklearn import metrics

import russet
from api import models
from tasks import task_models as made

NAMES = ["cat", "grün", "sea lion", "=1+1", "e", "f", "g"]


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """A folder of 30 samples for the classifier, their true classes and their scores."""
    folder = tmp_path_factory.mktemp("labelled") / "data"
    folder.mkdir()
    random = np.random.default_rng(0)
    truth = random.integers(0, 7, 30)
    scores = random.standard_normal((30, 7)).astype(np.float32) + 1.5 * np.eye(7)[truth]
    for i, row in enumerate(scores):
        np.save(folder / f"s{i}.npy", row)
    return folder, truth, scores


def evaluate_text(scored, tmp_path, text, name="labels.csv", **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return russet.evaluate(made.classifier(*NAMES), scored[0], labels=tmp_path / name, **options)


def rows(scored, form, end="\n"):
    return "".join(form.format(i=i, n=n, name=NAMES[n]) + end for i, n in enumerate(scored[1]))


def test_accuracy_and_its_interval_and_the_confusion_table(scored):
    folder, truth, scores = scored
    report = russet.evaluate(made.classifier(*NAMES), folder, labels=truth)
    assert report.top1 == metrics.accuracy_score(truth, scores.argmax(1))
    assert report.top5 == metrics.top_k_accuracy_score(truth, scores, k=5)
    wilson = stats.binomtest(round(30 * report.top1), 30).proportion_ci(method="wilson")
    assert (report.figures["top1"].low, report.figures["top1"].high) == pytest.approx(wilson)
    table = metrics.confusion_matrix(truth, scores.argmax(1))
    assert report.confusion == {(NAMES[i], NAMES[j]): table[i, j] for i, j in np.argwhere(table)}
    recall = metrics.recall_score(truth, scores.argmax(1), average=None)
    assert {c.name: c.value for c in report.classes} == dict(zip(NAMES, recall, strict=True))


@pytest.mark.parametrize(
    ("header", "form", "end"),
    [
        ("file,label\n", "s{i}.npy,{name}", "\n"),
        ("\ufeffFile;Label\r\n", "s{i}.npy;{name}", "\r\n"),
        (
            "Labels\n\nMade on Monday, by us\nFILE NAME\tClass Index\n\n",
            "data/s{i}.npy\t{n}\n\t",
            "\n",
        ),
        ("sep=;\rlabel;file;note;;\r", '"{name}"; ..\\data\\S{i}.NPY ;"a;""b""\n";;', "\r"),
        (",image,target\n", "{i},s{i},{n}.0", "\n"),
        ("photo|animal\n", "s{i}.jpg|{name}", "\n"),
        ("My labels\n", "s{i}.npy,{name}", "\n"),
        ("", "s{i}.npy {n}", "\n"),
        ("label\n", "{name}", "\n"),
        ("", "{name}", "\n"),
        ("\n", '{{"label": {n}, "file": "s{i}.npy"}}', "\r\n"),
    ],
)
def test_labels_as_people_save_them(scored, tmp_path, header, form, end):
    report = evaluate_text(scored, tmp_path, header + rows(scored, form, end))
    assert (report.samples, report.warnings) == (30, [])
    assert report.top1 == np.mean(scored[1] == scored[2].argmax(1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\ns0,cat\ns0,e\n", r"labels.csv:3: 's0' is labelled 'e' here, and 'cat' above"),
        ("file,class_id,class_name\n", "both 'class_id' and 'class_name'.*--label-column"),
        ("file,a,b\n", "no column is called 'label'"),
        ("label,a,b\ncat,1,2\n", "no column is called 'file'"),
        ("file,label\ns0,tench, Tinca\n", "labels.csv:2: the row has 3 cells"),
        ('file,label\ns0,"cat\ns1,e\n', "labels.csv:2: a quote is never closed"),
        ("file,label\n".encode("utf-16"), "line 1 is not UTF-8"),
        ("file,label\ns0,grün\n".encode("latin-1"), "line 2 is not UTF-8"),
        ("cat\ne\n", "2 labels and 30 samples"),
        ("file,label\nother/s0.npy,cat\n", "no sample can be scored: 30 samples with no label"),
        ('{"label": ' + "[" * 99, "labels.csv:1: the JSON is nested too deeply"),
        ("file,label\n" + "1," * 20000, "above the limit of 16384"),
    ],
)
def test_labels_that_cannot_be_read_name_the_cause(scored, tmp_path, text, message):
    with pytest.raises(russet.Error, match=message):
        evaluate_text(scored, tmp_path, text)


def test_what_matches_nothing_is_counted_and_named(scored, tmp_path):
    (tmp_path / "l.csv").write_text(
        "file,a,b\ns0,0,SEA_LION\ns1,0,dog\ns2,0,dog\ns3,0,9\ngone,0,e\n"
    )
    arguments = ["--data", scored[0], "--labels", tmp_path / "l.csv", "--label-column", "B"]
    done = command("evaluate", made.classifier(*NAMES), *arguments, "--json")
    report = json.loads(done.stdout)
    assert report["samples"] == 1
    assert report["labels_without_class"] == {"count": 3, "names": ["9", "dog"]}
    assert report["labels_without_sample"] == {"count": 1, "names": ["gone"]}
    assert report["samples_without_label"]["count"] == 26
    assert done.stderr.count("warning") == 3


def test_folders_name_the_classes(tmp_path):
    for folder, rows in {"ant": [[2, 1], [0, 1]], "bee": [[0, 3]]}.items():
        (tmp_path / folder).mkdir()
        for i, row in enumerate(rows):
            np.save(tmp_path / folder / f"{i}.npy", row)
    assert russet.evaluate(made.classifier("Bee", "Ant"), tmp_path).top1 == 1 / 3
    done = command("evaluate", models.echo(1, 2), "--data", tmp_path)
    assert "66.67%" in done.stdout
    assert "ant  1    1" in done.stdout
    assert "folders in sorted order" in done.stderr


def test_an_output_that_says_nothing_is_wrong():
    with pytest.warns(russet.ResultWarning, match="2 samples with an empty, constant"):
        report = russet.evaluate(
            made.classifier(*"ab"), [[[0, 0]], [[np.inf, 0]], [[1, 0]]], labels=["a", "a", "a"]
        )
    assert report.top1 == 1 / 3


def test_regression_from_the_samples_own_table(tmp_path):
    random = np.random.default_rng(0)
    x, truth = random.standard_normal((2, 20)).round(2) + 50
    lines = [f"{i};{a:.2f};{b:.2f}".replace(".", ",") for i, (a, b) in enumerate(np.c_[x, truth])]
    (tmp_path / "t.csv").write_text("\n".join(["id;X;y", *lines]))
    report = russet.evaluate(models.echo(1), tmp_path / "t.csv")
    assert report.rmse == pytest.approx(metrics.root_mean_squared_error(truth, x), rel=1e-5)
    assert report.r2 == pytest.approx(metrics.r2_score(truth, x), rel=1e-4)
    # With a sample to each group, the jackknife of a mean is Student's interval.
    errors = abs(truth - x)
    interval = stats.t.interval(0.95, 19, errors.mean(), stats.sem(errors))
    assert (report.figures["mae"].low, report.figures["mae"].high) == pytest.approx(interval, 1e-4)


def test_mean_iou_at_the_images_own_size(tmp_path):
    (tmp_path / "masks").mkdir()
    truths, founds = [], []
    for seed in range(5):
        found = made.blocks(seed, (32, 64))
        truth = np.roll(found, 3, 1).astype(np.uint8)
        truth[:2] = 255
        made.paint(found, tmp_path / f"photos/{seed}.png")
        mask = Image.fromarray(truth)
        if seed % 2:
            mask.putpalette(list(range(256))[::-1] * 3)
        mask.save(tmp_path / f"masks/{seed}.png")
        truths.append(truth[2:, 16:48])
        founds.append(found[2:, 16:48])
    model, options = (
        made.brightest_channel(0, 1, 2),
        {"labels": tmp_path / "masks", "resize": "crop"},
    )
    report = russet.evaluate(model, tmp_path / "photos", **options)
    truth, found = np.ravel(truths), np.ravel(founds)
    assert report.miou == pytest.approx(metrics.jaccard_score(truth, found, average="macro"))
    assert report.pixel_accuracy == pytest.approx(metrics.accuracy_score(truth, found))
    assert report.figures["miou"].low < report.miou < report.figures["miou"].high
    Image.new("RGB", (64, 32), "red").save(tmp_path / "masks/0.png")
    with pytest.raises(russet.Error, match=r"0\.png: a mask must hold classes' numbers"):
        russet.evaluate(model, tmp_path / "photos", **options)


def detections(folder, seed, crowds):
    """Writes samples for the DETR. Returns COCO labels, and the results that the model means."""
    random = np.random.default_rng(seed)
    labels = {"images": [], "annotations": []}
    labels["categories"] = [{"id": 10 * k + 1, "name": f"c{k}"} for k in range(4)]
    results = []
    for image in range(30):
        labels["images"].append({"id": image, "file_name": f"{image}.jpg"})
        boxes = np.c_[random.uniform(0.3, 0.7, (24, 2)), random.uniform(0.1, 0.5, (24, 2))]
        logits = 2 * random.standard_normal((24, 5))
        for k in range(image % 6):
            label = int(random.integers(3))
            box = np.r_[boxes[k, :2] - boxes[k, 2:] / 2, boxes[k, 2:]] * made.SIDE
            boxes[k::6] = boxes[k] + random.normal(0, 0.02, (4, 4))
            logits[k::6, label] += 4
            labels["annotations"].append(
                {
                    "id": len(labels["annotations"]) + 1,
                    "image_id": image,
                    "category_id": 10 * label + 1,
                    "bbox": box.tolist(),
                    "area": box[2] * box[3],
                    "iscrowd": int(crowds and random.random() < 0.3),
                    "segmentation": {"counts": [1, 2], "size": [32, 32]},
                }
            )
        np.savez(folder / f"{image}.npz", photo=np.zeros(made.PHOTO), s=logits, b=boxes)
        for chances, box in zip(special.softmax(logits, 1)[:, :4], boxes, strict=True):
            corner = (np.r_[box[:2] - box[2:] / 2, box[2:]] * made.SIDE).tolist()
            found = {"category_id": 10 * int(chances.argmax()) + 1, "score": chances.max()}
            results.append({"image_id": image, "bbox": corner, **found})
    return labels, results


def coco_scores(labels, results):
    truth = COCO()
    truth.dataset = {"info": {}, **labels}
    truth.createIndex()
    scores = COCOeval(truth, truth.loadRes(results), "bbox")
    scores.evaluate()
    scores.accumulate()
    scores.summarize()
    return scores.stats[:2]


@pytest.mark.parametrize("seed", range(3))
def test_map_is_that_of_pycocotools_with_crowds_and_empty_images(tmp_path, seed):
    labels, results = detections(tmp_path, seed, crowds=True)
    (tmp_path / "coco.json").write_text(json.dumps(labels), "utf-8-sig")
    model = made.detr(tmp_path.parent / f"detr{seed}.mlpackage", 24, 4)
    report = russet.evaluate(model, tmp_path, labels=tmp_path / "coco.json")
    assert (report.samples, report.warnings) == (30, [])
    assert [report.map, report.map50] == pytest.approx(coco_scores(labels, results), abs=1e-6)
    assert 0.1 < report.figures["map"].low < report.map < report.figures["map"].high < 0.9


def test_yolo_files_give_the_same_map(tmp_path):
    for name in ("images", "labels"):
        (tmp_path / name).mkdir()
    labels, results = detections(tmp_path / "images", 0, crowds=False)
    for each in labels["annotations"]:
        x, y, w, h = np.array(each["bbox"]) / made.SIDE
        shape = [x + w / 2, y + h / 2, w, h] if each["id"] % 2 else [x, y, x + w, y, x, y + h]
        with (tmp_path / f"labels/{each['image_id']}.txt").open("a") as file:
            print(each["category_id"] // 10, *shape, end="\r\n\r\n", file=file)
    model = made.detr(tmp_path / "m.mlpackage", 24, 4)
    with pytest.warns(russet.ResultWarning, match="5 samples with no label file, scored as empty"):
        report = russet.evaluate(model, tmp_path / "images", labels=tmp_path / "labels")
    assert report.map == pytest.approx(coco_scores(labels, results)[0], abs=1e-6)
    (tmp_path / "labels/1.txt").write_text("\n0 10 20 30 40")
    with pytest.raises(russet.Error, match=r"1\.txt:2: '0 10 20 30 40' is not a class's number"):
        russet.evaluate(model, tmp_path / "images", labels=tmp_path / "labels")


def test_categories_go_by_name_where_the_model_has_names(tmp_path):
    labels, results = detections(tmp_path, 0, crowds=False)
    (tmp_path / "coco.json").write_text(json.dumps(labels))
    names = {"classes": "C0,c1,other,c3"}
    model = made.detr(tmp_path.parent / "named.mlpackage", 24, 4, metadata=names)
    with pytest.warns(russet.ResultWarning, match="no class in the model, not scored: 'c2'"):
        report = russet.evaluate(model, tmp_path, labels=tmp_path / "coco.json")
    labels["annotations"] = [a for a in labels["annotations"] if a["category_id"] != 21]
    assert report.map == pytest.approx(coco_scores(labels, results)[0], abs=1e-6)
