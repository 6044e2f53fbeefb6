"""Folders that go with their owner."""

import os
import shutil
import tempfile
import weakref


class TemporaryFolder:
    """It is removed when the last object that holds it goes."""

    def __init__(self, suffix: str) -> None:
        self.path = tempfile.mkdtemp(suffix=suffix)
        self.remove = weakref.finalize(self, _remove_unless_forked, self.path, os.getpid())

    def __deepcopy__(self, memo: object) -> "TemporaryFolder":
        return self


def _remove_unless_forked(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
