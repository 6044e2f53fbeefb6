"""OpenVINO, a peer."""

from collections.abc import Callable, Iterable
from pathlib import Path

import nncf
import openvino

from bench.datasets import Array, Sample

VERSION: str = openvino.__version__.partition("-")[0]


def runner(model: Path, threads: int) -> Callable[[Sample], Array]:
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        # Left alone, it takes bf16 where the processor has that, and pins the caller's thread.
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,
    }
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda sample: request.infer(sample, share_inputs=True)[0]


def quantize(model: Path, samples: Iterable[Sample], count: int, output: Path) -> None:
    """With NNCF's defaults. The weights go beside `output`, which is an .xml file."""
    data = nncf.Dataset(list(samples))
    quantized = nncf.quantize(openvino.Core().read_model(model), data, subset_size=count)
    openvino.save_model(quantized, output, compress_to_fp16=False)
