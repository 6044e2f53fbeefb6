import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from api.command import command
from language.decoders import CONTEXT, logits_of, some_ids, tokenizer
from scipy import special, stats

import russet
from language import decoders

PROMPT = "The quick brown 世界"


@pytest.fixture(scope="module")
def model():
    with russet.LanguageModel(decoders.stateful(), precision="fp32", threads=1) as loaded:
        yield loaded


def finished(generation):
    pieces = list(generation)
    assert "".join(pieces) == generation.report.text
    assert len(pieces) == len(generation.report.tokens)
    return generation.report


def test_the_text_is_that_of_the_tokens(model):
    report = finished(model.generate(PROMPT, max_tokens=200, temperature=1, ignore_end=True))
    assert report.text == tokenizer().decode(report.tokens, skip_special_tokens=False)
    assert (report.stop, report.prompt_tokens) == ("max_tokens", len(tokenizer().encode(PROMPT)))


def test_any_object_with_encode_and_decode_serves(model):
    options = {"max_tokens": 200, "top_k": 100, "ignore_end": True, "seed": 1}
    expected = finished(model.generate(PROMPT, **options))
    own = russet.Tokenizer(decoders.stateful().parent)
    for other in (tokenizer(), own):
        with russet.LanguageModel(decoders.stateful(), tokenizer=other, precision="fp32") as loaded:
            report = finished(loaded.generate(PROMPT, **options))
        assert report.tokens == expected.tokens
        assert report.text == other.decode(report.tokens)
    with pytest.raises(russet.Error, match="have encode and decode, unlike int"):
        russet.LanguageModel(decoders.stateful(), tokenizer=3)


def test_tokens_come_as_they_are_computed_and_generations_are_apart(model):
    expected = [finished(model.generate(some_ids(4, seed), max_tokens=9)).tokens for seed in (0, 1)]
    both = [model.generate(some_ids(4, seed), max_tokens=9) for seed in (0, 1)]
    for count in range(1, 4):
        for generation, tokens in zip(both, expected, strict=True):
            next(generation)
            assert (generation.report.tokens, generation.report.stop) == (tokens[:count], None)
    with ThreadPoolExecutor(2) as pool:
        assert [len(rest) for rest in pool.map(list, both)] == [len(each) - 3 for each in expected]
    assert [generation.report.tokens for generation in both] == expected


def test_a_generation_outlives_its_closed_model():
    with russet.LanguageModel(decoders.chunks()) as closed:
        generation = closed.generate([1, 2], max_tokens=2, ignore_end=True)
    assert len(finished(generation).tokens) == 2
    with pytest.raises(russet.Error, match="closed"):
        closed.generate([1])


def test_it_stops_at_the_contexts_end(model):
    for room in (3, 0):
        report = finished(model.generate(some_ids(CONTEXT - room), ignore_end=True))
        assert (report.stop, len(report.tokens)) == ("context", room)
    assert finished(model.generate([1], max_tokens=0)).tokens == []


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("generation_config.json", lambda end: {"eos_token_id": [299, end]}),
        ("config.json", lambda end: {"eos_token_id": end}),
        ("tokenizer_config.json", lambda end: {"eos_token": tokenizer().id_to_token(end)}),
        ("russet.yaml", lambda end: {"model": "model.mlpackage", "end_tokens": end}),
    ],
)
def test_it_stops_at_the_end_token_that_a_file_names(model, tmp_path, name, contents):
    tokens = finished(model.generate(PROMPT, max_tokens=3)).tokens
    tokens = tokens[: tokens.index(tokens[-1]) + 1]
    folder = decoders.copy_of(decoders.stateful(), tmp_path)
    (folder / name).write_text(json.dumps(contents(tokens[-1])))
    report = russet.generate(folder, PROMPT, precision="fp32")
    assert (report.stop, report.tokens) == ("end_token", tokens)
    assert report.text == tokenizer().decode(tokens[:-1])


