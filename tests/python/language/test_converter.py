import runpy
from pathlib import Path

import numpy as np
import pytest

import russet
from language import checkpoints, decoders

SCRIPT = Path(__file__).parents[3] / "examples/language/convert.py"


@pytest.mark.parametrize("options", [[], ["--chunks", "2", "--batch", "8"]], ids=str)
def test_the_examples_converter_gives_llamas_logits(tmp_path, monkeypatch, options):
    folders = [str(checkpoints.write(tmp_path / "llama")), str(tmp_path / "converted")]
    monkeypatch.setattr("sys.argv", [SCRIPT.name, *folders, "--context", "40", *options])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    ids = decoders.some_ids(37)
    with russet.LanguageModel(folders[1], precision="fp32") as model:
        np.testing.assert_allclose(model.logits(ids), checkpoints.logits_of(ids), atol=0.01)
        assert model.context == 40
        assert len(list(model.generate("The quick", max_tokens=2))) == 2
    assert russet.check(folders[1], text=ids).passed
