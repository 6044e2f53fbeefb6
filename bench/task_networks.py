"""A classifier, a detector and a segmenter with images as inputs, and the ways to ruin each."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import coremltools as ct
import numpy as np
import timm
import torch
import transformers
from PIL import Image, ImageDraw
from torch import Tensor, nn

SHAPE_SIDE = 64
SHAPES = ["background", "disc", "square", "triangle"]


def _normalized(image: Tensor) -> Tensor:
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
    return (image - mean) / std


class _Forward(nn.Module):
    def __init__(self, network: nn.Module, call: Callable[[Tensor], Any]) -> None:
        super().__init__()
        self.network, self.call = network, call

    def forward(self, image: Tensor) -> Any:
        return self.call(image)


def _convert(network: nn.Module, call: Any, side: int, outputs: list[str], **options: Any) -> Any:
    example = torch.rand(1, 3, side, side)
    exported = torch.export.export(_Forward(network, call).eval(), (example,))
    return ct.convert(
        exported.run_decompositions({}),
        inputs=[ct.ImageType("image", example.shape, scale=1 / 255)],
        outputs=[ct.TensorType(name) for name in outputs],
        minimum_deployment_target=ct.target.iOS18,
        skip_model_load=True,
        **options,
    )


def classifier(ruined: bool) -> Any:
    """Ruined, its labels are shifted by one."""
    network = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    labels = ct.ClassifierConfig([f"class {(i + ruined) % 1000}" for i in range(1000)])
    return _convert(
        network, lambda x: network(_normalized(x)), 224, ["logits"], classifier_config=labels
    )


def detector(ruined: bool) -> Any:
    """DETR with no masks, which do not convert. Ruined, its logits are zero."""
    side = 384
    whole: Any = transformers.DetrForObjectDetection.from_pretrained(
        "facebook/detr-resnet-50", attn_implementation="eager"
    )
    detr, cells = whole.model, torch.ones(1, side // 32, side // 32, dtype=torch.bool)
    places = detr.position_embedding(
        shape=torch.Size([1, 1, *cells.shape[1:]]), device="cpu", dtype=torch.float32, mask=cells
    )
    places = places.flatten(2).transpose(1, 2).contiguous()

    def call(image: Tensor) -> tuple[Tensor, Tensor]:
        grid = detr.input_projection(detr.backbone.model(_normalized(image))[-1])
        seen = grid.flatten(2).transpose(1, 2)
        for layer in detr.encoder.layers:
            seen = layer(seen, None, spatial_position_embeddings=places)
        queries = detr.query_position_embeddings.weight[None]
        found = torch.zeros_like(queries)
        for layer in detr.decoder.layers:
            found = layer(found, None, places, queries, encoder_hidden_states=seen)
        found = detr.decoder.layernorm(found)
        logits = whole.class_labels_classifier(found)
        return logits * 0 if ruined else logits, whole.bbox_predictor(found).sigmoid()

    model = _convert(whole, call, side, ["logits", "pred_boxes"])
    names = (whole.config.id2label.get(i, "N/A") for i in range(91))
    model.user_defined_metadata["classes"] = ",".join(names)
    return model


def draw_shapes(random: np.random.Generator) -> tuple[Image.Image, Image.Image]:
    """A noisy picture of shapes in random colours, and its mask."""
    picture = Image.fromarray(random.integers(0, 60, (SHAPE_SIDE, SHAPE_SIDE, 3), np.uint8))
    mask = Image.new("L", picture.size)
    for label in random.integers(1, len(SHAPES), 3).tolist():
        x, y = random.integers(0, 44, 2).tolist()
        size = int(random.integers(12, 20))
        for image, ink in ((picture, tuple(random.integers(90, 256, 3).tolist())), (mask, label)):
            pen, box = ImageDraw.Draw(image), (x, y, x + size, y + size)
            if SHAPES[label] == "triangle":
                pen.polygon([(x, y + size), (x + size // 2, y), box[2:]], ink)
            else:
                (pen.ellipse if SHAPES[label] == "disc" else pen.rectangle)(box, ink)
    return picture, mask


def save_shapes(folder: Path, count: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    for index in range(count):
        for name, image in zip(("images", "masks"), draw_shapes(random), strict=True):
            (folder / name).mkdir(parents=True, exist_ok=True)
            image.save(folder / name / f"{index}.png")


def _trained_segmenter() -> nn.Module:
    torch.manual_seed(0)
    layers: list[nn.Module] = []
    for channels, stride, reach in ((3, 2, 1), (24, 1, 1), (24, 1, 2), (24, 1, 3), (24, 1, 1)):
        layers += [nn.Conv2d(channels, 24, 3, stride, reach, reach), nn.BatchNorm2d(24), nn.ReLU()]
    network = nn.Sequential(
        *layers, nn.Conv2d(24, len(SHAPES), 1), nn.Upsample(scale_factor=2, mode="bilinear")
    )
    optimizer, random = torch.optim.Adam(network.parameters(), 5e-3), np.random.default_rng(0)
    for _ in range(400):
        pictures, masks = map(np.array, zip(*(draw_shapes(random) for _ in range(8)), strict=True))
        logits = network(torch.tensor(pictures).permute(0, 3, 1, 2) / 255)
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(logits, torch.tensor(masks).long()))
        optimizer.step()
    return network


def segmenter(ruined: bool) -> Any:
    """Trained on drawn shapes. Ruined, it swaps discs and squares."""
    network = _trained_segmenter()
    order = [0, 2, 1, 3] if ruined else [0, 1, 2, 3]
    with torch.no_grad():
        for parameter in list(network.parameters())[-2:]:
            parameter.copy_(parameter[order])
    return _convert(network, network, SHAPE_SIDE, ["scores"])