def test_the_usual_end_token_serves_if_no_file_names_one(model):
    reports = [finished(model.generate([1], temperature=100, seed=seed)) for seed in range(3)]
    ended = [report.tokens for report in reports if report.stop == "end_token"]
    assert ended
    assert all(t.index(tokenizer().token_to_id(decoders.END)) == len(t) - 1 for t in ended)


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": 0.6},
        {"top_k": 4},
        {"top_p": 0.5},
        {"top_k": 9, "top_p": 0.6, "temperature": 3},
    ],
    ids=str,
)
def test_draws_follow_the_distribution(model, options):
    logits = logits_of([5, 6])[-1] / options.get("temperature", 1)
    order = np.argsort(-logits)[: options.get("top_k")]
    chances = special.softmax(logits[order])
    chances = chances[np.cumsum(chances) - chances < options.get("top_p", 2)]
    draws = [
        finished(model.generate([5, 6], max_tokens=1, seed=seed, **options)).tokens[0]
        for seed in range(1000)
    ]
    counts = np.bincount(draws, minlength=logits.size)[order[: chances.size]]
    assert counts.sum() == len(draws)
    assert counts.all() or "top_k" not in options
    groups = np.minimum(np.arange(chances.size), 8)
    expected = np.bincount(groups, chances) / chances.sum() * len(draws)
    assert stats.chisquare(np.bincount(groups, counts), expected).pvalue > 0.001


def test_a_seed_gives_the_same_text_again(model):
    first, again, other = (
        finished(model.generate(PROMPT, max_tokens=20, temperature=1, seed=seed)).tokens
        for seed in (7, 7, 8)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("prompt", "options", "cause"),
    [
        ("", {}, "the prompt is empty"),
        ([], {}, "the prompt is empty"),
        ([1] * 301, {}, r"model\.mlpackage: the prompt has 301 tokens.* context of 300"),
        ([301], {}, "id 301 is outside the model's vocabulary of 301"),
        ([0.5], {}, "must be whole numbers"),
        ("a", {"temperature": -1}, "temperature must be 0 or more"),
        ("a", {"top_p": 0}, "top-p must be above 0"),
        ("a", {"max_tokens": -1}, "max_tokens must be from 0"),
    ],
)
def test_bad_requests_are_refused_at_once(model, prompt, options, cause):
    with pytest.raises(russet.Error, match=cause):
        model.generate(prompt, **options)


def test_progress_can_cancel(model):
    generation = model.generate(PROMPT, ignore_end=True, progress=lambda _, done, __: done < 2)
    with pytest.raises(russet.Error, match="cancelled"):
        list(generation)
    assert len(generation.report.tokens) == 2
    with pytest.raises(russet.Error, match="cannot go on"):
        next(generation)


def test_logits_that_overflow_are_an_error():
    with pytest.raises(russet.Error, match=r"logits are NaN .* `russet check --text`"):
        russet.generate(decoders.stateful(flaw="huge"), PROMPT)


def test_a_wrong_or_missing_tokenizer_is_named(tmp_path):
    folder = decoders.copy_of(decoders.chunks(), tmp_path)
    tokenizer(400).save(str(folder / "tokenizer.json"))
    done = command("generate", folder, "--prompt", "a")
    assert done.returncode == 2
    assert "tokenizer.json: this tokenizer has 400 tokens, but " in done.stderr
    assert "meta.yaml has a vocabulary of 301" in done.stderr
    given = ["--tokenizer", decoders.chunks(), "--max-tokens", "1"]
    assert command("generate", folder, "--prompt", "a", *given).returncode == 0

    (folder / "tokenizer.json").unlink()
    assert "no tokenizer.json in the model" in command("generate", folder, "--prompt", "a").stderr
    np.save(tmp_path / "ids.npy", np.array([[5, 6]], ">u2"))
    done = command("generate", folder, "--prompt-file", tmp_path / "ids.npy", "--max-tokens", "1")
    assert done.stdout.split() == [str(logits_of([5, 6])[-1].argmax())]


def test_the_command_streams_text_and_says_why_it_stopped():
    options = ["--prompt", PROMPT, "--temperature", "2", "--seed", "3", "--ignore-end"]
    report = json.loads(command("generate", decoders.chunks(), *options, "--json").stdout)
    expected = russet.generate(decoders.chunks(), PROMPT, temperature=2, seed=3, ignore_end=True)
    assert (report["text"], report["tokens"]) == (expected.text, expected.tokens)
    assert (report["version"], report["stop"]) == (1, "context")

    done = command("generate", decoders.chunks(), *options, encoding="utf-8")
    assert "stopped at the end of the context of 300" in done.stderr
    controls = {chr(code) for code in range(32)} - set("\n\t")
    assert controls & set(expected.text)
    spelled = "".join(
        f"\\x{ord(c):02x}" if c in controls or c == "\x7f" else c for c in report["text"]
    )
    assert done.stdout == spelled + "\n"
