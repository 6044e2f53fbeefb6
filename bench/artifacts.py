"""What is derived from a model's definition: made on first use, and kept in a cache folder."""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import coremltools as ct
import numpy as np
import torch

from bench import ort, vino
from bench.datasets import Array, Split, read_samples
from bench.models import MAX_TOKENS, MODELS

OUTPUT = "output"


def argument_parser(description: str | None, choices: list[str]) -> argparse.ArgumentParser:
    """The options that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cache", type=Path, required=True, help="where converted models are kept")
    parser.add_argument("--data", type=Path, required=True, help="holds imagenet/ and sst2/")
    parser.add_argument("--only", nargs="*", choices=choices, default=choices)
    return parser


class Artifacts:
    """The files of one model. Nothing that Russet made is kept, so none of them goes stale."""

    def __init__(self, name: str, cache: Path, data: Path) -> None:
        self.definition = MODELS[name]
        self._folder = cache / name
        self._data = data

    def samples(self, split: Split) -> Path:
        """A folder with one .npz a sample."""

        def write(folder: Path) -> None:
            folder.mkdir()
            for index, sample in enumerate(self.definition.samples(self._data, split)):
                np.savez(folder / f"{index:04}.npz", allow_pickle=False, **sample)

        return self.cached(split, write)

    def count(self, split: Split) -> int:
        return len(list(self.samples(split).iterdir()))

    def labels(self) -> list[int]:
        """The true class of each evaluation sample."""
        return self.definition.labels(self._data)

    def package(self, precision: Literal["fp16", "fp32"] = "fp16") -> Path:
        target = self.definition.target
        return self.cached(
            f"{precision}.mlpackage", lambda path: self._convert(precision, target).save(path)
        )

    def int4_package(self) -> Path:
        """Weights in blocks of 32, compressed by coremltools."""

        def write(path: Path) -> None:
            optimize = ct.optimize.coreml
            blocks = optimize.OpLinearQuantizerConfig(dtype="int4", granularity="per_block")
            config = optimize.OptimizationConfig(global_config=blocks)
            optimize.linear_quantize_weights(self._convert("fp16", "iOS18"), config).save(path)

        return self.cached("int4.mlpackage", write)

    def neural_network(self) -> Path:
        """In the older format, whose weights are fp32."""

        def write(path: Path) -> None:
            ct.convert(
                self._traced(),
                inputs=self._input_types(),
                outputs=[ct.TensorType(OUTPUT)],
                convert_to="neuralnetwork",
                skip_model_load=True,
            ).save(str(path))

        return self.cached("network.mlmodel", write)

    def onnx(self) -> Path:
        def write(path: Path) -> None:
            torch.onnx.export(
                self._network,
                tuple(self._example.values()),
                path,
                input_names=list(self._example),
                output_names=[OUTPUT],
                dynamic_axes=self.definition.ranged,
                opset_version=17,
                dynamo=False,
            )

        return self.cached("fp32.onnx", write)

    def qdq_onnx(self, recipe: ort.Recipe) -> Path:
        """ONNX Runtime's quantization, on the whole calibration set."""

        def write(path: Path) -> None:
            samples = read_samples(self.samples("calibrate"))
            ort.quantize(self.onnx(), samples, self.count("calibrate"), path, recipe)

        options = "-layers" * recipe.layers_only + "-unsigned" * recipe.unsigned
        return self.cached(f"qdq-{recipe.method}{options}.onnx", write)

    def int4_onnx(self) -> Path:
        return self.cached("int4.onnx", lambda path: ort.quantize_to_int4(self.onnx(), path))

    def int8_openvino(self) -> Path:
        def write(folder: Path) -> None:
            samples = read_samples(self.samples("calibrate"))
            vino.quantize(self.onnx(), samples, self.count("calibrate"), folder / "model.xml")

        return self.cached("int8-openvino", write) / "model.xml"

    def reference(self, count: int | None = None) -> list[Array]:
        """PyTorch's output for the first `count` evaluation samples, or for all."""

        def compute() -> list[Array]:
            samples = read_samples(self.samples("evaluate"), count)
            with torch.no_grad():
                return [self._network(*map(torch.from_numpy, s.values())).numpy() for s in samples]

        return self.arrays(f"reference-{count or 'all'}", compute)

    def arrays(self, name: str, compute: Callable[[], list[Array]]) -> list[Array]:
        with np.load(self.cached(f"{name}.npz", lambda path: np.savez(path, *compute()))) as file:
            return list(file.values())

    def cached(self, name: str, write: Callable[[Path], None]) -> Path:
        """The file or folder `name`, which `write` makes if it is not there yet."""
        path = self._folder / name
        if not path.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder, prefix=".") as staging:
                write(Path(staging, name))
                shutil.move(Path(staging, name), path)
        return path

    @cached_property
    def _network(self) -> torch.nn.Module:
        return self.definition.network().eval().requires_grad_(False)

    @cached_property
    def _example(self) -> dict[str, torch.Tensor]:
        sample = next(read_samples(self.samples("calibrate")))
        return {name: torch.from_numpy(array) for name, array in sample.items()}

    def _traced(self) -> Any:
        return torch.jit.trace(self._network, tuple(self._example.values()), check_trace=False)

    def _input_types(self) -> list[Any]:
        lengths: dict[str, Any] = {}
        types = []
        for name, tensor in self._example.items():
            shape = list(tensor.shape)
            for axis, length in self.definition.ranged.get(name, {}).items():
                shape[axis] = lengths.setdefault(length, ct.RangeDim(1, MAX_TOKENS))
            types.append(ct.TensorType(name, shape, tensor.numpy().dtype.type))
        return types

    def _convert(self, precision: str, target: str) -> Any:
        states = [
            ct.StateType(ct.TensorType(shape=buffer.shape, dtype=np.float16), name)
            for name, buffer in self._network.named_buffers()
            if name in self.definition.states
        ]
        return ct.convert(
            self._traced(),
            inputs=self._input_types(),
            outputs=[ct.TensorType(OUTPUT, dtype=np.float32)],
            states=states or None,
            minimum_deployment_target=ct.target[target],
            compute_precision=ct.precision.FLOAT16 if precision == "fp16" else ct.precision.FLOAT32,
            skip_model_load=True,
        )
