"""The one way in which a function's arguments reach the extension."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ._arguments import in_range, model_path
from ._custom import to_native_functions
from ._samples import DATA_OPTIONS, open_samples

MOST_THREADS = 1024


def call(command: Callable[..., Any], arguments: Mapping[str, Any], **changed: Any) -> Any:
    """Calls a command of the extension with a function's `locals()`, and with some changed.

    The extension sets each field of the command's C++ options from the argument of its name, and
    refuses an argument that is none.
    """
    with opened({**arguments, **changed}) as native:
        return command(native)


@contextlib.contextmanager
def opened(arguments: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The arguments with each model as a path, and the samples as a source."""
    native = dict(arguments)
    in_range("threads", native.get("threads", 0), MOST_THREADS)
    if "custom" in native:
        native["custom"] = to_native_functions(native["custom"])
    options = {name: native.pop(name, None) for name in DATA_OPTIONS}
    if native.get("samples") is not None or options["inputs"]:
        native["samples"] = open_samples(native.get("samples"), **options)
    with contextlib.ExitStack() as stack:
        for name in ("model", "other"):
            if name in native:
                native[name] = stack.enter_context(model_path(native[name]))
        yield native
