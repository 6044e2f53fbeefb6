"""Tables, pictures, taps and the page."""

import csv
import html.parser
import shutil
import subprocess

import numpy as np
import pytest
from api.command import command
from coremltools.converters.mil import Builder as mb  # noqa: N813
from PIL import Image

import russet
from api import models
from tasks import task_models as made

MARKUP = '<img src=x onerror="alert(1)"><b id=injected>&amp;'


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_text_in_a_table_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("@a,b.npy", [[-0.1, -2]])
    russet.run(made.classifier('=HYPERLINK("x")', "grün"), "@a,b.npy", "out.csv")
    assert read_csv(tmp_path / "out.csv") == [
        ["sample", "label", 'label_probs[=HYPERLINK("x")]', "label_probs[grün]"],
        ["'@a,b.npy", '\'=HYPERLINK("x")', str(float(np.float32(-0.1))), "-2"],
    ]
    russet.run(models.echo(1, 2), "@a,b.npy", "out.npz", names=True)
    assert np.load("out.npz")["sample/names"] == "@a,b.npy"


def test_a_failed_run_leaves_no_table(tmp_path):
    with pytest.raises(russet.Error, match="change in size"):
        russet.run(models.echo_sequence(), [[[1]], [[1, 2]]], tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == []


def test_boxes_are_listed_and_drawn(tmp_path):
    model = made.pipeline(tmp_path / "m.mlpackage", [[0.5, 0.75, 0.5, 0.25]], ["-cat"])
    Image.new("RGB", (96, 64)).save(tmp_path / "a.png")
    options = {"inputs": {"s": "0.5"}, "resize": "crop", "output_dir": tmp_path / "drawn"}
    russet.run(model, tmp_path / "a.png", tmp_path / "out.csv", **options)
    assert read_csv(tmp_path / "out.csv")[1][1:] == ["'-cat", "0.5", "32", "40", "32", "16"]
    drawn = np.array(Image.open(tmp_path / "drawn/a.png")).any(2)
    assert drawn[20:28, [8, 23]].all()
    assert not drawn[21:27, 9:23].any()


def test_masks_and_images_are_written_as_png(tmp_path):
    classes = made.blocks(0, (32, 64))
    for folder in ("one", "two"):
        (tmp_path / "photos").mkdir(exist_ok=True)
        made.paint(classes, tmp_path / f"photos/{folder}/a.png")
    run = [
        "run",
        made.brightest_channel(0, 1, 2),
        "--data",
        tmp_path / "photos",
        "--resize",
        "crop",
    ]
    assert command(*run, "--output-dir", tmp_path / "out").returncode == 0
    assert [row[0] for row in read_csv(tmp_path / "out/index.csv")] == [
        "picture",
        "a.png",
        "a~2.png",
    ]
    classes[:, :16] = classes[:, 48:] = 255
    np.testing.assert_array_equal(Image.open(tmp_path / "out/a.png"), classes)

    assert command(*run, "--output-dir", tmp_path / "out", "--force").returncode == 0
    (tmp_path / "out/mine.png").touch()
    assert "never replaced" in command(*run, "--output-dir", tmp_path / "out", "--force").stderr

    image = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
    russet.run(models.negative("BGR"), [image], output_dir=tmp_path / "negatives")
    np.testing.assert_array_equal(Image.open(tmp_path / "negatives/samples-0.png"), 255 - image)
    with pytest.raises(russet.Error, match="no image, mask or boxes to draw"):
        russet.run(models.echo(1), [[1]], output_dir=tmp_path / "nothing")


@pytest.fixture(scope="module")
def two_layers(tmp_path_factory):
    def build(x):
        weight = mb.const(val=np.float32([[1, 0], [0, -1]]), name="body_0_weight")
        return mb.relu(x=mb.linear(x=x, weight=weight, name="inner"), name="y")

    path = tmp_path_factory.mktemp("taps") / "m.mlpackage"
    return made.save(made.program(build, x=(1, 2)), path)


def test_a_tap_returns_an_inner_tensor(two_layers):
    with russet.Model(two_layers, tap=["inner", "body_0_weight"]) as model:
        outputs = model.predict({"x": [[1, 2]]})
    np.testing.assert_equal(
        outputs, {"y": [[1, 0]], "inner": [[1, -2]], "body_0_weight": [[1, 0], [0, -1]]}
    )
    assert (
        "inner  fp32 [1, 2]  1 -2"
        in command("run", two_layers, "--input", "x=1,2", "--tap", "inner").stdout
    )
    with pytest.raises(russet.Error, match="no tensor 'iner' to tap; did you mean 'inner'"):
        russet.run(two_layers, [[1, 2]], tap="iner")


def test_layers_carry_their_modules_names(two_layers):
    layers = russet.compare(two_layers, two_layers, [[[1, 2]]])["layers"]
    assert [layer["module"] for layer in layers] == ["body_0", None]


class Elements(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags |= {tag, *(value for key, value in attrs if key == "id")}

    def handle_data(self, data):
        self.text += data


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium; CI installs it")
def test_a_browser_shows_the_worst_samples_and_runs_no_markup(tmp_path):
    boxes = [[0.5, 0.5, 0.6, 0.6]]
    a = made.pipeline(tmp_path / "a.mlpackage", boxes, [MARKUP])
    b = made.pipeline(tmp_path / "b.mlpackage", boxes, [MARKUP], 0.1)
    photo, page = tmp_path / f"{MARKUP}.png", tmp_path / "page.html"
    Image.new("RGB", (32, 32), (1, 200, 3)).save(photo)
    russet.compare(a, b, photo, inputs={"s": "0.9"}, html=page)

    browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}"]
    browser += ["--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1000,1400", "--dump-dom"]
    shown = subprocess.run(
        [*browser, f"--screenshot={tmp_path / 'shot.png'}", page.as_uri()],
        capture_output=True,
        text=True,
        check=True,
    )
    elements = Elements(shown.stdout)
    assert not elements.tags & {"img", "injected", "script"}
    assert f"{MARKUP}.png" in elements.text
    assert f"{MARKUP} 0.90" in elements.text
    pixels = np.array(Image.open(tmp_path / "shot.png").convert("RGB"))
    assert (pixels == (1, 200, 3)).all(2).sum() > 50_000
    assert (abs(pixels - (255, 230, 0)) < 60).all(2).sum() > 100
