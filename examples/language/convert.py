"""Converts a Llama-style Hugging Face checkpoint to Core ML, in fp16 for iOS18, without PyTorch.

The result is a folder with the tokenizer and one stateful package, as swift-transformers loads it;
or, with --chunks, the parts and the meta.yaml of ANEMLL's layout for the Neural Engine.
"""

import argparse
import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb  # noqa: N813
from coremltools.converters.mil.mil import Function, Program, get_new_symbol, types
from numpy.typing import NDArray

Value = Any
# The Neural Engine takes no more output channels than this.
WIDEST = 16384


def read_weights(folder: Path) -> dict[str, NDArray[np.float16]]:
    """NumPy has no bfloat16, so the safetensors library cannot give it most checkpoints."""
    weights = {}
    for path in folder.glob("*.safetensors"):
        file = np.memmap(path, mode="r")
        start = 8 + int.from_bytes(file[:8].tobytes(), "little")
        entries = json.loads(file[8:start].tobytes())
        entries.pop("__metadata__", None)
        for name, entry in entries.items():
            raw = np.asarray(file[start:][slice(*entry["data_offsets"])])
            values = raw.view({"BF16": "<u2", "F16": "<f2", "F32": "<f4"}[entry["dtype"]])
            if entry["dtype"] == "BF16":
                values = (values.astype(np.uint32) << 16).view(np.float32)
            weights[name.removeprefix("model.")] = values.astype(np.float16).reshape(entry["shape"])
    return weights


