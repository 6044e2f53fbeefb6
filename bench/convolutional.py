"""A detector and a segmenter shaped like well-known networks, for timing on random weights."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, act: Any = nn.SiLU) -> Any:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), act())


class _CrossStage(nn.Module):
    """Half of the channels go through bottlenecks, and every stage's result is joined."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.first = _conv(inputs, outputs, 1)
        self.stages = nn.ModuleList(
            nn.Sequential(_conv(half, half), _conv(half, half)) for _ in range(depth)
        )
        self.last = _conv((2 + depth) * half, outputs, 1)
        self.residual = residual

    def forward(self, x: Tensor) -> Any:
        parts = list(self.first(x).chunk(2, 1))
        for stage in self.stages:
            parts.append(stage(parts[-1]) + parts[-1] if self.residual else stage(parts[-1]))
        return self.last(torch.cat(parts, 1))


class _PoolPyramid(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = _conv(channels, channels // 2, 1)
        self.last = _conv(2 * channels, channels, 1)

    def forward(self, x: Tensor) -> Any:
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.last(torch.cat(parts, 1))


class Detector(nn.Module):
    """The layers of YOLOv8n. It gives four distances and 80 scores for each anchor."""

    BINS = 16
    CLASSES = 80

    def __init__(self) -> None:
        super().__init__()
        widths, depths = (16, 32, 64, 128, 256), (1, 2, 2, 1)
        self.stem = _conv(3, widths[0], stride=2)
        self.backbone = nn.ModuleList(
            nn.Sequential(_conv(a, b, stride=2), _CrossStage(b, b, depth, residual=True))
            for (a, b), depth in zip(pairwise(widths), depths, strict=True)
        )
        self.pyramid = _PoolPyramid(256)
        self.up = nn.ModuleList([_CrossStage(384, 128), _CrossStage(192, 64)])
        self.shrink = nn.ModuleList([_conv(64, 64, stride=2), _conv(128, 128, stride=2)])
        self.down = nn.ModuleList([_CrossStage(192, 128), _CrossStage(384, 256)])
        self.boxes, self.scores = (
            nn.ModuleList(
                nn.Sequential(_conv(width, size), _conv(size, size), nn.Conv2d(size, size, 1))
                for width in widths[2:]
            )
            for size in (4 * self.BINS, self.CLASSES)
        )
        self.expectation = nn.Conv2d(self.BINS, 1, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        maps = [x := stage(x) for stage in self.backbone][1:]
        maps[2] = self.pyramid(maps[2])
        for i, join in zip((1, 0), self.up, strict=True):
            doubled = functional.interpolate(maps[i + 1], scale_factor=2.0)
            maps[i] = join(torch.cat([doubled, maps[i]], 1))
        for i in (1, 2):
            maps[i] = self.down[i - 1](torch.cat([self.shrink[i - 1](maps[i - 1]), maps[i]], 1))
        boxes, scores = (
            torch.cat([head(x).flatten(2) for head, x in zip(heads, maps, strict=True)], 2)
            for heads in (self.boxes, self.scores)
        )
        bins = boxes.reshape(1, 4, self.BINS, -1).transpose(1, 2).softmax(1)
        return torch.cat([self.expectation(bins).reshape(1, 4, -1), scores.sigmoid()], 1)


class UNet(nn.Module):
    """Four levels from 32 channels up, with transposed convolutions."""

    def __init__(self) -> None:
        super().__init__()

        def twice(inputs: int, outputs: int) -> Any:
            return nn.Sequential(*(_conv(n, outputs, act=nn.ReLU) for n in (inputs, outputs)))

        widths = (32, 64, 128, 256, 512)
        self.down = nn.ModuleList(twice(a, b) for a, b in pairwise((3, *widths)))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, 2) for a, b in pairwise(widths[::-1]))
        self.up = nn.ModuleList(twice(a, b) for a, b in pairwise(widths[::-1]))
        self.last = nn.Conv2d(widths[0], 2, 1)

    def forward(self, x: Tensor) -> Any:
        maps = [self.down[0](x)]
        for level in self.down[1:]:
            maps.append(level(functional.max_pool2d(maps[-1], 2)))
        x = maps.pop()
        for grow, level in zip(self.grow, self.up, strict=True):
            x = level(torch.cat([maps.pop(), grow(x)], 1))
        return self.last(x)
