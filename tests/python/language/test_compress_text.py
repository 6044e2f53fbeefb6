"""Language models are compressed on text, in every layout."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import yaml
from compress.test_fitting import files_of
from language.decoders import some_ids

import russet
from language import decoders

TEXT, NEW_TEXT = some_ids(3000), some_ids(600, seed=1)
LAYOUTS = {
    "stateful": decoders.stateful,
    "stateless": decoders.stateless,
    "fixed": lambda: decoders.stateless(lengths=(24,)),
    "chunks": decoders.chunks,
    "anemll": lambda: decoders.chunks(prefill_gives="first", argmax="each"),
    "masked": lambda: decoders.chunks(writes="mask"),
    "monolithic": decoders.monolithic,
}


def folder_of(model):
    return model.parent if model.suffix else model


@pytest.fixture
def config(tmp_path):
    """The tiny model's layers are below the usual threshold."""
    path = tmp_path / "config.yaml"
    path.write_text("version: 1\nall: {palettize: 3, weight_threshold: 0}\nby_type: {gather: skip}")
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gains_from_text(tmp_path, config, layout):
    source, output = folder_of(LAYOUTS[layout]()), tmp_path / "small"
    divergences = []
    for text in (None, TEXT):
        report = russet.compress(source, output, text=text, config=config, force=True)
        divergences.append(russet.compare(source, output, text=NEW_TEXT, layers=False)["kl_mean"])
    assert divergences[1] < 0.8 * divergences[0]
    assert {"calibrated" in op.change for op in report.ops if op.type != "gather"} == {True}
    assert report.not_done == []
    assert report.loss.kl_mean == pytest.approx(divergences[1], rel=0.3)
    assert sorted(p.name for p in output.iterdir()) == sorted(p.name for p in source.iterdir())
    assert (output / "tokenizer.json").read_bytes() == (source / "tokenizer.json").read_bytes()


def test_chunks_are_fitted_as_the_whole_model_is(tmp_path, config):
    """Each chunk must be given what the compressed chunks before it give."""
    worst = []
    for name in ("stateful", "chunks"):
        options = {"text": TEXT, "window": 64, "config": config}
        report = russet.compress(folder_of(LAYOUTS[name]()), tmp_path / name, **options)
        worst.append(report.loss.kl_mean)
    assert worst[1] == pytest.approx(worst[0], rel=0.25)


def test_functions_go_on_sharing_their_weights(tmp_path, config):
    russet.compress(decoders.chunks(), tmp_path / "small", text=TEXT, config=config)
    with russet.LanguageModel(tmp_path / "small", precision="fp32") as model:
        # A batch goes through `prefill`, and a token on its own through `infer`.
        np.testing.assert_allclose(model.logits(TEXT[:16])[0], model.logits(TEXT[:1])[0], atol=1e-4)


def test_a_name_can_be_for_one_part(tmp_path):
    config = tmp_path / "config.yaml"
    entry = {"palettize": 2, "weight_threshold": 0}
    config.write_text(yaml.dump({"version": 1, "by_name": {"tiny_FFN_PF_chunk_02of02/q1": entry}}))
    report = russet.compress(decoders.chunks(), tmp_path / "small", config=config)
    assert {(op.function.split(".")[0], op.name) for op in report.ops if op.change} == {
        ("tiny_FFN_PF_chunk_02of02", "q1")
    }


def test_a_folder_meets_a_size_and_its_config_gives_the_same_bytes(tmp_path):
    source = decoders.chunks()
    size = sum(map(len, files_of(source).values())) - 5000
    report = russet.compress(source, tmp_path / "small", text=TEXT, size=size)
    assert report.bytes_after == sum(map(len, files_of(tmp_path / "small").values())) <= size
    russet.compress(source, tmp_path / "again", text=TEXT, config=report.config)
    assert files_of(tmp_path / "again") == files_of(tmp_path / "small")


def test_outputs_that_would_lose_something_are_refused(tmp_path):
    with pytest.raises(russet.Error, match="several parts becomes a folder"):
        russet.compress(decoders.chunks(), tmp_path / "small.mlpackage", palettize=4)
    with pytest.raises(russet.Error, match="on text, not on data"):
        russet.compress(decoders.chunks(), tmp_path / "small", palettize=4, samples=[{}])
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(russet.Error, match="never replaced"):
        russet.compress(decoders.chunks(), tmp_path, palettize=4, force=True)
    assert files_of(tmp_path) == {"notes.txt": b"mine"}


STAGES = ["fitting", "writing", "comparing", "saving"]


@pytest.mark.parametrize("stage", STAGES)
def test_a_cancelled_run_leaves_nothing(tmp_path, stage):
    def progress(step, *_):
        return step != stage

    with pytest.raises(russet.Error) as caught:
        russet.compress(
            decoders.chunks(), tmp_path / "small", text=TEXT, palettize=4, progress=progress
        )
    assert caught.value.code == "cancelled"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("stage", ["measuring layers", *STAGES])
def test_a_kill_leaves_no_output_and_at_most_what_the_next_run_removes(tmp_path, stage):
    script = f"""
import os, russet
def progress(step, *_):
    if step == {stage!r}:
        os.kill(os.getpid(), 9)
russet.compress({os.fspath(decoders.chunks())!r}, "small", text=range(300), window=32, bits=12,
                progress=progress)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False)
    assert done.returncode == -signal.SIGKILL
    left = [path.name for path in tmp_path.iterdir()]
    assert all(name.startswith(".russet-staging-") for name in left)
    assert not left or stage in STAGES[1:]
    russet.compress(decoders.chunks(), tmp_path / "small", palettize=4)
    assert [path.name for path in tmp_path.iterdir()] == ["small"]
