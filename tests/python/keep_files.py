"""With --keep-files, copies each model and small input that a test makes into one folder.

The C++ tests print those models as MIL text and read them back, and the fuzzer starts from them.
"""

import functools
import hashlib
import shutil
from pathlib import Path

import coremltools as ct
import pytest

import russet

MODELS = {".mlpackage", ".mlmodel", ".mlmodelc"}
INPUTS = {".npy", ".npz", ".jpg", ".png", ".stats", ".yaml", ".zip"}
INPUTS |= {".csv", ".tsv", ".jsonl", ".txt", ".wav", ".flac"}
LARGEST_INPUT = 1 << 14


def keep(path, folder):
    path = Path(path)
    files = sorted(file for file in (path, *path.rglob("*")) if file.is_file())
    if path.suffix not in MODELS and (path.suffix not in INPUTS or files != [path]):
        return
    if path.suffix in INPUTS and path.stat().st_size > LARGEST_INPUT:
        return
    digest = hashlib.sha1()
    for file in files:
        if file.name != "Manifest.json":  # coremltools draws its identifiers at random.
            digest.update(file.read_bytes())
    copy = folder / (digest.hexdigest()[:16] + path.suffix)
    for file in files if not copy.exists() else ():
        target = copy / file.relative_to(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)


@pytest.fixture(scope="session", autouse=True)
def _keep_files(request, tmp_path_factory):
    folder = request.config.getoption("--keep-files")
    if folder is None:
        yield
        return
    folder = folder.resolve()
    load, save = russet.Model.__init__, ct.models.MLModel.save

    # These two see the models that are gone by the end.
    @functools.wraps(load)
    def load_and_keep(self, model, **options):
        load(self, model, **options)
        if isinstance(model, (str, Path)):
            keep(model, folder)

    def save_and_keep(self, path):
        save(self, path)
        keep(path, folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(russet.Model, "__init__", load_and_keep)
        patch.setattr(ct.models.MLModel, "save", save_and_keep)
        yield
    for path in tmp_path_factory.getbasetemp().rglob("*.*"):
        if not MODELS & {parent.suffix for parent in path.parents}:
            keep(path, folder)
