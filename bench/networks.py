"""PyTorch modules that give pretrained models a form that converts: tensors in, one tensor out."""

from typing import Any

import torch
from torch import Tensor, nn

# Added to the attention scores of hidden tokens. The usual lowest float overflows fp16.
MASKED = -1e4


class OneOutput(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Any:
        return self.model(x)[0]


class TextEncoder(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Any:
        bias = (1.0 - attention_mask[:, None, None, :].float()) * MASKED
        return self.model(input_ids, attention_mask=bias)[0]


class CachedGpt2(nn.Module):
    """GPT-2 with its keys and values in buffers, which become Core ML state.

    `causal_mask` has a row for each new token and a column for each token so far, so its shape
    says where in the cache the new tokens go.
    """

    keys: Tensor
    values: Tensor

    def __init__(self, model: Any, context: int) -> None:
        super().__init__()
        self.model = model
        self.heads = model.config.n_head
        self.head_size = model.config.n_embd // self.heads
        shape = (model.config.n_layer, 1, self.heads, context, self.head_size)
        self.register_buffer("keys", torch.zeros(shape))
        self.register_buffer("values", torch.zeros(shape))

    def forward(self, input_ids: Tensor, causal_mask: Tensor) -> Any:
        body = self.model.transformer
        end = causal_mask.shape[-1]
        start = end - input_ids.shape[-1]
        x = body.wte(input_ids) + body.wpe.weight[start:end]
        for layer, block in enumerate(body.h):
            query, key, value = (
                part.reshape(1, -1, self.heads, self.head_size).transpose(1, 2)
                for part in block.attn.c_attn(block.ln_1(x)).chunk(3, dim=-1)
            )
            self.keys[layer, :, :, start:end] = key
            self.values[layer, :, :, start:end] = value
            attended = nn.functional.scaled_dot_product_attention(
                query, self.keys[layer, :, :, :end], self.values[layer, :, :, :end], causal_mask
            )
            x = x + block.attn.c_proj(attended.transpose(1, 2).flatten(2))
            x = x + block.mlp(block.ln_2(x))
        return self.model.lm_head(body.ln_f(x))


def settled(model: nn.Module, side: int) -> nn.Module:
    """Fits an untrained image model's batch norms, which would let its activations fade away."""
    with torch.no_grad():
        for norm in model.modules():
            if isinstance(norm, nn.BatchNorm2d):
                norm.momentum = 1.0
        model.train()(torch.randn(1, 3, side, side))
    return model
