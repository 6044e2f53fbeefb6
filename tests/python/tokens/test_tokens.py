"""Ids and text against those of `tokenizers`."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tokenizers import Regex, Tokenizer, decoders
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre
from tokens.styles import (
    README,
    STYLES,
    as_bytes,
    byte_fallback,
    byte_level,
    random_texts,
    split,
)

import russet


@pytest.fixture
def load(tmp_path):
    """Saves a tokenizer, and has both libraries read the file."""

    def both(tokenizer):
        path = tmp_path / "tokenizer.json"
        text = json.dumps(tokenizer) if isinstance(tokenizer, dict) else tokenizer.to_str()
        path.write_text(text, "utf-8")
        return russet.Tokenizer(path), Tokenizer.from_file(str(path))

    return both


def check(ours, theirs, texts):
    for text in texts:
        ids = theirs.encode(text).ids
        assert ours.encode(text) == ids, ascii(text[:200])
        assert ours.decode(ids) == theirs.decode(ids, skip_special_tokens=False), ascii(text[:200])


def check_random_ids(ours, theirs):
    """Most of these cut characters in half. A few have no token."""
    rng = random.Random(1)
    for _ in range(300):
        ids = [rng.randrange(rng.choice([260, ours.size + 9])) for _ in range(rng.randrange(9))]
        assert ours.decode(ids) == theirs.decode(ids, skip_special_tokens=False), ids


@pytest.mark.parametrize("style", STYLES)
def test_each_style(load, style):
    ours, theirs = load(STYLES[style]())
    assert ours.size == theirs.get_vocab_size()
    check(ours, theirs, ["", README, *random_texts(400)])
    check_random_ids(ours, theirs)
    bare = theirs.encode("a <s> b", add_special_tokens=False).ids
    assert ours.encode("a <s> b", add_special_tokens=False) == bare


@pytest.mark.parametrize(
    "parts",
    [
        {"pre_tokenizer": pre.Sequence([pre.Digits(), as_bytes(use_regex=True)])},
        {"pre_tokenizer": pre.Sequence([split(r"\p{Lu}|\p{Ll}\p{M}|\p{M}|a\p{P}"), as_bytes()])},
        {"normalizer": norm.NFC()},
        {"normalizer": norm.NFKD()},
    ],
)
def test_characters_that_versions_of_unicode_disagree_on(load, parts):
    codes = [*range(0x80, 0x3400), *range(0xA400, 0xAC00), *range(0x10000, 0x20000)]
    text = "".join(f"a{chr(code)}\u0334 " for code in codes)
    ours, theirs = load(byte_level(as_bytes(), **parts))
    assert np.array_equal(ours.encode(text), theirs.encode(text).ids)


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    "behavior", ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
)
def test_split(load, behavior, invert):
    for pattern in (" ", Regex(r"[et\s]"), Regex("e*")):
        step = pre.Split(pattern, behavior, invert)
        check(*load(byte_level(step, as_bytes())), random_texts(60))


@pytest.mark.parametrize(
    "step",
    [
        pre.Digits(individual_digits=False),
        as_bytes(add_prefix_space=True, use_regex=True),
        split(r"^.|.$"),
        split(r"\d+|[\u4e00-\u9fa5\x41]+|[]\[]|(?<=t)h{1,2}?"),
        split(r"[\p{P}\p{S}]+|\P{L}"),
    ],
)
def test_other_pre_tokenizers(load, step):
    check(*load(byte_level(step, as_bytes())), random_texts(150))


@pytest.mark.parametrize("splits", [False, True])
@pytest.mark.parametrize("scheme", ["always", "first", "never"])
def test_metaspace(load, scheme, splits):
    steps = [pre.Digits(), pre.Metaspace(prepend_scheme=scheme, split=splits)]
    decoder = decoders.Sequence(
        [decoders.Metaspace(prepend_scheme=scheme), decoders.ByteFallback()]
    )
    tokenizer = byte_fallback(
        pre_tokenizer=pre.Sequence(steps), decoder=decoder, post_processor=None
    )
    check(*load(tokenizer), random_texts(100))


@pytest.mark.parametrize(
    "normalizer",
    [norm.NFC(), norm.NFD(), norm.NFKC(), norm.NFKD(), norm.Replace(Regex(" {2,}"), "▁")],
)
def test_normalizers(load, normalizer):
    awkward = ["\uac00\u11a7\u1100\u1161\u11a8", "a\u0301\u0323\u0301\u212b\ufdfa\u0958\u0344"]
    check(*load(byte_fallback(normalizer=normalizer)), awkward + random_texts(300))


@pytest.mark.parametrize("fuse", [False, True])
@pytest.mark.parametrize("unknown", [None, "<unk>"])
@pytest.mark.parametrize("falls_back", [False, True])
def test_characters_with_no_token(load, falls_back, unknown, fuse):
    settings = {"byte_fallback": falls_back, "unk_token": unknown, "fuse_unk": fuse}
    file = json.loads(byte_fallback(model=settings).to_str())
    file["model"]["vocab"]["gone"] = file["model"]["vocab"].pop("<0xF0>")
    check(*load(file), random_texts(100))


@pytest.mark.parametrize("ignores", [False, True])
def test_a_word_that_no_merge_makes(load, ignores):
    file = json.loads(STYLES["gpt2"]().to_str())
    file["model"]["ignore_merges"] = ignores
    file["model"]["vocab"]["qzq"] = len(file["model"]["vocab"])
    ours, theirs = load(file)
    check(ours, theirs, ["qzq", "qzq qzq"])
    assert len(ours.encode("qzq")) == (1 if ignores else 3)


@pytest.mark.parametrize(
    "decoder",
    [
        None,
        decoders.Sequence([decoders.Strip("▁", 1, 0), decoders.Replace(Regex("e+"), "E")]),
        decoders.Sequence([decoders.Fuse(), decoders.Strip("▁", 2, 0), decoders.Replace("e", "")]),
    ],
)
def test_other_decoders(load, decoder):
    check_random_ids(*load(byte_fallback(decoder=decoder)))


def test_an_older_file(load):
    file = json.loads(STYLES["mistral"]().to_str())
    del file["model"]["type"], file["model"]["ignore_merges"]
    file["model"]["merges"] = ["#version: 0.2", *map(" ".join, file["model"]["merges"])]
    file["pre_tokenizer"] = {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True}
    check(*load(file), random_texts(100))


@pytest.mark.parametrize("style", ["gpt2", "llama2", "qwen", "tekken"])
def test_long_runs(load, style):
    runs = [unit * 20_000 + "x" for unit in (" ", "\n", " \n", "A", "1", "-", "\u0301\u0323")]
    check(*load(STYLES[style]()), runs)


def test_a_run_past_the_default_match_limit_of_pcre2(load):
    ours, _ = load(byte_level(pre.Split(Regex(r"\s*[\r\n]+|\s+"), "removed"), as_bytes()))
    assert ours.encode("a" + " " * 12_000_000 + "b") == ours.encode("a b")


def test_threads_share_one(load):
    ours, theirs = load(STYLES["qwen-added"]())
    texts = [README[start:] for start in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ours.encode, texts)) == [theirs.encode(text).ids for text in texts]


def test_a_folder_and_a_file_as_an_editor_saves_it(tmp_path):
    theirs = STYLES["llama2"]()
    text = json.dumps(json.loads(theirs.to_str()), indent="\t", sort_keys=True, ensure_ascii=False)
    (tmp_path / "tokenizer.json").write_text(f"\n{text}\n\n", "utf-8-sig", newline="\r\n")
    ours = russet.Tokenizer(tmp_path)
    check(ours, theirs, [README])
    assert ours.decode(np.array(ours.encode("café", add_special_tokens=False))) == "café"
