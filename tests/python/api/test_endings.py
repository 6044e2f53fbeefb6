"""Descriptors, mapped files and threads end with their owner, or with a clear error."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from api.command import command
from neural_network import networks

import russet
from api import models

X = {"x": np.ones((4, 256), np.float32)}


def test_many_inputs_and_outputs_need_few_descriptors(tmp_path):
    kind, names = "tensor<fp32, [2]>", range(300)
    (tmp_path / "m.mil").write_text(
        f"program(1.3) {{ func main<ios18>({', '.join(f'{kind} x{i}' for i in names)}) {{"
        + "".join(f"{kind} y{i} = add(x = x{i}, y = fp32({i}));" for i in names)
        + f"}} -> ({', '.join(f'y{i}' for i in names)}); }}"
    )
    x = np.arange(6, dtype=np.float32).reshape(3, 2)
    np.savez(tmp_path / "x.npz", **{f"x{i}": x for i in names})
    done = command(
        *["run", "m.mil", "--data", "x.npz", "-o", "y.npz"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
    )
    assert done.returncode == 0, done.stderr
    results = np.load(tmp_path / "y.npz")
    np.testing.assert_array_equal([results[f"y{i}"] for i in names], [x + i for i in names])


def test_outputs_of_fixed_and_varying_shapes_keep_their_values(tmp_path):
    (tmp_path / "m.mil").write_text(
        "program(1.3) { func main<ios18>(tensor<fp32, [?]> x) {"
        "tensor<fp32, [?]> same = identity(x = x);"
        "tensor<fp32, [1]> total = reduce_sum(x = x, keep_dims = bool(true));"
        "} -> (same, total); }"
    )
    samples = [
        np.arange(i, i + size, dtype=np.float32) for i, size in enumerate([3, 3, 3, 9000, 1, 1, 3])
    ]
    russet.run(tmp_path / "m.mil", samples, tmp_path / "y.npz")
    results = np.load(tmp_path / "y.npz")
    np.testing.assert_allclose(results["total"].ravel(), [x.sum() for x in samples], rtol=1e-6)
    for index, x in enumerate(samples):
        np.testing.assert_array_equal(results[f"same/{index}"], x)


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(models.product(4, 256, 256), tmp_path / "own.mlpackage")


def weights_of(package):
    return next(package.rglob("weight.bin"))


@pytest.mark.parametrize(
    "edit", [lambda old: old[:-4] + b"\0" * 4, lambda old: b""], ids=["changed", "cut"]
)
def test_a_run_after_the_weights_are_overwritten_names_the_file(package, edit):
    with russet.Model(package) as model:
        model.predict(X)
        weights_of(package).write_bytes(edit(weights_of(package).read_bytes()))
        with pytest.raises(russet.Error, match="overwritten") as caught:
            model.predict(X)
    assert caught.value.place.file == str(weights_of(package))


def test_a_neural_network_holds_no_file_and_so_runs_on(tmp_path):
    builder = networks.network({"x": (4, 256)})
    builder.add_inner_product("y", models.weight_of(256, 256), None, 256, 256, False, "x", "y")
    path = Path(networks.save(builder.spec, tmp_path))
    with russet.Model(path) as model:
        path.write_bytes(b"")
        expected = X["x"] @ models.weight_of(256, 256).T
        np.testing.assert_allclose(model.predict(X)["y"], expected, atol=1e-4)


def test_a_package_that_is_replaced_or_removed_runs_on(package):
    with russet.Model(package) as model:
        expected = model.predict(X)["y"]
        (package / "new").write_bytes(b"other")
        (package / "new").replace(weights_of(package))
        np.testing.assert_array_equal(model.predict(X)["y"], expected)
        shutil.rmtree(package)
        np.testing.assert_array_equal(model.predict(X)["y"], expected)


def test_nothing_is_written_from_weights_that_change_meanwhile(package):
    def overwrite(stage, done, total):
        with weights_of(package).open("r+b") as file:
            file.seek(-4, os.SEEK_END)
            file.write(b"\0" * 4)

    with pytest.raises(russet.Error, match=r"weight\.bin.*overwritten"):
        russet.compress(
            package, package.with_name("out.mlpackage"), palettize=4, progress=overwrite
        )
    assert list(package.parent.iterdir()) == [package]


DAEMONS = {
    "predict": "model = russet.Model(path); started.set()\n    while True: model.predict(x)",
    "run": "russet.run(path, samples(lambda: None), 'out.npz')",
    "quantize": "russet.quantize(path, samples(lambda: None), 'out.mlpackage')",
    "slow samples": "russet.run(path, samples(lambda: time.sleep(0.05)), 'out.npz')",
    "stuck samples": "russet.run(path, samples(threading.Event().wait), 'out.npz')",
}


@pytest.mark.parametrize("work", DAEMONS)
def test_python_ends_cleanly_while_a_daemon_thread_works(tmp_path, work):
    script = f"""
import threading, time, numpy, russet
path, x = {str(models.product(512, 512, 512))!r}, {{"x": numpy.ones((512, 512), "float32")}}
started = threading.Event()
def samples(wait):
    while True:
        yield x
        started.set()
        wait()
def work():
    {DAEMONS[work]}
threading.Thread(target=work, daemon=True).start()
started.wait()
time.sleep(0.05)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert not list(tmp_path.iterdir())


def test_python_ends_cleanly_while_a_daemon_thread_converts_values():
    # NumPy gives up the GIL to copy an output, and this model does little but make a large one.
    script = f"""
import threading, time, numpy, russet
model = russet.Model({str(models.product(2048, 1, 2048))!r})
def work():
    while True: model.predict({{"x": numpy.ones((2048, 1), "float32")}})
threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
"""
    for _ in range(10):
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
        assert (done.returncode, done.stderr) == (0, b"")
