"""Other compressors of language models, each on the blocks' layers or as its makers ship it."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

import coremltools as ct
import torch
from coremltools.optimize.torch import layerwise_compression, palettization
from transformers import AutoModelForCausalLM

GROUP_SIZE = 8
BLOCK_LAYERS = r"model\.layers\.\d+\.\w+\.\w+_proj"


def load(checkpoint: Path, **options: Any) -> Any:
    model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32, **options)
    model.config.use_cache = False
    return model


def apple_palettes(package: Path, skipped: str, output: Path) -> None:
    """`skipped` names the tied embeddings."""
    optimize = ct.optimize.coreml
    palettes = optimize.OpPalettizerConfig(
        nbits=4,
        granularity="per_grouped_channel",
        group_size=GROUP_SIZE,
        num_kmeans_workers=os.cpu_count(),
    )
    config = optimize.OptimizationConfig(
        op_type_configs={"linear": palettes}, op_name_configs={skipped: None}
    )
    model = ct.models.MLModel(str(package), skip_model_load=True)
    optimize.palettize_weights(model, config).save(str(output))


def sensitive_kmeans(checkpoint: Path, windows: list[torch.Tensor]) -> Any:
    palettes = {"n_bits": 4, "granularity": "per_grouped_channel", "group_size": GROUP_SIZE}
    model = load(checkpoint)
    layers = [name for name, _ in model.named_modules() if re.fullmatch(BLOCK_LAYERS, name)]
    config = palettization.SKMPalettizerConfig.from_dict(
        {
            "module_name_configs": dict.fromkeys(layers, palettes),
            "calibration_nsamples": len(windows),
        }
    )
    with torch.enable_grad():
        return palettization.SKMPalettizer(model, config).compress(
            dataloader=windows,
            loss_fn=lambda model, ids: model(ids, labels=ids).loss,
            num_kmeans_workers=os.cpu_count(),
        )


def pytorch_gptq(checkpoint: Path, windows: list[torch.Tensor]) -> Any:
    """coremltools' GPTQ, to int4 in blocks of 32."""
    blocks = {"weight_dtype": "uint4", "granularity": "per_block", "block_size": 32}
    config = layerwise_compression.LayerwiseCompressorConfig.from_dict(
        {
            "global_config": {"algorithm": "gptq", **blocks},
            "layers": [r"model\.layers\.\d+"],
            "input_cacher": "gpt",
            "calibration_nsamples": len(windows),
        }
    )
    compressor = layerwise_compression.LayerwiseCompressor(load(checkpoint), config)
    return compressor.compress(windows, device="cpu", inplace=True)


def run_llama(program: Path, *arguments: object) -> None:
    subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)


def load_gguf(path: Path) -> Any:
    """Its weights, decoded. That spares it the error of llama.cpp's 8-bit activations."""
    return load(path.parent, gguf_file=path.name)