class Llama:
    """Builds the ops. Hidden states are [1, tokens, width]."""

    def __init__(self, folder: Path, context: int, as_convolutions: bool) -> None:
        config = json.loads((folder / "config.json").read_text("utf-8"))
        rope = {**config, **(config.get("rope_scaling") or config.get("rope_parameters") or {})}
        is_plain = rope.get("rope_type", rope.get("type", "default")) == "default"
        self.weights = read_weights(folder)
        if config["model_type"] != "llama" or not is_plain or not self.weights:
            raise SystemExit(f"{folder} needs a Llama in safetensors, with unscaled rotary angles")
        self.weights.setdefault("lm_head.weight", self.weights["embed_tokens.weight"])
        self.as_convolutions, self.epsilon = as_convolutions, np.float16(config["rms_norm_eps"])
        self.width, self.depth = config["hidden_size"], config["num_hidden_layers"]
        self.heads = config["num_attention_heads"]
        self.groups = config.get("num_key_value_heads", self.heads)
        self.size = config.get("head_dim") or self.width // self.heads
        self.cache_shape = (self.depth, self.groups, context, self.size)
        rates = rope.get("rope_theta", 10000.0) ** (-np.arange(0, self.size, 2) / self.size)
        angles = np.outer(np.arange(context), np.tile(rates, 2))
        signs = np.repeat([-1, 1], self.size // 2)
        self.tables = np.cos(angles).astype(np.float16), (np.sin(angles) * signs).astype(np.float16)

    def embed(self, ids: Value, name: str = "hidden_states") -> Value:
        return mb.gather(x=self.weights["embed_tokens.weight"], indices=ids, name=name)

    def dense(self, x: Value, name: str, rows: slice = slice(None)) -> Value:
        weight, bias = self.weights[f"{name}.weight"][rows], self.weights.get(f"{name}.bias")
        name = name.replace(".", "_") + ("" if rows.start is None else f"_{rows.start}")
        if not self.as_convolutions:
            return mb.linear(x=x, weight=weight, bias=bias, name=name)
        x = mb.expand_dims(x=mb.transpose(x=x, perm=[0, 2, 1]), axes=[2])
        x = mb.conv(x=x, weight=weight[:, :, None, None], bias=bias, name=name)
        return mb.transpose(x=mb.squeeze(x=x, axes=[2]), perm=[0, 2, 1])

    def norm(self, x: Value, name: str) -> Value:
        """RMSNorm's squares can overflow fp16. Joined to its negative, x has a mean of zero."""
        joined = mb.concat(values=[x, mb.mul(x=x, y=np.float16(-1))], axis=-1)
        normed = mb.layer_norm(x=joined, axes=[-1], epsilon=self.epsilon)
        half = mb.slice_by_size(x=normed, begin=[0, 0, 0], size=[-1, -1, self.width])
        return mb.mul(x=half, y=self.weights[f"{name}.weight"])

    def layers(
        self, x: Value, indices: Sequence[int], start: Value, mask: Value, caches: Sequence[Value]
    ) -> Value:
        """The new tokens stand from `start` on, and see as much of the caches as `mask` covers."""
        keys = mb.gather(x=mb.shape(x=mask), indices=3)
        end = mb.add(x=start, y=mb.gather(x=mb.shape(x=mask), indices=2))
        span = {"begin": vector(start, 0), "end": vector(end, self.size)}
        cos, sin = (mb.slice_by_index(x=table, **span) for table in self.tables)

        def project(x: Value, name: str, heads: int, rotates: bool) -> Value:
            x = mb.reshape(x=self.dense(x, name), shape=[1, -1, heads, self.size])
            x = mb.transpose(x=x, perm=[0, 2, 1, 3])
            if not rotates:
                return x
            swapped = mb.concat(values=mb.split(x=x, num_splits=2, axis=-1)[::-1], axis=-1)
            return mb.add(x=mb.mul(x=x, y=cos), y=mb.mul(x=swapped, y=sin))

        def remember(new: Value, cache: Value, i: int) -> Value:
            first, last = vector(i, 0, start, 0), vector(i + 1, self.groups, end, self.size)
            whole = mb.slice_update(x=mb.read_state(input=cache), update=new, begin=first, end=last)
            whole = mb.coreml_update_state(state=cache, value=whole)
            last = vector(i + 1, self.groups, keys, self.size)
            seen = mb.expand_dims(
                x=mb.slice_by_index(x=whole, begin=[i, 0, 0, 0], end=last), axes=[2]
            )
            repeated = mb.tile(x=seen, reps=[1, 1, self.heads // self.groups, 1, 1])
            return mb.reshape(x=repeated, shape=[1, self.heads, -1, self.size])

        for i in indices:
            attention, mlp = f"layers.{i}.self_attn", f"layers.{i}.mlp"
            h = self.norm(x, f"layers.{i}.input_layernorm")
            query = project(h, f"{attention}.q_proj", self.heads, rotates=True)
            key = remember(project(h, f"{attention}.k_proj", self.groups, True), caches[0], i)
            value = remember(project(h, f"{attention}.v_proj", self.groups, False), caches[1], i)
            h = mb.scaled_dot_product_attention(query=query, key=key, value=value, attn_mask=mask)
            h = mb.transpose(x=h, perm=[0, 2, 1, 3])
            h = mb.reshape(x=h, shape=[1, -1, self.heads * self.size])
            x = mb.add(x=x, y=self.dense(h, f"{attention}.o_proj"))
            h = self.norm(x, f"layers.{i}.post_attention_layernorm")
            gate = mb.silu(x=self.dense(h, f"{mlp}.gate_proj"))
            h = mb.mul(x=gate, y=self.dense(h, f"{mlp}.up_proj"))
            x = mb.add(x=x, y=self.dense(h, f"{mlp}.down_proj"))
        return self.norm(x, "norm") if self.depth - 1 in indices else x

    def caches(self) -> dict[str, Value]:
        names = ("keyCache", "valueCache")
        return {name: mb.state_tensor_placeholder(self.cache_shape, types.fp16) for name in names}


def vector(*numbers: Value) -> Value:
    return mb.concat(values=list(numbers), axis=0)


def ints(*shape: Any) -> Value:
    return mb.placeholder(shape, types.int32)


def halves(*shape: Any) -> Value:
    return mb.placeholder(shape, types.fp16)


def function(build: Callable[..., list[Value]], **inputs: Value) -> Value:
    with Function(inputs, opset_version=ct.target.iOS18) as made:
        made.set_outputs(build(*made.inputs.values()))
    return made


def save(path: Path, shapes: list[Any] | None = None, **functions: Value) -> None:
    program = Program()
    for name, each in functions.items():
        program.add_function(name, each)
    program.default_function_name = next(iter(functions))
    program.export_as_multifunction = len(functions) > 1
    passes = ["const_elimination", "const_deduplication", "dead_code_elimination"]
    ct.convert(
        program,
        inputs=shapes,
        minimum_deployment_target=ct.target.iOS18,
        compute_precision=ct.precision.FLOAT32,  # This leaves the types as they were built.
        pass_pipeline=ct.PassPipeline([f"common::{name}" for name in passes]),
        skip_model_load=True,
    ).save(str(path))


def write_package(model: Llama, folder: Path, context: int) -> None:
    def build(ids: Value, mask: Value, *caches: Value) -> list[Value]:
        new, seen = (mb.gather(x=mb.shape(x=mask), indices=axis) for axis in (2, 3))
        x = model.layers(model.embed(ids), range(model.depth), mb.sub(x=seen, y=new), mask, caches)
        return [mb.identity(x=model.dense(x, "lm_head"), name="logits")]

    new, seen = get_new_symbol(), get_new_symbol()
    inputs = {"inputIds": ints(1, new), "causalMask": halves(1, 1, new, seen), **model.caches()}
    new, seen = ct.RangeDim(1, context), ct.RangeDim(1, context)
    shapes = [ct.TensorType("inputIds", (1, new)), ct.TensorType("causalMask", (1, 1, new, seen))]
    save(folder / "model.mlpackage", shapes, main=function(build, **inputs))


def write_chunks(model: Llama, folder: Path, context: int, count: int, batch: int) -> None:
    def chunk(indices: list[int], tokens: int) -> Value:
        def build(x: Value, _: Value, mask: Value, current: Value, *caches: Value) -> list[Value]:
            x = model.layers(x, indices, mb.gather(x=current, indices=0), mask, caches)
            return [mb.identity(x=x, name="output_hidden_states")]

        inputs = {"hidden_states": halves(1, tokens, model.width), "position_ids": ints(tokens)}
        inputs |= {"causal_mask": halves(1, 1, tokens, context), "current_pos": ints(1)}
        return function(build, **inputs, **model.caches())

    def head(x: Value) -> list[Value]:
        parts = (model.dense(x, "lm_head", slice(row, row + WIDEST)) for row in rows)
        return [mb.identity(x=part, name=f"logits{i}") for i, part in enumerate(parts, 1)]

    rows = range(0, len(model.weights["lm_head.weight"]), WIDEST)
    embeddings = function(lambda ids: [model.embed(ids)], input_ids=ints(1, get_new_symbol()))
    shapes = [ct.TensorType("input_ids", ct.EnumeratedShapes([(1, 1), (1, batch)]))]
    save(folder / "llama_embeddings.mlpackage", shapes, main=embeddings)
    for i, part in enumerate(np.array_split(range(model.depth), count), 1):
        path = folder / f"llama_FFN_PF_chunk_{i:02}of{count:02}.mlpackage"
        save(path, infer=chunk(part.tolist(), 1), prefill=chunk(part.tolist(), batch))
    last = function(head, hidden_states=halves(1, 1, model.width))
    save(folder / "llama_lm_head.mlpackage", main=last)
    (folder / "meta.yaml").write_text(
        f"model_info:\n  parameters:\n    model_prefix: llama\n    context_length: {context}\n"
        f"    batch_size: {batch}\n    num_chunks: {count}\n    split_lm_head: {len(rows)}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a folder with config.json and safetensors")
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--context", type=int, default=512, help="the tokens that the cache holds")
    parser.add_argument("--chunks", type=int, help="cut the layers into so many chunks")
    parser.add_argument("--batch", type=int, default=64, help="the tokens of a chunk's prefill")
    args = parser.parse_args()
    if args.output.exists() or not (args.checkpoint / "config.json").is_file():
        parser.error("the checkpoint must have a config.json, and the output must not exist")
    model = Llama(args.checkpoint, args.context, as_convolutions=args.chunks is not None)
    if args.chunks is not None and not (
        0 < args.chunks <= model.depth and 1 < args.batch <= args.context
    ):
        parser.error(f"--chunks must be from 1 to {model.depth}, and --batch from 2 to the context")

    args.output.mkdir(parents=True)
    if args.chunks is None:
        write_package(model, args.output, args.context)
    else:
        write_chunks(model, args.output, args.context, args.chunks, args.batch)
    for name in ("config", "generation_config", "tokenizer", "tokenizer_config"):
        if (path := args.checkpoint / f"{name}.json").exists():
            shutil.copyfile(path, args.output / path.name)


if __name__ == "__main__":
    main()
