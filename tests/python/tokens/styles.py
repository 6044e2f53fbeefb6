"""Tiny tokenizers, trained by `tokenizers` and laid out as well-known models' are."""

import functools
import json
import random
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

README = (Path(__file__).parents[3] / "README.md").read_text("utf-8")
FOREIGN = "Grüße, café! Привет, мир. 你好，世界。 안녕 नमस्ते 🙂 It's 12345 I'LL\t\r\n\n    "  # noqa: RUF001
SPECIALS = ["<unk>", "<s>", "</s>"]
SPACES = "\t\n\v\f\r\x1c \x85\xa0\u1680\u180e\u2003\u200b\u2028\u202f\u3000\ufeff▁"


def words(digits):
    return (
        rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{digits}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )


UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
CASED_WORDS = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*|\p{{N}}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@functools.cache
def trained(byte_level):
    """As JSON."""
    tokenizer = Tokenizer(models.BPE())
    if byte_level:
        tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
        options = {"initial_alphabet": pre.ByteLevel.alphabet(), "special_tokens": SPECIALS}
    else:
        tokenizer.normalizer = norm.Replace(" ", "▁")
        options = {"special_tokens": SPECIALS + [f"<0x{byte:02X}>" for byte in range(256)]}
    # Merges cross the borders of words, so a border in the wrong place changes the ids.
    lines = README.splitlines(keepends=True) + [FOREIGN] * 20
    trainer = trainers.BpeTrainer(vocab_size=900, show_progress=False, **options)
    tokenizer.train_from_iterator(lines, trainer)
    file = json.loads(tokenizer.to_str())
    file["added_tokens"] = file["added_tokens"][: len(SPECIALS)]
    return json.dumps(file)


def assemble(byte_level, model, **parts):
    file = json.loads(trained(byte_level))
    file["model"] |= model
    tokenizer = Tokenizer.from_str(json.dumps(file))
    for name, part in parts.items():
        setattr(tokenizer, name, part)
    return tokenizer


def byte_level(*steps, model=(), **parts):
    parts = {"pre_tokenizer": pre.Sequence(list(steps)), "decoder": decoders.ByteLevel()} | parts
    return assemble(True, dict(model), **parts)


def byte_fallback(*last_decoders, model=(), **parts):
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), *last_decoders]
    parts = {"decoder": decoders.Sequence(steps), "post_processor": template("<s> $A")} | parts
    settings = {"byte_fallback": True, "fuse_unk": True, "unk_token": "<unk>"} | dict(model)
    return assemble(False, settings, **parts)


def template(single):
    return processors.TemplateProcessing(single=single, special_tokens=[("<s>", 1), ("</s>", 2)])


def split(expression):
    return pre.Split(Regex(expression), "isolated")


def as_bytes(**options):
    return pre.ByteLevel(**{"add_prefix_space": False, "use_regex": False} | options)


def with_added_tokens(tokenizer):
    tokenizer.add_special_tokens(
        [AddedToken("<mask>", lstrip=True), AddedToken("<e>", rstrip=True)]
    )
    tokenizer.add_tokens(
        [
            AddedToken("the", single_word=True, normalized=False),
            AddedToken("<e>x", normalized=False),
            AddedToken("   ", normalized=True),
            AddedToken("e\u0301 a", normalized=True),
            AddedToken("你好", lstrip=True, rstrip=True, single_word=True, normalized=True),
        ]
    )
    return tokenizer


def llama2():
    normalizer = norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")])
    return byte_fallback(decoders.Strip(" ", 1, 0), normalizer=normalizer)


def qwen():
    return byte_level(split(words(r"\p{N}")), as_bytes(), normalizer=norm.NFC())


def mistral():
    metaspace = pre.Metaspace(prepend_scheme="first", split=False)
    return byte_fallback(decoders.Strip(" ", 1, 0), pre_tokenizer=metaspace)


STYLES = {
    "gpt2": lambda: byte_level(as_bytes(use_regex=True), post_processor=processors.ByteLevel()),
    "smollm2": lambda: byte_level(pre.Digits(individual_digits=True), as_bytes(use_regex=True)),
    "llama2": llama2,
    "llama3": lambda: byte_level(
        split(words(r"\p{N}{1,3}")),
        as_bytes(),
        model={"ignore_merges": True},
        post_processor=processors.Sequence([processors.ByteLevel(), template("<s> $A </s>")]),
    ),
    "qwen": qwen,
    "gemma": lambda: byte_fallback(
        normalizer=norm.Replace(" ", "▁"), pre_tokenizer=pre.Split(" ", "merged_with_previous")
    ),
    "mistral": mistral,
    "tekken": lambda: byte_level(split(CASED_WORDS), as_bytes(), model={"ignore_merges": True}),
    "llama2-added": lambda: with_added_tokens(llama2()),
    "mistral-added": lambda: with_added_tokens(mistral()),
    "qwen-added": lambda: with_added_tokens(qwen()),
}


def random_texts(count, seed=0):
    """Words, spaces, marks, added tokens and characters from every plane, side by side."""
    rng = random.Random(seed)
    tokens = [
        *SPECIALS,
        "<mask>",
        "<e>",
        "<e>x",
        "the",
        "你好",
        "é a",
        "'s",
        "'LL",
        "'\u017f",
        "12",
    ]

    def excerpt(text):
        start = rng.randrange(len(text))
        return text[start : start + rng.randrange(12)]

    makers = [
        lambda: excerpt(README),
        lambda: excerpt(FOREIGN),
        lambda: " " * rng.randrange(5),
        lambda: rng.choice(SPACES),
        lambda: rng.choice(tokens),
        lambda: chr(rng.randrange(0x370)),
        lambda: chr(rng.randrange(0xD800)),
        lambda: chr(rng.randrange(0xE000, rng.choice([0x20000, 0x110000]))),
    ]
    return ["".join(rng.choice(makers)() for _ in range(rng.randrange(16))) for _ in range(count)]
