"""Stores what Core ML gives for each case beside this file, on each compute unit.

On a Mac with coremltools, run `python run_on_mac.py`. Then give this folder to
`russet parity replay`, on any machine. No Mac has run this script yet.
"""

import platform
import shutil
from pathlib import Path
from typing import Any

import coremltools as ct
import numpy as np

UNITS = ("CPU_ONLY", "CPU_AND_GPU", "CPU_AND_NE", "ALL")


def as_input(array: Any, description: Any) -> Any:
    if description.type.WhichOneof("Type") != "imageType":
        return array.astype(np.int32 if array.dtype.kind in "iub" else np.float32)
    from PIL import Image

    pixels = array[..., 0] if array.ndim == 3 and array.shape[-1] == 1 else array
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32))


def as_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        value = [value[label] for label in sorted(value)]
    elif isinstance(value, str):
        value = list(value.encode())
    elif getattr(value, "mode", None) == "RGBA":
        value = value.convert("RGB")
    return np.asarray(value, np.float64)


def run(case: Path, unit: str, results: Path) -> str:
    """Returns the name of the class that ran the model."""
    function = (case / "function.txt").read_text("utf-8") or None
    model = ct.models.MLModel(
        str(next(case.glob("model.*"))), compute_units=ct.ComputeUnit[unit], function_name=function
    )
    whole = model.get_spec().description
    wanted = function or whole.defaultFunctionName
    interface = next((each for each in whole.functions if each.name == wanted), whole)
    inputs = {each.name: each for each in interface.input}
    outputs = dict.fromkeys(each.name for each in interface.output)

    number = 0
    for sequence in sorted((case / "samples").glob("[0-9]*")):
        state = {"state": model.make_state()} if interface.state else {}
        for sample in sorted(sequence.glob("[0-9]*.npz")):
            with np.load(sample) as arrays:
                given = {name: as_input(array, inputs[name]) for name, array in arrays.items()}
            found = model.predict(given, **state)
            for position, name in enumerate(outputs):
                np.save(results / f"{number}-{position}.npy", as_numbers(found[name]))
            number += 1
    return type(model.__proxy__).__module__


def main() -> None:
    folder = Path(__file__).parent
    runtimes = set()
    for case in sorted(path.parent for path in folder.glob("cases/*/function.txt")):
        shutil.rmtree(case / "results", ignore_errors=True)
        for unit in UNITS:
            results = case / "results" / unit
            results.mkdir(parents=True)
            try:
                runtimes.add(run(case, unit, results))
                print(f"{case.name} on {unit}: stored")
            except Exception as error:
                (results / "error.txt").write_text(str(error), "utf-8")
                print(f"{case.name} on {unit}: {error}")
    machine = [platform.platform(), f"coremltools {ct.__version__}", *sorted(runtimes)]
    (folder / "machine.txt").write_text(", ".join(machine), "utf-8")


if __name__ == "__main__":
    main()
