"""Values on the command line, tables and sounds."""

import json

import numpy as np
import pytest
import soundfile
from api.command import command
from coremltools.converters.mil import Builder as mb  # noqa: N813
from PIL import Image

import russet
from api import models
from tasks import task_models as made


def outputs_of(*arguments):
    done = command("run", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return [result["outputs"] for result in json.loads(done.stdout)["results"]]


def test_inputs_stand_alone_or_beside_data(tmp_path):
    np.save(tmp_path / "one.npy", [1, 2])
    np.save(tmp_path / "many.npy", [[5, 5], [7, 7], [9, 9]])
    model = models.difference()
    alone = ["--input", "left=[4, 6]", "--input", f"right={tmp_path / 'one.npy'}"]
    assert outputs_of(model, *alone) == [{"y": [[3, 4]]}]
    beside = ["--data", tmp_path / "many.npy", "--input", "right=1", "--max-samples", "2"]
    assert outputs_of(model, *beside) == [{"y": [[4, 4]]}, {"y": [[6, 6]]}]
    report = russet.run(model, [[5, 5]], inputs={"right": tmp_path / "one.npy"})
    assert report.outputs[0]["y"].tolist() == [[4, 3]]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("lift=1", "no input 'lift'; did you mean 'left'"),
        ("left", "takes NAME=VALUE"),
        ("right=2", "names 'right' twice"),
        ("left=1,2,3", "takes 2 numbers, but is given 3"),
        ("left=gone.npy", "neither plain numbers nor a file"),
    ],
)
def test_a_bad_input_is_named(word, message):
    done = command("run", models.difference(), "--input", "right=1", "--input", word, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_threshold_beside_a_photo(tmp_path):
    model = made.pipeline(tmp_path / "m.mlpackage", [[0.5, 0.5, 0.5, 0.25]], ["cat"])
    Image.new("RGB", (64, 32)).save(tmp_path / "a.png")
    given = ["--input", f"photo={tmp_path / 'a.png'}", "--resize", "pad", "--input", "s=0.1"]
    assert "cat" not in command("run", model, *given).stdout
    done = command("run", model, *given, "--input", "confidenceThreshold=0.05")
    assert "cat  0.1  at 16, 8, size 32 x 16" in done.stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "a,b\n1.5,2\n-3,4e1\n"),
        ("t.CSV", "\ufeffSales, by month\r\n\r\nid;B;A;\r\n7;2;1,5;\r\n;;;\r\n8; 40 ;-3;\r\n"),
        ("t.csv", "a;b\n1.500;2\n-3;40.000\n"),
        ("t.tsv", 'a\tb\tnote\n"1.5"\t+2\t"two\nlines"\n-3\t40'),
        ("t.jsonl", '{"a": 1.5, "b": [2]}\n\n{"b": "40", "a": -3, "c": {}}\n'),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, text):
    model = made.save(
        made.program(lambda a, b: mb.sub(x=a, y=b, name="y"), a=(1,), b=(1,)),
        tmp_path / "m.mlpackage",
    )
    (tmp_path / name).write_bytes(text.encode())
    assert outputs_of(model, "--data", tmp_path / name) == [{"y": [-0.5]}, {"y": [-43]}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2\n", "the table needs a header"),
        ("x,x\n1,2\n", "two columns are called 'x'"),
        ("x,y\n1,2\n\n,2\n", r"t\.csv:4: the cell for the input 'x' is empty"),
        ('x\n"1,234"\n', r"t\.csv:2: .*takes 1 number, but is given 2"),
        (
            "x;y\n28.800;8\n1;7,5\n",
            r"t\.csv:3: '7,5' has a decimal comma, so the point in '28.800'",
        ),
        ("x\n12%\n", "'12%', for the input 'x', is neither plain numbers nor a file"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(russet.Error, match=message):
        russet.run(models.echo(1), tmp_path / "t.csv")


SOUND = np.random.default_rng(0).integers(-30000, 30000, (21, 2)) / 32768


def windows_of(path, *shape, **options):
    return np.array(
        [each["y"] for each in russet.run(models.echo(*shape), path, **options).outputs]
    )


@pytest.mark.parametrize("name", ["a.wav", "a.FLAC"])
def test_sound_is_mixed_and_cut_into_windows(tmp_path, name):
    soundfile.write(tmp_path / name, SOUND, 8000, "PCM_24")
    stereo = np.pad(SOUND, [(0, 3), (0, 0)])
    mono = stereo.mean(1)
    np.testing.assert_array_equal(windows_of(tmp_path, 1, 8, 1).ravel(), mono)
    np.testing.assert_array_equal(windows_of(tmp_path, 12, 2), stereo.reshape(2, 12, 2))
    np.testing.assert_array_equal(windows_of(tmp_path, 2, 24), [stereo.T])
    np.testing.assert_array_equal(
        windows_of(tmp_path, 8, hop=5), [mono[start : start + 8] for start in (0, 5, 10, 15)]
    )
    assert russet.run(models.echo(8), tmp_path).names[2] == f"{tmp_path / name}[2]"


def test_resampling_keeps_a_tone_and_drops_one_that_would_alias(tmp_path):
    def tone(hertz, rate):
        return np.sin(2 * np.pi * hertz * np.arange(rate) / rate) / 3

    soundfile.write(tmp_path / "a.wav", tone(440, 44100) + tone(15000, 44100), 44100, "FLOAT")
    found = windows_of(tmp_path, 500, sample_rate=16000).ravel()
    np.testing.assert_allclose(found[100:-100], tone(440, 16000)[100:-100], atol=1e-4)
    soundfile.write(tmp_path / "b.wav", SOUND, 8000)
    with pytest.raises(russet.Error, match=r"b\.wav: this is at 8000 Hz.*--sample-rate"):
        windows_of(tmp_path, 500)


@pytest.mark.parametrize(("output", "carry"), [("new_total", None), ("z", {"total": "z"})])
def test_state_is_carried_through_each_sound(tmp_path, output, carry):
    def build(audio, total):
        return mb.add(x=total, y=mb.reduce_sum(x=audio), name=output)

    model = made.save(made.program(build, audio=(1, 7), total=(1, 1)), tmp_path / "m.mlpackage")
    (tmp_path / "sounds").mkdir()
    for name in "ab":
        soundfile.write(tmp_path / f"sounds/{name}.wav", SOUND[:, 0], 8000)
    report = russet.run(model, tmp_path / "sounds", carry=carry)
    totals = [each[output].item() for each in report.outputs]
    np.testing.assert_allclose(totals, np.tile(SOUND[:, 0].cumsum()[6::7], 2), atol=1e-6)


def test_bad_sounds_are_named(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.tile(SOUND, (999, 1)), 8000)
    with pytest.raises(russet.Error, match="sound cannot fill the input 'x'"):
        windows_of(tmp_path, 1, 80, 300)
    whole = (tmp_path / "a.flac").read_bytes()
    for contents, message in [(whole[: len(whole) // 2], "ends after"), (b"OggS", "not a WAV")]:
        (tmp_path / "a.flac").write_bytes(contents)
        with pytest.raises(russet.Error, match=rf"a\.flac: .*{message}"):
            windows_of(tmp_path, 4000)
    with pytest.raises(russet.Error, match="apply only to sound files"):
        russet.run(models.echo(1), [[1]], sample_rate=8000)
