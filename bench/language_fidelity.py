"""A language model's perplexity and greedy tokens, in Russet and in PyTorch at fp32."""

import math
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import coremltools as ct
import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import russet
from bench.report import Row, hardware, print_table

WINDOW = 512
NEW_TOKENS = 64
# Weights are rounded to fp16 when they are converted, which moves logits by about this much.
NEAR_TIE = 0.02
PROMPTS = [
    "The capital of France is",
    "Once upon a time, a fox",
    "def fibonacci(n):\n",
    "The three laws of motion are",
    "To bake bread, first",
    "Dear Sir or Madam,",
    "12 + 30 =",
    "Le petit prince est",
    "In 1969, astronauts",
    "Q: Why is the sky blue?\nA:",
]


class Logits(torch.nn.Module):
    """A model without a cache, for a fixed number of tokens."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.mask = torch.full((1, 1, WINDOW, WINDOW), -math.inf).triu(1)
        self.positions = torch.arange(WINDOW)[None]

    def forward(self, ids: torch.Tensor) -> Any:
        inputs = {"attention_mask": self.mask, "position_ids": self.positions}
        return self.model(ids, **inputs, use_cache=False).logits


def convert_without_states(model: Any, path: Path) -> Path:
    ids = torch.zeros((1, WINDOW), dtype=torch.int32)
    ct.convert(
        torch.jit.trace(Logits(model).eval(), ids, check_trace=False),
        inputs=[ct.TensorType("input_ids", ids.shape, np.int32)],
        outputs=[ct.TensorType("logits")],
        minimum_deployment_target=ct.target.iOS17,
        skip_model_load=True,
    ).save(str(path))
    return path


def perplexity(model: Any, ids: list[int], windows: int) -> float:
    batches = torch.tensor(ids[: windows * WINDOW]).view(windows, 1, WINDOW)
    return math.exp(np.mean([model(batch, labels=batch).loss.item() for batch in batches]))


def greedy(model: Any, prompt: list[int]) -> list[tuple[int, float]]:
    """Each new token, and by how much its logit led."""
    steps, cache, ids = [], None, prompt
    for _ in range(NEW_TOKENS):
        output = model(torch.tensor([ids]), past_key_values=cache, use_cache=True)
        top = output.logits[0, -1].topk(2)
        cache, ids = output.past_key_values, [int(top.indices[0])]
        steps.append((ids[0], float(top.values[0] - top.values[1])))
    return steps


def compare_tokens(
    path: Path, prompts: list[list[int]], expected: list[list[tuple[int, float]]]
) -> Row:
    leads = []
    with russet.LanguageModel(path, precision="fp32") as model:
        for prompt, steps in zip(prompts, expected, strict=True):
            generation = model.generate(prompt, max_tokens=NEW_TOKENS, ignore_end=True)
            list(generation)
            pairs = zip(generation.report.tokens, steps, strict=True)
            leads.append(next((lead for ours, (theirs, lead) in pairs if ours != theirs), None))
    parted = [lead for lead in leads if lead is not None]
    return {
        "Prompts with equal tokens": len(leads) - len(parted),
        "Equal up to a near tie": sum(lead < NEAR_TIE for lead in parted),
        "Otherwise": sum(lead >= NEAR_TIE for lead in parted),
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a Hugging Face folder")
    parser.add_argument("models", type=Path, nargs="*", help="default: convert it without states")
    parser.add_argument("--text", type=Path, required=True)
    parser.add_argument("--windows", type=int, default=8)
    args = parser.parse_args()

    torch.set_grad_enabled(False)
    source = AutoModelForCausalLM.from_pretrained(args.checkpoint, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(args.checkpoint)
    theirs = perplexity(source, tokenizer.encode(args.text.read_text("utf-8")), args.windows)
    prompts = [tokenizer.encode(prompt) for prompt in PROMPTS]
    expected = [greedy(source, prompt) for prompt in prompts] if args.models else []

    def row(path: Path) -> Row:
        ours = russet.evaluate(
            path, text=args.text, tokenizer=args.checkpoint, window=WINDOW, max_samples=args.windows
        ).perplexity
        return {
            "Model": path.name,
            "Perplexity": f"{ours:.3f}",
            "PyTorch": f"{theirs:.3f}",
            "Difference": f"{ours / theirs - 1:+.3%}",
            **(compare_tokens(path, prompts, expected) if expected else {}),
        }

    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        paths = args.models or [convert_without_states(source, Path(folder, "stateless.mlpackage"))]
        print_table(f"{args.checkpoint.name}, {args.windows} windows of {WINDOW}", map(row, paths))


if __name__ == "__main__":
    main()
