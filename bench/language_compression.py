"""What compression costs a language model, in Russet and in its peers, on texts that none saw."""

import math
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch

import russet
from bench import language_peers as peers
from bench.report import Row, hardware, instruction_set, print_table, size_on_disk

WINDOW = 512
Logits = Callable[[torch.Tensor], torch.Tensor]
# Russet's options. Those for "blocks" leave the embeddings and the head alone.
BLOCKS = {
    "blocks": "{palettize: 4, group_size: 8}",
    "blocks-unscaled": "{palettize: 4, group_size: 8, channel_scales: false}",
}
WHOLE: dict[str, dict[str, Any]] = {
    "bits-5": {"bits": 5},
    "palette4-8": {"palettize": 4, "group_size": 8},
    "palette4-1": {"palettize": 4, "group_size": 1, "channel_scales": False},
    "int4-32": {"weights": "int4"},
    "int4-16": {"weights": "int4", "block_size": 16},
}
GGUF_TYPES = ["Q4_0", "Q4_K_M"]


class Baseline:
    """A float model's predictions, against which those of its compressed forms are measured."""

    def __init__(self, logits: Logits, texts: dict[str, list[torch.Tensor]]) -> None:
        self._texts = texts
        self._expected = {
            name: [logits(ids)[:-1].log_softmax(-1) for ids in windows]
            for name, windows in texts.items()
        }

    def measure(self, logits: Logits) -> Row:
        row = {}
        for name, windows in self._texts.items():
            divergence = rise = 0.0
            for ids, expected in zip(windows, self._expected[name], strict=True):
                gaps = expected - logits(ids)[:-1].log_softmax(-1)
                divergence += float((expected.exp() * gaps).sum(-1).mean()) / len(windows)
                rise += float(gaps.gather(1, ids[0, 1:, None]).mean()) / len(windows)
            row[f"KL, {name}"] = f"{divergence:.4f}"
            row[f"Perplexity, {name}"] = f"{math.expm1(rise):+.1%}"
        return row


def core_ml_logits(package: Path) -> Logits:
    model = russet.LanguageModel(package)
    return lambda ids: torch.from_numpy(model.logits(ids.numpy()))


def torch_logits(model: Any) -> Logits:
    return lambda ids: model(ids).logits[0]


class Contest:
    """Peers' files are kept in the cache. Russet's are made anew."""

    def __init__(self, args: Namespace) -> None:
        self.args = args
        self.calibration = self._windows(args.calibrate, args.calibration_windows)
        self.texts = {path.stem: self._windows(path, args.windows) for path in args.texts}

    def rows(self) -> dict[str, Callable[[], Row]]:
        return {
            **{name: partial(self._blocks, name) for name in BLOCKS},
            "apple": self._apple,
            "sensitive-kmeans": partial(self._in_pytorch, peers.sensitive_kmeans),
            "pytorch-gptq": partial(self._in_pytorch, peers.pytorch_gptq),
            **{name: partial(self._russet, name, **options) for name, options in WHOLE.items()},
            **{kind: partial(self._llama, kind) for kind in GGUF_TYPES},
            **{f"size-{kind}": partial(self._at_size_of, kind) for kind in GGUF_TYPES},
        }

    def _windows(self, path: Path, count: int) -> list[torch.Tensor]:
        ids = russet.Tokenizer(self.args.checkpoint).encode(path.read_text("utf-8"))
        return list(torch.tensor(ids[: count * WINDOW]).view(count, 1, WINDOW))

    @cached_property
    def _core_ml(self) -> Baseline:
        return Baseline(core_ml_logits(self.args.package), self.texts)

    @cached_property
    def _pytorch(self) -> Baseline:
        return Baseline(torch_logits(peers.load(self.args.checkpoint)), self.texts)

    def _russet(self, name: str, **options: Any) -> Row:
        output = self.args.cache / f"{name}.mlpackage"
        report = russet.compress(
            self.args.package,
            output,
            text=self.args.calibrate,
            tokenizer=self.args.checkpoint,
            max_samples=len(self.calibration),
            force=True,
            **options,
        )
        return {
            "MB": f"{report.bytes_after / 1e6:.2f}",
            "Bits": f"{report.bits_per_weight:.3f}",
            "Seconds": f"{report.seconds:.0f}",
            **self._core_ml.measure(core_ml_logits(output)),
        }

    def _blocks(self, name: str) -> Row:
        config = self.args.cache / "blocks.yaml"
        config.write_text(
            f"version: 1\nall: {BLOCKS[name]}\nby_name: {{{self.args.embeddings}: skip}}\n"
        )
        return self._russet(name, config=config)

    def _at_size_of(self, kind: str) -> Row:
        return self._russet(f"size-{kind}", size=size_on_disk(self._gguf(kind)))

    def _apple(self) -> Row:
        output = self.args.cache / "apple.mlpackage"
        if not output.exists():
            peers.apple_palettes(self.args.package, self.args.embeddings, output)
        return {
            "MB": f"{size_on_disk(output) / 1e6:.2f}",
            **self._core_ml.measure(core_ml_logits(output)),
        }

    def _in_pytorch(self, compress: Callable[[Path, list[torch.Tensor]], Any]) -> Row:
        start = time.perf_counter()
        model = compress(self.args.checkpoint, self.calibration)
        seconds = time.perf_counter() - start
        return {"Seconds": f"{seconds:.0f}", **self._pytorch.measure(torch_logits(model))}

    def _gguf(self, kind: str) -> Path:
        args, count = self.args, len(self.calibration)
        importance = args.cache / f"importance-{count}.gguf"
        if not importance.exists():
            text = ["-f", args.calibrate, "-c", WINDOW, "--chunks", count, "--no-ppl"]
            peers.run_llama(args.llama / "llama-imatrix", "-m", args.f16, *text, "-o", importance)
        output: Path = args.cache / f"{kind}-{count}.gguf"
        if not output.exists():
            peers.run_llama(
                args.llama / "llama-quantize", "--imatrix", importance, args.f16, output, kind
            )
        return output

    def _llama(self, kind: str) -> Row:
        path = self._gguf(kind)
        return {
            "MB": f"{size_on_disk(path) / 1e6:.2f}",
            **self._pytorch.measure(torch_logits(peers.load_gguf(path))),
        }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a Hugging Face folder")
    parser.add_argument("package", type=Path, help="the same as one fp16 package")
    parser.add_argument("--embeddings", default="model_embed_tokens_weight_to_fp16")
    parser.add_argument("--f16", type=Path, help="the same as an F16 GGUF file")
    parser.add_argument("--llama", type=Path, help="the folder of llama.cpp's programs")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for this checkpoint")
    parser.add_argument("--calibrate", type=Path, required=True, help="a text")
    parser.add_argument("--calibration-windows", type=int, default=64)
    parser.add_argument("--texts", type=Path, nargs="+", required=True, help="to measure on")
    parser.add_argument("--windows", type=int, default=6, help="of each of those")
    parser.add_argument("--only", nargs="+", help="the rows to run")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    torch.set_grad_enabled(False)
    rows = Contest(args).rows()
    if unknown := set(args.only or ()) - rows.keys():
        parser.error(f"{', '.join(sorted(unknown))}: the rows are {', '.join(rows)}")
    print(f"{hardware()}, {instruction_set()}")
    # Each takes minutes, so it is printed as it comes.
    for name in args.only or rows:
        print_table(args.checkpoint.name, [{"Method": name, **rows[name]()}])


if __name__ == "__main__":
    main()
