"""What `russet quantize` prints and leaves on disk, when it succeeds and when it does not."""

import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from ops.mil import mb, save
from quantize.packages import files_of, linear, normal, rebuild

import russet


def start(*arguments, **options):
    command = ["russet", "quantize", *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, **options)


def run(*arguments, **options):
    process = start(*arguments, **options)
    printed = "".join(process.communicate())
    return process.returncode, printed


def test_a_stack_of_layers_creates_only_its_output_whatever_the_order(tmp_path):
    def build(x):
        weight = normal(2048, 2048, scale=2048**-0.5)
        for layer in range(8):
            x = mb.linear(x=x, weight=np.roll(weight, layer))
        return x

    samples = normal(4, 1, 2048) * np.float16([3, 1, 4, 2])[:, None, None]
    model, temporary, outputs = (tmp_path / name for name in ("m.mlpackage", "temp", "outputs"))
    save(build, {"x": samples[0]}, model, "iOS17")
    temporary.mkdir()
    outputs.mkdir()
    os.utime(temporary, ns=(0, 0))  # Even an entry that is removed again would change this.
    environment = {**os.environ, "TMPDIR": str(temporary), "HOME": str(temporary)}

    for name, order in (("a", [0, 1, 2, 3]), ("b", [2, 3, 1, 0])):
        np.savez(tmp_path / "samples.npz", x=samples[order])
        arguments = [model, "--data", tmp_path / "samples.npz", "-o", f"{name}.mlpackage"]
        status, printed = run(*arguments, "--threads", order[0] + 1, env=environment, cwd=outputs)
        assert status == 0, printed
    assert temporary.stat().st_mtime_ns == 0
    assert sorted(path.name for path in outputs.iterdir()) == ["a.mlpackage", "b.mlpackage"]
    assert files_of(outputs / "a.mlpackage") == files_of(outputs / "b.mlpackage")
    assert "(0.50x)" in printed
    assert len(rebuild(outputs / "a.mlpackage").find_ops(op_type="quantize")) == 8


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A model that does much work on a small sample, with good, bad and very many samples."""
    folder = tmp_path_factory.mktemp("inputs")

    def build(x):
        hidden = linear(mb.tile(x=x, reps=[512, 64]), 512)
        return linear(mb.relu(x=hidden), 8, name="head")

    samples = normal(3, 1, 4, dtype=np.float32)
    save(build, {"x": samples[0]}, folder / "model.mlpackage", "iOS15")
    np.savez(folder / "good.npz", x=samples)
    np.savez(folder / "endless.npz", x=np.ones((200_000, 1, 4), np.float32))
    for name, last in (("nan", np.full((1, 4), np.nan)), ("misshapen", np.ones((1, 5)))):
        (folder / name).mkdir()
        np.savez(folder / name / "first.npz", x=samples[0])
        np.savez(folder / name / "second.npz", x=last)
    (folder / "empty").mkdir()
    before = files_of(folder)
    yield folder
    assert files_of(folder) == before


@pytest.fixture
def existing(inputs, tmp_path):
    """An output from an earlier run, which must stay the only thing in its folder, unchanged."""
    path = tmp_path / "out.mlpackage"
    russet.quantize(inputs / "model.mlpackage", None, path, activations="none")
    before = files_of(path)
    yield path
    assert list(tmp_path.iterdir()) == [path]
    assert files_of(path) == before


def arguments(inputs, data, output):
    return [inputs / "model.mlpackage", "--data", inputs / data, "-o", output]


def start_endless_run(inputs, output):
    process = start(*arguments(inputs, "endless.npz", output), "--force")
    while len(list(output.parent.iterdir())) < 2:
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    return process


def test_the_summary(inputs, tmp_path):
    status, printed = run(*arguments(inputs, "good.npz", tmp_path / "out.mlpackage"))
    assert status == 0
    for part in ("iOS17, raised from iOS15", "2 linear", "100.0%", "on 3 samples", "SNR"):
        assert part in printed

    again = [*arguments(inputs, "good.npz", tmp_path / "out.mlpackage"), "--force"]
    assert "SNR" not in run(*again, "--no-check")[1]
    assert run(*again, "--quiet", "--no-check") == (0, "")
    assert run(*again, "--quiet")[1].startswith("russet: warning: the result is doubtful")


@pytest.mark.parametrize(
    ("data", "parts"),
    [("nan", ["second.npz", "NaN"]), ("misshapen", ["second.npz", "[1, 5]"]), ("empty", ["no "])],
)
def test_bad_samples_are_named(inputs, existing, data, parts):
    status, printed = run(*arguments(inputs, data, existing), "--force")
    assert status == 2
    assert all(part in printed for part in parts), printed


def test_activations_need_samples(inputs, existing):
    status, printed = run(inputs / "model.mlpackage", "-o", existing, "--force")
    assert (status, "needs sample data" in printed) == (2, True)
    with pytest.raises(russet.Error, match="no samples"):
        russet.quantize(inputs / "model.mlpackage", iter([]), existing, force=True)


def test_an_existing_output_is_refused(inputs, existing):
    status, printed = run(*arguments(inputs, "good.npz", existing))
    assert (status, "already exists" in printed) == (2, True)


def test_the_input_is_never_the_output(inputs):
    for output in ("model.mlpackage", "model.mlpackage/Data/inner.mlpackage"):
        status, printed = run(*arguments(inputs, "good.npz", inputs / output), "--force")
        assert (status, "would change the input" in printed) == (2, True)


def test_a_full_disk_leaves_nothing(inputs, existing):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    status, printed = run(
        *arguments(inputs, "good.npz", existing), "--force", preexec_fn=limit_files
    )
    assert (status, "weight.bin" in printed) == (3, True)


def test_ctrl_c_leaves_nothing(inputs, existing):
    process = start_endless_run(inputs, existing)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == -signal.SIGINT


def test_the_next_run_removes_what_a_kill_strands(inputs, existing):
    process = start_endless_run(inputs, existing)
    process.kill()
    process.communicate()
    assert len(list(existing.parent.iterdir())) == 2
    assert run(inputs / "model.mlpackage", "-o", existing, "--activations=none", "--force")[0] == 0


@pytest.mark.parametrize(
    "last", ["calibrating", "reading weights", "writing", "checking", "saving"]
)
def test_cancelling_at_any_stage_leaves_nothing(inputs, existing, last):
    with pytest.raises(russet.Error, match="cancelled"):
        russet.quantize(
            inputs / "model.mlpackage",
            inputs / "good.npz",
            existing,
            force=True,
            progress=lambda stage, done, total: stage != last,
        )


def test_a_generator_may_reuse_its_array(inputs, tmp_path):
    def reusing(samples):
        buffer = np.empty((1, 4), np.float32)
        for sample in samples:
            buffer[:] = sample
            yield {"x": buffer}

    model, samples = inputs / "model.mlpackage", inputs / "good.npz"
    expected = russet.quantize(model, samples, tmp_path / "a.mlpackage")
    found = russet.quantize(model, reusing(np.load(samples)["x"]), tmp_path / "b.mlpackage")
    assert found.outputs == expected.outputs
