"""ONNX Runtime, the peer."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from bench.datasets import Sample

VERSION: str = onnxruntime.__version__


def session_options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return options


def session(model: Path, threads: int, exact: bool = False) -> Any:
    """0 threads means every core. `exact` avoids the faster int8 kernels that can saturate."""
    options = session_options(threads)
    # Its threads spin while it runs, but must not take cores from the contender whose turn is next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Recipe(NamedTuple):
    """The options of `quantize_static` that the benchmarks vary."""

    method: str = "MinMax"
    # By default it quantizes every op that it can, even the addition of an attention mask. This
    # takes convolutions and linear layers alone, and leaves a MatMul's result in float.
    layers_only: bool = False
    # How many samples' tensors it holds at once; 0 for all.
    stride: int = 0
    # Its kernels for uint8 activations are the faster ones on x86, and can saturate.
    unsigned: bool = False


class _Reader(quantization.CalibrationDataReader):
    def __init__(self, samples: Iterable[Sample], count: int) -> None:
        self._samples = self._range = iter(samples)
        self._count = count

    def __len__(self) -> int:
        return self._count

    def set_range(self, start_index: int, end_index: int) -> None:
        self._range = islice(self._samples, end_index - start_index)

    def get_next(self) -> Sample | None:
        return next(self._range, None)


def quantize(
    model: Path, samples: Iterable[Sample], count: int, output: Path, recipe: Recipe
) -> None:
    """8-bit activations and per-channel int8 weights, in the QDQ format, from `count` samples."""
    options: dict[str, Any] = {"extra_options": {"CalibStridedMinMax": recipe.stride}}
    if recipe.layers_only:
        graph = onnx.load(model).graph
        weights = {tensor.name for tensor in graph.initializer}
        # With Relu among them, it takes the range after that op and not before.
        options["op_types_to_quantize"] = ["Conv", "Gemm", "MatMul", "Relu"]
        options["nodes_to_exclude"] = [
            node.name
            for node in graph.node
            if node.op_type == "MatMul" and node.input[1] not in weights
        ]
        options["extra_options"]["OpTypesToExcludeOutputQuantization"] = ["MatMul"]
    quantization.quantize_static(
        model,
        output,
        _Reader(samples, count),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
        activation_type=quantization.QuantType["QUInt8" if recipe.unsigned else "QInt8"],
        weight_type=quantization.QuantType.QInt8,
        calibrate_method=quantization.CalibrationMethod[recipe.method],
        **options,
    )


def quantize_to_int4(model: Path, output: Path) -> None:
    """MatMulNBits, on symmetric blocks of 32, with fp32 arithmetic."""
    quantizer = MatMulNBitsQuantizer(onnx.load(model), block_size=32, is_symmetric=True)
    quantizer.process()
    onnx.save(quantizer.model.model, output)
