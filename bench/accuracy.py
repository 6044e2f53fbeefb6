"""What W8A8 costs six classifiers, as Russet, ONNX Runtime and NNCF quantize the same weights."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

import russet
from bench import peers
from bench.artifacts import OUTPUT, Artifacts, argument_parser
from bench.datasets import Array, read_samples
from bench.report import Row, paired_interval, print_table, size_on_disk, snr


class Form(NamedTuple):
    name: str
    logits: list[Array]
    size: int
    int8_share: float = 0


def on_russet(name: str, package: Path, artifacts: Artifacts, int8_share: float = 0) -> Form:
    with russet.Model(package) as model:
        logits = [model.predict(x)[OUTPUT] for x in read_samples(artifacts.samples("evaluate"))]
    return Form(name, logits, size_on_disk(package), int8_share)


def by_russet(artifacts: Artifacts, method: Literal["auto", "minmax"]) -> Form:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "w8a8.mlpackage")
        samples = artifacts.samples("calibrate")
        report = russet.quantize(artifacts.package(), samples, output, method=method, check=False)
        return on_russet(f"Russet, {method}", output, artifacts, report.int8_share or 0)


def on_ort(name: str, model: Path, artifacts: Artifacts) -> Form:
    samples = artifacts.samples("evaluate")
    logits = artifacts.arrays(f"{model.stem}-logits", lambda: peers.outputs(model, samples))
    return Form(name, logits, size_on_disk(model), peers.int8_share(artifacts.onnx(), model))


def by_ort(artifacts: Artifacts) -> Form:
    recipe, model = peers.best_of_ort(artifacts)
    return on_ort(f"ONNX Runtime, {recipe}", model, artifacts)


FORMS: dict[str, Callable[[Artifacts], Form]] = {
    "fp16": lambda artifacts: on_russet("fp16", artifacts.package(), artifacts),
    "minmax": lambda artifacts: by_russet(artifacts, "minmax"),
    "auto": lambda artifacts: by_russet(artifacts, "auto"),
    "ort": by_ort,
    "nncf": lambda artifacts: on_ort("NNCF", peers.by_nncf(artifacts), artifacts),
}


def divergence(logits: Array, reference: Array) -> float:
    """The mean Kullback-Leibler divergence from the reference's probabilities, in nats."""
    ours, theirs = (special.log_softmax(x.astype(np.float64), axis=-1) for x in (logits, reference))
    return float(np.mean(np.sum(np.exp(theirs) * (theirs - ours), axis=-1)))


def scores(form: Form, reference: Array, labels: list[int]) -> Row:
    logits = np.concatenate(form.logits)
    chosen, chosen_in_float = logits.argmax(-1), reference.argmax(-1)
    change, low, high = paired_interval(chosen == labels, chosen_in_float == labels)
    return {
        "Form": form.name,
        "SNR, dB": f"{snr([logits], [reference]):.1f}",
        "KL": f"{divergence(logits, reference):.5f}",
        "Top-1": f"{np.mean(chosen == labels):.1%}",
        "Change, points": f"{100 * change:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})",
        "Agreement": f"{np.mean(chosen == chosen_in_float):.1%}",
        "Work in int8": f"{form.int8_share:.1%}",
        "MB": f"{form.size / 1e6:.1f}",
    }


def main() -> None:
    parser = argument_parser(
        __doc__, ["resnet18", "resnet50", "mobilenetv3", "efficientnet", "distilbert", "vit"]
    )
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=["auto", "ort", "nncf"])
    args = parser.parse_args()
    for name in args.only:
        artifacts = Artifacts(name, args.cache, args.data)
        reference, labels = np.concatenate(artifacts.reference()), artifacts.labels()
        print_table(
            f"{name}, against PyTorch's top-1 of {np.mean(reference.argmax(-1) == labels):.1%}",
            (scores(FORMS[form](artifacts), reference, labels) for form in args.forms),
        )


if __name__ == "__main__":
    main()
