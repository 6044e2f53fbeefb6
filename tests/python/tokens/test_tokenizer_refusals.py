"""What a tokenizer cannot do is refused, with the file and the cause."""

import functools
import json
import operator

import pytest
from tokens.styles import STYLES

import russet


def changed(folder, key, value):
    file = json.loads(STYLES["llama2"]().to_str())
    *parents, last = (int(part) if part.isdigit() else part for part in key.split("."))
    functools.reduce(operator.getitem, parents, file)[last] = value
    (folder / "tokenizer.json").write_text(json.dumps(file))
    return folder / "tokenizer.json"


def refusal(path):
    with pytest.raises(russet.Error) as raised:
        russet.Tokenizer(path)
    assert raised.value.place.file == str(path)
    return raised.value


def split(expression):
    return {"type": "Split", "pattern": {"Regex": expression}, "behavior": "Isolated"}


DOUBLE = {"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("version", "2.0", "version: 2.0"),
        ("novelty", 1, "setting novelty"),
        ("truncation", {"max_length": 8}, "truncation: "),
        ("padding", {"pad_id": 0}, "padding: "),
        ("model", {"type": "Unigram", "vocab": [["a", -1.5]]}, "model: Unigram"),
        ("model", {"vocab": {"a": 0}}, "a model without merges"),
        ("model.dropout", 0.1, "model.dropout"),
        ("model.end_of_word_suffix", "</w>", "model.end_of_word_suffix: '</w>'"),
        ("model.continuing_subword_prefix", "##", "model.continuing_subword_prefix"),
        ("model.novelty", True, "setting model.novelty"),
        ("added_tokens.0.content", "a" * 2000, "added_tokens[0]: so long a token"),
        ("normalizer.normalizers.1", {"type": "Lowercase"}, "normalizers[1]: Lowercase"),
        ("normalizer.normalizers", [DOUBLE] * 40, "normalizers[9]: a step that can lengthen"),
        ("pre_tokenizer", {"type": "Whitespace"}, "pre_tokenizer: Whitespace"),
        ("pre_tokenizer", split("a") | {"behavior": "Kept"}, "behavior: Kept"),
        ("pre_tokenizer", split(r"\w+"), r"pre_tokenizer.pattern: '\w'"),
        ("pre_tokenizer", split(r"\p{Han}"), r"'\p{Han}'"),
        ("pre_tokenizer", split("[a[b]]"), "'[' within brackets"),
        ("pre_tokenizer", split("[a-z&&b]"), "'&&' within brackets"),
        ("pre_tokenizer", split("a{1,3}+"), "'{1,3}+'"),
        ("pre_tokenizer", split("(?m:.)"), "'(?m:'"),
        ("post_processor", {"type": "RobertaProcessing"}, "post_processor: RobertaProcessing"),
        ("post_processor.single", [], "the text 0 times"),
        ("decoder", {"type": "WordPiece"}, "decoder: WordPiece"),
        ("decoder.decoders.3", {"type": "ByteFallback"}, "ByteFallback after Fuse"),
    ],
)
def test_any_other_part_is_refused_by_name(tmp_path, key, value, cause):
    error = refusal(changed(tmp_path, key, value))
    assert error.code == "unsupported"
    assert cause in str(error)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("model.vocab", None, "model.vocab is missing"),
        ("model.vocab.a", "1", "id of the token 'a' is not a whole number"),
        ("model.vocab.a", 2**40, "ids must be from 0 to"),
        ("model.vocab.a", 0, "'<unk>' and 'a' both have the id 0"),
        ("model.merges.2", "a b c", "model.merges[2] must be two tokens"),
        ("model.merges.2", ["a", 1], "model.merges[2] must be two tokens"),
        ("model.merges.2", ["a", "<s>"], "model.merges[2] needs the token 'a<s>'"),
        ("model.byte_fallback", "yes", "model.byte_fallback must be true or false"),
        ("pre_tokenizer", split("(a"), "pre_tokenizer.pattern is not a regular expression"),
        ("post_processor.special_tokens.<s>.ids", [10**6], "ids[0] is 1000000"),
        ("decoder.decoders.3.content", "ab", "content must be one character"),
    ],
)
def test_a_damaged_part(tmp_path, key, value, cause):
    error = refusal(changed(tmp_path, key, value))
    assert error.code == "bad_model"
    assert cause in str(error)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (b'{"model": {"vocab": {"a', "cut short"),
        (b"\n\x0e\n\x05<unk>", "not valid JSON at byte 2"),
        (b'{"model_max_length": 8}', "it has no 'model'"),
        (b'{"model": {}, "model": {}}', "'model' is given twice"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("{}".encode("utf-16"), "save it as UTF-8"),
        pytest.param(b"[" * 100_000, "'nesting'", id="deep"),
    ],
)
def test_another_file(tmp_path, contents, cause):
    (tmp_path / "t.json").write_bytes(contents)
    assert cause in str(refusal(tmp_path / "t.json"))


def test_a_folder_without_one(tmp_path):
    with pytest.raises(russet.Error, match=r"tokenizer\.json: cannot open"):
        russet.Tokenizer(tmp_path)


def test_an_expression_that_would_never_finish(tmp_path):
    tokenizer = russet.Tokenizer(changed(tmp_path, "pre_tokenizer", split(r"(a|aa)+\d")))
    with pytest.raises(russet.Error, match=r"json: pre_tokenizer\.pattern is too costly"):
        tokenizer.encode("a" * 200)


def test_bad_arguments(tmp_path):
    tokenizer = russet.Tokenizer(changed(tmp_path, "version", "1.0"))
    with pytest.raises(russet.Error, match=r"not UTF-8.* byte 2"):
        tokenizer.encode("é\ud800")
    with pytest.raises(russet.Error, match="must be a str, not bytes"):
        tokenizer.encode(b"a")
    with pytest.raises(russet.Error, match="an id must be from 0"):
        tokenizer.decode([-100])
