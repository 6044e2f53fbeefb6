"""A tiny Llama with random weights, as a Hugging Face folder and in NumPy."""

import json

import numpy as np
from scipy import special

from language import decoders

WIDTH, HEADS, GROUPS, SIZE, LAYERS, THETA = 32, 4, 2, 8, 2, 100


def weights():
    """Each is a bfloat16, and also an fp16."""
    shapes = {"model.embed_tokens": (decoders.VOCABULARY, WIDTH), "model.norm": (WIDTH,)}
    for i in range(LAYERS):
        layer = dict.fromkeys(["input_layernorm", "post_attention_layernorm"], (WIDTH,))
        layer |= {f"self_attn.{name}_proj": (HEADS * SIZE, WIDTH) for name in "qo"}
        layer |= {f"self_attn.{name}_proj": (GROUPS * SIZE, WIDTH) for name in "kv"}
        layer |= {f"mlp.{name}_proj": (96, WIDTH) for name in ("gate", "up")}
        layer["mlp.down_proj"] = (WIDTH, 96)
        shapes |= {f"model.layers.{i}.{name}": shape for name, shape in layer.items()}
    random = np.random.default_rng(0)
    return {
        f"{name}.weight": (len(shape) == 1) + random.integers(-32, 32, shape) / 128
        for name, shape in shapes.items()
    }


def write(folder):
    folder.mkdir()
    header, data = {}, b""
    for name, values in weights().items():
        raw = (values.astype(np.float32).view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    config = {"model_type": "llama", "hidden_size": WIDTH, "num_hidden_layers": LAYERS}
    config |= {"num_attention_heads": HEADS, "num_key_value_heads": GROUPS}
    config |= {"rms_norm_eps": 1e-5, "rope_theta": THETA}
    (folder / "config.json").write_text(json.dumps(config))
    decoders.tokenizer().save(str(folder / "tokenizer.json"))
    return folder


def logits_of(ids):
    w = {name[len("model.") : -len(".weight")]: value for name, value in weights().items()}
    turns = np.exp(1j * np.outer(range(len(ids)), THETA ** -(np.arange(0, SIZE, 2) / SIZE)))

    def norm(x, name):
        return x / np.sqrt(np.mean(x**2, -1, keepdims=True) + 1e-5) * w[name]

    def heads(x, name):
        x = (x @ w[name].T).reshape(len(ids), -1, SIZE).swapaxes(0, 1)
        return x.repeat(HEADS // len(x), axis=0)

    x = w["embed_tokens"][ids]
    for layer in (f"layers.{i}" for i in range(LAYERS)):
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (heads(h, f"{layer}.self_attn.{name}_proj") for name in "qkv")
        q, k = ((y[..., : SIZE // 2] + 1j * y[..., SIZE // 2 :]) * turns for y in (q, k))
        scores = (q @ k.conj().swapaxes(1, 2)).real / np.sqrt(SIZE)
        h = special.softmax(np.where(np.tri(len(ids)), scores, -np.inf), axis=-1) @ v
        x = x + h.swapaxes(0, 1).reshape(len(ids), -1) @ w[f"{layer}.self_attn.o_proj"].T
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (h @ w[f"{layer}.mlp.{name}_proj"].T for name in ("gate", "up"))
        x = x + (gate * special.expit(gate) * up) @ w[f"{layer}.mlp.down_proj"].T
    return norm(x, "norm") @ w["embed_tokens"].T
