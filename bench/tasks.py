"""Whether `compare` passes sound compressions and fails ruined ones, and what `evaluate` costs."""

import json
import subprocess
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from torchvision.transforms import functional as transforms

import russet
from bench import datasets, task_networks
from bench.artifacts import OUTPUT, Artifacts, argument_parser
from bench.report import Row, hardware, instruction_set, print_table

GATE = 0.9
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
NORMALIZED = ["--resize=center", "--mean={},{},{}".format(*MEAN), "--std={},{},{}".format(*STD)]


def verdicts(name: str, cache: Path, data: Path) -> Iterator[Row]:
    folder = cache / "tasks"
    paths = {form: folder / f"{name}-{form}.mlpackage" for form in ("fp16", "ruined")}
    for form, path in paths.items():
        if not path.exists():
            getattr(task_networks, name)(form == "ruined").save(str(path))
    calibrate, evaluate = data / "imagenet/calibrate", data / "imagenet/evaluate"
    if name == "segmenter":
        task_networks.save_shapes(folder / "calibrate", 100, seed=1)
        task_networks.save_shapes(folder / "evaluate", 100, seed=2)
        calibrate, evaluate = folder / "calibrate/images", folder / "evaluate/images"
    original = paths.pop("fp16")
    paths = {form: folder / f"{name}-{form}.mlpackage" for form in ("int8", "W8A8")} | paths
    options: dict[str, Any] = {"resize": "crop", "force": True}
    russet.compress(original, paths["int8"], samples=calibrate, weights="int8", **options)
    said = {"W8A8": russet.quantize(original, calibrate, paths["W8A8"], **options).verdict}
    for form, path in paths.items():
        report = russet.compare(
            original, path, evaluate, min_agreement=GATE, max_samples=100, layers=False, **options
        )
        yield {
            "Model": name,
            "Form": form,
            "Lowest SNR": f"{min(o['snr'] for o in report['outputs'] if o['snr'] is not None):.1f}",
            "quantize": said.get(form, ""),
            "compare": report["verdict"],
        }


def measured(*arguments: object) -> tuple[str, float, float]:
    """What the command prints, its seconds, and its peak memory in MiB."""
    start = time.perf_counter()
    line = ["/usr/bin/time", "--format=%M", "russet", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    return done.stdout, time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def centre_of(path: Path) -> datasets.Sample:
    """As torchvision crops and normalizes it."""
    with Image.open(path) as image:
        pixels = transforms.to_tensor(transforms.center_crop(image.convert("RGB"), [224, 224]))
    return {"pixel_values": transforms.normalize(pixels, MEAN, STD)[None].numpy()}


def costs(cache: Path, data: Path) -> Iterator[Row]:
    files = Artifacts("resnet50", cache, data)
    images, labels = data / "imagenet/evaluate", datasets.image_labels(data)
    with russet.Model(files.package()) as model:
        samples = [centre_of(path) for path in sorted(images.iterdir())]
        start = time.perf_counter()
        top = [model.predict(sample)[OUTPUT].argmax() for sample in samples]
        alone = (time.perf_counter() - start) / len(samples)
    yield {"Scored by": "NumPy", "Images": 500, "Top-1": f"{np.mean(np.equal(top, labels)):.1%}"}

    copies = cache / "tasks/copies"
    copies.mkdir(parents=True, exist_ok=True)
    names = sorted(path.name for path in images.iterdir())
    for link in (copies / str(copy) for copy in range(10)):
        link.unlink(missing_ok=True)
        link.symlink_to(images.resolve())
    rows = (f"{c}/{n},{label}" for c in range(10) for n, label in zip(names, labels, strict=True))
    (copies / "labels.csv").write_text("\n".join(rows))
    for folder, table in ((images, data / "imagenet/labels.tsv"), (copies, copies / "labels.csv")):
        printed, seconds, peak = measured(
            "evaluate", files.package(), "--data", folder, "--labels", table, "--json", *NORMALIZED
        )
        report = json.loads(printed)
        yield {
            "Scored by": "Russet",
            "Images": report["samples"],
            "Top-1": f"{report['top1']:.1%}",
            "Over the runs alone": f"{seconds / (alone * report['samples']):.2f}",
            "Peak MiB": f"{peak:.1f}",
        }


def main() -> None:
    parser = argument_parser(__doc__, ["classifier", "detector", "segmenter", "evaluate"])
    args = parser.parse_args()
    warnings.simplefilter("ignore", russet.ResultWarning)
    print(hardware(), instruction_set(), sep=", ")
    for name in args.only:
        if name == "evaluate":
            print_table("ResNet-50 against its labels", costs(args.cache, args.data))
        else:
            print_table(f"At a gate of {GATE}", verdicts(name, args.cache, args.data))


if __name__ == "__main__":
    main()
