"""The top-1 agreement that 4-bit palettes cost image classifiers, with and without data."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import russet
from bench.artifacts import OUTPUT, Artifacts, argument_parser
from bench.datasets import Array
from bench.report import Row, hardware, print_table, snr


def logits_of(package: Path, samples: Path) -> list[Array]:
    return [outputs[OUTPUT] for outputs in russet.run(package, samples).outputs]


def rows(name: str, files: Artifacts, group_size: int, output: Path) -> Iterator[Row]:
    expected = logits_of(files.package(), files.samples("evaluate"))
    forms: dict[str, dict[str, Any]] = {
        "plain": {},
        "calibrated": {"samples": files.samples("calibrate")},
    }
    for form, options in forms.items():
        report = russet.compress(
            files.package(), output, palettize=4, group_size=group_size, force=True, **options
        )
        found = logits_of(output, files.samples("evaluate"))
        agreement = np.mean(np.argmax(found, axis=-1) == np.argmax(expected, axis=-1))
        yield {
            "Model": name,
            "Palettes": form,
            "Bits": f"{report.bits_per_weight:.2f}",
            "Top-1 agreement": f"{agreement:.1%}",
            "SNR, dB": f"{snr(found, expected):.1f}",
            "Seconds": f"{report.seconds:.0f}",
        }


def main() -> None:
    parser = argument_parser(__doc__, ["resnet50", "mobilenetv3"])
    parser.add_argument("--group-size", type=int, default=8)
    args = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "palettes.mlpackage")
        for name in args.only:
            files = Artifacts(name, args.cache, args.data)
            print_table(
                f"In groups of {args.group_size}", rows(name, files, args.group_size, output)
            )


if __name__ == "__main__":
    main()
