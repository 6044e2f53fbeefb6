"""MobileNetV3, with random weights, through ExecuTorch's Core ML back end and `russet run`."""

import subprocess
import tempfile
from pathlib import Path

import coremltools as ct
import numpy as np
import torch
import torchvision
from executorch.backends.apple.coreml.compiler import CoreMLBackend
from executorch.backends.apple.coreml.partition import CoreMLPartitioner
from executorch.exir import to_edge_transform_and_lower

from bench.networks import settled
from bench.report import Row, hardware, print_table, snr

SAMPLES = 16


def export(network: torch.nn.Module, example: torch.Tensor, precision: str) -> bytes:
    specs = CoreMLBackend.generate_compile_specs(
        compute_precision=ct.precision.FLOAT16 if precision == "fp16" else ct.precision.FLOAT32
    )
    edge = to_edge_transform_and_lower(
        torch.export.export(network, (example,)),
        partitioner=[CoreMLPartitioner(compile_specs=specs)],
    )
    return bytes(edge.to_executorch().buffer)


def measure(network: torch.nn.Module, images: list[torch.Tensor], precision: str) -> Row:
    with torch.no_grad():
        expected = np.stack([network(image).numpy() for image in images])
    with tempfile.TemporaryDirectory() as folder:
        program, data, results = (Path(folder, name) for name in ("m.pte", "x.npy", "y.npz"))
        program.write_bytes(export(network, images[0], precision))
        np.save(data, torch.stack(images).numpy())
        subprocess.run(["russet", "run", program, "--data", data, "-o", results, "-q"], check=True)
        (logits,) = np.load(results).values()
    equal = np.sum(logits.argmax(-1) == expected.argmax(-1))
    return {
        "Exported at": precision,
        "SNR, dB": f"{snr(logits, expected):.1f}",
        "Equal top-1": f"{equal} of {len(images)}",
    }


def main() -> None:
    torch.manual_seed(0)
    network = settled(torchvision.models.mobilenet_v3_small(), 224).eval()
    images = list(torch.randn(SAMPLES, 1, 3, 224, 224))
    print(hardware())
    print_table(
        "MobileNetV3 as a .pte, against PyTorch",
        [measure(network, images, precision) for precision in ("fp32", "fp16")],
    )


if __name__ == "__main__":
    main()
