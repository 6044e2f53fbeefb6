"""Each model of the benchmarks, defined once: its network, its samples and how it converts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torchvision
import transformers
from torch import nn

from bench import datasets
from bench.convolutional import Detector, UNet
from bench.datasets import Sample, Split
from bench.networks import MASKED, CachedGpt2, OneOutput, TextEncoder, settled

Sampler = Callable[[Path, Split], Iterator[Sample]]

MAX_TOKENS = 128
GPT2 = "distilbert/distilgpt2"
_TEXT_INPUTS = ("input_ids", "attention_mask")


@dataclass(frozen=True)
class Definition:
    network: Callable[[], nn.Module]
    # A sample's keys are the input names, in the order of the network's arguments.
    samples: Sampler
    labels: Callable[[Path], list[int]] = lambda _: []
    target: str = "iOS17"
    # For each input, the axes whose length ranges from 1 to MAX_TOKENS, and that length's name.
    ranged: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    # The buffers that become state.
    states: tuple[str, ...] = ()
    # NNCF has to be told.
    transformer: bool = False


def _pretrained(kind: Any, name: str) -> Any:
    return kind.from_pretrained(name, attn_implementation="eager", dtype=torch.float32)


def _pixels(mean: Any, std: Any) -> Sampler:
    def samples(data: Path, split: Split) -> Iterator[Sample]:
        for image in datasets.images(data, split):
            pixels = ((image - mean) / std).transpose(2, 0, 1)[None]
            yield {"pixel_values": np.ascontiguousarray(pixels, np.float32)}

    return samples


_IMAGENET_PIXELS = _pixels(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))


def _image_classifier(name: str, samples: Sampler, transformer: bool = False) -> Definition:
    return Definition(
        lambda: OneOutput(_pretrained(transformers.AutoModelForImageClassification, name)),
        samples,
        datasets.image_labels,
        transformer=transformer,
    )


def _timm(name: str) -> Definition:
    return Definition(
        lambda: timm.create_model(f"hf_hub:timm/{name}", pretrained=True),
        _IMAGENET_PIXELS,
        datasets.image_labels,
    )


def _untrained(make: Callable[[], nn.Module], side: int = 224) -> Definition:
    """With random weights and inputs, so it serves for timing alone."""

    def network() -> nn.Module:
        torch.manual_seed(0)
        return settled(make(), side)

    return Definition(network, _noise("pixel_values", 1, 3, side, side))


def _noise(name: str, *shape: int) -> Sampler:
    def samples(_: Path, split: Split) -> Iterator[Sample]:
        for x in datasets.random_source(split).standard_normal((4, *shape), np.float32):
            yield {name: x}

    return samples


def _tokens(name: str, **options: Any) -> Sampler:
    def samples(data: Path, split: Split) -> Iterator[Sample]:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        for sentence in datasets.sentences(data, split):
            tokens = tokenizer(sentence, truncation=True, max_length=MAX_TOKENS, **options)
            yield {key: np.array([tokens[key]], np.int32) for key in _TEXT_INPUTS}

    return samples


def _distilbert() -> Definition:
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    return Definition(
        lambda: TextEncoder(_pretrained(transformers.AutoModelForSequenceClassification, name)),
        _tokens(name, padding="max_length"),
        datasets.sentence_labels,
        transformer=True,
    )


def _minilm() -> Definition:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    return Definition(
        lambda: TextEncoder(_pretrained(transformers.AutoModel, name)),
        _tokens(name),
        ranged={key: {1: "tokens"} for key in _TEXT_INPUTS},
    )


def _whisper_encoder() -> Definition:
    name = "openai/whisper-tiny"

    def samples(_: Path, split: Split) -> Iterator[Sample]:
        extractor = transformers.WhisperFeatureExtractor.from_pretrained(name)
        random, rate = datasets.random_source(split), extractor.sampling_rate
        for seconds in (30, 20, 10, 5):
            sound = datasets.hum(random, seconds, rate)
            yield dict(extractor(sound, sampling_rate=rate, return_tensors="np"))

    return Definition(
        lambda: OneOutput(_pretrained(transformers.WhisperModel, name).encoder), samples
    )


def _linear_stack(rows: int) -> Definition:
    def network() -> nn.Module:
        torch.manual_seed(0)
        layers = [nn.Linear(2048, 2048) for _ in range(8)]
        for layer in layers:
            nn.init.kaiming_uniform_(layer.weight, nonlinearity="linear")
        return nn.Sequential(*layers)

    return Definition(network, _noise("x", 1, rows, 2048))


def gpt2_inputs(new_tokens: list[int], past: int) -> Sample:
    """What distilgpt2 takes to go on from `past` tokens that are in its state."""
    count = len(new_tokens)
    mask = np.triu(np.full((1, 1, count, past + count), MASKED, np.float32), past + 1)
    return {"input_ids": np.array([new_tokens], np.int32), "causal_mask": mask}


def plain_gpt2() -> Any:
    return _pretrained(transformers.AutoModelForCausalLM, GPT2)


def _distilgpt2() -> Definition:
    def samples(data: Path, split: Split) -> Iterator[Sample]:
        for tokens in _tokens(GPT2)(data, split):
            yield gpt2_inputs(tokens["input_ids"][0].tolist(), past=0)

    return Definition(
        lambda: CachedGpt2(plain_gpt2(), MAX_TOKENS),
        samples,
        target="iOS18",
        ranged={"input_ids": {1: "new"}, "causal_mask": {2: "new", 3: "all"}},
        states=("keys", "values"),
    )


# Chosen after the kernels were tuned.
UNTUNED = {
    "googlenet": _untrained(
        partial(torchvision.models.googlenet, aux_logits=False, init_weights=False)
    ),
    "efficientnetv2": _untrained(torchvision.models.efficientnet_v2_s),
    "resnext50": _untrained(torchvision.models.resnext50_32x4d),
}
MODELS = UNTUNED | {
    "resnet18": _timm("resnet18.a1_in1k"),
    "mobilenetv3": _timm("mobilenetv3_large_100.ra_in1k"),
    "efficientnet": _timm("efficientnet_b0.ra_in1k"),
    "resnet50": _image_classifier("microsoft/resnet-50", _IMAGENET_PIXELS),
    "distilbert": _distilbert(),
    "linear": _linear_stack(1),
    "linear128": _linear_stack(128),
    "mobilenetv2": _untrained(torchvision.models.mobilenet_v2),
    "yolo": _untrained(Detector, 640),
    "unet": _untrained(UNet, 256),
    "whisper": _whisper_encoder(),
    "vit": _image_classifier(
        "google/vit-base-patch16-224", _pixels(mean=0.5, std=0.5), transformer=True
    ),
    "minilm": _minilm(),
    "distilgpt2": _distilgpt2(),
}
