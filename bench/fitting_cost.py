"""The time and the private memory of calibrated palettes, on stacks of equal random blocks."""

import json
import re
import subprocess
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import NamedTuple

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb  # noqa: N813
from coremltools.converters.mil.mil import Var, types

from bench.report import Row, hardware, instruction_set, print_table

WINDOW = 512


class Block(NamedTuple):
    width: int
    heads: int
    key_heads: int
    hidden: int


BLOCKS = {"135M": Block(576, 9, 3, 1536), "8B": Block(4096, 32, 8, 14336)}


def write_model(block: Block, count: int, path: Path) -> None:
    """Llama's layers, without rotary embeddings or a cache."""
    random = np.random.default_rng(0)
    size = block.width // block.heads

    def dense(x: Var, outputs: int) -> Var:
        weight = random.standard_normal((outputs, x.shape[-1]), np.float32) / x.shape[-1] ** 0.5
        return mb.linear(x=x, weight=weight.astype(np.float16))

    def heads(x: Var, count: int) -> Var:
        x = mb.reshape(x=dense(x, count * size), shape=[1, WINDOW, count, size])
        return mb.tile(x=mb.transpose(x=x, perm=[0, 2, 1, 3]), reps=[1, block.heads // count, 1, 1])

    def build(x: Var) -> Var:
        for _ in range(count):
            h = mb.layer_norm(x=x, axes=[-1], epsilon=np.float16(1e-3))
            q, k, v = (heads(h, each) for each in (block.heads, block.key_heads, block.key_heads))
            h = mb.scaled_dot_product_attention(query=q, key=k, value=v)
            h = mb.reshape(x=mb.transpose(x=h, perm=[0, 2, 1, 3]), shape=x.shape)
            x = mb.add(x=x, y=dense(h, block.width))
            h = mb.layer_norm(x=x, axes=[-1], epsilon=np.float16(1e-3))
            h = mb.mul(x=mb.silu(x=dense(h, block.hidden)), y=dense(h, block.hidden))
            x = mb.add(x=x, y=dense(h, block.width))
        return x

    spec = mb.TensorSpec((1, WINDOW, block.width), types.fp16)
    ct.convert(
        mb.program([spec], opset_version=ct.target.iOS18)(build),
        minimum_deployment_target=ct.target.iOS18,
        compute_precision=ct.precision.FLOAT32,
        pass_pipeline=ct.PassPipeline.EMPTY,
        skip_model_load=True,
    ).save(str(path))


def measure(model: Path, width: int, windows: int) -> Row:
    """One more window is held out."""
    data, output = model.with_name("data.npy"), model.with_name("output.mlpackage")
    shape = (windows + 1, 1, WINDOW, width)
    np.save(data, np.random.default_rng(1).standard_normal(shape, np.float32).astype(np.float16))
    command: list[str | Path] = [
        "russet",
        "compress",
        model,
        "-o",
        output,
        "--force",
        "--json",
        "--data",
        data,
    ]
    command += ["--palettize", "4", "--group-size", "8", "--max-samples", str(windows)]
    peak = 0
    with (
        tempfile.TemporaryFile() as out,
        subprocess.Popen(command, stdout=out) as process,
    ):
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.02)
        out.seek(0)
        report = json.load(out)
    return {
        "Tokens": report["samples"] * WINDOW,
        "Seconds": f"{report['seconds']:.1f}",
        "Private MiB": peak // 1024,
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=BLOCKS, default="135M")
    parser.add_argument("--blocks", type=int, nargs="+", default=[4, 40])
    parser.add_argument("--windows", type=int, nargs="+", default=[4])
    args = parser.parse_args()
    block, rows = BLOCKS[args.size], []
    for count in args.blocks:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model.mlpackage")
            write_model(block, count, model)
            rows += [{"Blocks": count, **measure(model, block.width, n)} for n in args.windows]
    print(f"{hardware()}, {instruction_set()}")
    print_table(f"Blocks as in a model of {args.size}", rows)


if __name__ == "__main__":
    main()
