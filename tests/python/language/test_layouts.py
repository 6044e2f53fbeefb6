import json
import shutil

import numpy as np
import pytest
from api.command import command
from formats.compiling import compile_package
from language.decoders import BATCH, CONTEXT, VOCABULARY, WINDOW, logits_of, some_ids

import russet
from language import decoders

LAYOUTS = {
    "stateful": decoders.stateful,
    "stateless": decoders.stateless,
    "padded": lambda: decoders.stateless((CONTEXT,), padding_mask=True),
    "enumerated": lambda: decoders.stateless((8, 64, CONTEXT), ending="probabilities"),
    "head not provable": lambda: decoders.stateless(ending="reshaped"),
    "chunks": decoders.chunks,
    "prefill gives one row": lambda: decoders.chunks("first", argmax="each"),
    "prefill skips the norm": lambda: decoders.chunks("unnormed", argmax="stacked"),
    "update mask": lambda: decoders.chunks(writes="mask"),
    "monolithic": decoders.monolithic,
}


def assert_right(path, lengths=(1, BATCH + 5, CONTEXT), **reference):
    """Both when every position gives logits, and when only a prompt's last does."""
    with russet.LanguageModel(path, precision="fp32", threads=1) as model:
        assert (model.context, model.vocabulary) == (CONTEXT, VOCABULARY)
        for length in lengths:
            ids = some_ids(length, seed=length)
            np.testing.assert_allclose(model.logits(ids), logits_of(ids, **reference), atol=0.01)
            prompt = ids[: CONTEXT - 6]
            generation = model.generate(prompt, max_tokens=6, ignore_end=True)
            assert len(list(generation)) == 6
            tokens = generation.report.tokens
            expected = logits_of(prompt + tokens[:-1], **reference)[-6:]
            assert np.all(expected[range(6), tokens] > expected.max(-1) - 0.02)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_numpys_logits(layout):
    assert_right(LAYOUTS[layout]())


def test_a_model_that_gives_only_the_last_position():
    assert_right(decoders.stateless(ending="last"), lengths=(1, 9))


def test_a_cache_is_shifted_past_its_sliding_window():
    assert_right(decoders.monolithic(rotates=True), lengths=(WINDOW, 50), window=WINDOW)


def test_a_sliding_mask_needs_its_window(tmp_path):
    model = decoders.stateful(mask="slidingAttentionMask")
    with pytest.raises(russet.Error, match=r"window of 'slidingAttentionMask' is unclear"):
        russet.LanguageModel(model)
    (tmp_path / "roles.yaml").write_text(f"model: {model}\nsliding_window: {WINDOW}\n")
    assert_right(tmp_path / "roles.yaml", window=WINDOW)


def test_chunks_may_be_compiled_and_named_by_their_tables(tmp_path):
    folder = decoders.copy_of(decoders.chunks(), tmp_path)
    for package in list(folder.glob("*.mlpackage")):
        stem = package.stem.replace("FFN_PF", "FFN_PF_lut4").replace("lm_head", "lm_head_lut6")
        compile_package(package, folder / f"{stem}.mlmodelc")
        shutil.rmtree(package)
    tables = {"lut_embeddings": 8, "lut_ffn": "4,8", "lut_lmhead": 6}
    decoders.write_meta(folder, model_prefix="tiny", num_chunks=2, **tables)
    assert_right(folder, lengths=[40])
    decoders.write_meta(folder, model_prefix="tiny", ffn="tiny_FFN_PF_lut4_chunk_01of02", **tables)
    assert_right(folder / "meta.yaml", lengths=[40])


def test_a_folder_may_hold_one_model():
    assert_right(decoders.stateful().parent, lengths=[3])


def test_an_unclear_role_is_named_and_a_file_can_settle_it(tmp_path):
    folder = decoders.copy_of(decoders.stateful(ids="x", mask="m", output="y"), tmp_path)
    roles = folder / "russet.yaml"
    for named, unclear in [
        ("", r"model.mlpackage: the role of the input 'x' \(int32 \[1, 1..300\]\) is unclear"),
        ("x: tokens", r"the role of the input 'm'.*roles: \{m: causal_mask\}"),
        ("x: tokens, m: causal_mask", r"which of the outputs \('y'\) has the role 'logits'"),
        ("x: token", r"russet.yaml: line 2: 'x' cannot have the role 'token'; did you mean"),
        ("z: tokens", r"russet.yaml: 'roles' names 'z', which is no input or output"),
        ("x: tokens, m: tokens", r"the input 'm' cannot have the role 'tokens'"),
    ]:
        roles.write_text(f"model: model.mlpackage\nroles: {{{named}}}\n")
        with pytest.raises(russet.Error, match=unclear):
            russet.LanguageModel(folder)
    text = "model: model.mlpackage\r\nroles: {x: Tokens, m: causal_mask, y: logits}\r\n"
    roles.write_text(text, "utf-8-sig")
    assert_right(folder, lengths=[5])


@pytest.mark.parametrize("shared", [True, False])
def test_a_file_can_list_the_parts(tmp_path, shared):
    names = ["embeddings", "FFN_PF_chunk_01of02", "FFN_PF_chunk_02of02", "lm_head"]
    parts = [str(decoders.chunks() / f"tiny_{name}.mlpackage") for name in names]
    (tmp_path / "m.yml").write_text(json.dumps({"model": parts, "shared_states": shared}))
    assert_right(tmp_path / "m.yml", lengths=[40])


def test_a_missing_chunk_is_named(tmp_path):
    folder = decoders.copy_of(decoders.chunks(), tmp_path)
    shutil.rmtree(folder / "tiny_FFN_PF_chunk_02of02.mlpackage")
    for arguments in (["generate", "--prompt", "a"], ["inspect"], ["check"], ["bench"]):
        done = command(*arguments, folder)
        assert (done.returncode, done.stdout) == (2, "")
        assert "meta.yaml: tiny_FFN_PF_chunk_02of02.mlpackage (chunk 2 of 2) is miss" in done.stderr
    (folder / "meta.yaml").unlink()
    with pytest.raises(russet.Error, match=r"holds 3 models, but no meta\.yaml"):
        russet.LanguageModel(folder)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("model_info:", "model_info: [", r"line \d+: this is not YAML"),
        ("model_info:", "model_inf:", "'model_info' is missing"),
        ("parameters:", "parameter:", "'model_info' has no 'parameters'"),
        ("num_chunks: 2", "num_chunks: two", r"line \d+: 'num_chunks' must be a whole number"),
        ("num_chunks: 2", "", "'num_chunks' is missing"),
        ("context_length: 300", "", "'context_length' is missing"),
        ("context_length: 300", "context_length: 512", "given as 512 tokens, .* holds only 300"),
        ("tiny_FFN_PF", "tiny_FFN_PF_chunk_01of03", "'num_chunks' is 2, but 'ffn' is"),
        ("tiny_lm_head.mlpackage", "", "'lm_head' must be a name"),
    ],
)
def test_a_damaged_meta_file_is_explained(tmp_path, old, new, cause):
    meta = decoders.copy_of(decoders.chunks(), tmp_path) / "meta.yaml"
    meta.write_text(meta.read_text().replace(old, new))
    with pytest.raises(russet.Error, match=rf"meta\.yaml: .*{cause}") as raised:
        russet.LanguageModel(meta.parent)
    assert raised.value.place.file == str(meta)


def test_inspect_and_check_take_the_folder():
    found = russet.inspect(decoders.chunks())
    assert found["kind"] == "language model in 4 parts"
    assert [interface["function"] for interface in found["interfaces"]][1:3] == [
        "tiny_FFN_PF_chunk_01of02.mlpackage: infer",
        "tiny_FFN_PF_chunk_01of02.mlpackage: prefill",
    ]
    assert (found["ops"]["conv"], found["ops"]["softmax"]) == (decoders.HEAD_PARTS, 4)
    assert "// tiny_lm_head.mlpackage" in russet.inspect_mil(decoders.chunks())
    alone = [russet.check(part).findings for part in decoders.chunks().glob("*.mlpackage")]
    assert len(russet.check(decoders.chunks()).findings) == sum(map(len, alone))


@pytest.mark.parametrize("layout", ["stateful", "stateless", "chunks"])
def test_bench_times_a_prompt_and_new_tokens(layout):
    lengths = ["--prompt-tokens", "20", "--new-tokens", "3"]
    done = command("bench", LAYOUTS[layout](), *lengths, "--runs", "2", "--profile", "--json")
    report = json.loads(done.stdout)
    assert (report["prompt_tokens"], report["new_tokens"], report["runs"]) == (20, 3, 2)
    assert min(report["prompt_tokens_per_second"], report["decode_tokens_per_second"]) > 0
    # The head sees one position, however many the layers do.
    head = 2 * VOCABULARY * decoders.WIDTH
    flops = [op["flops"] for op in report["ops"]]
    convolutions = sum(op["flops"] for op in report["ops"] if op["type"] == "conv")
    assert head in flops or head == convolutions


def test_bench_chooses_lengths_that_fit():
    for model in (decoders.stateful(), decoders.chunks()):
        report = russet.bench(model, runs=1)
        assert (report["prompt_tokens"], report["new_tokens"]) == (150, 64)
    with pytest.raises(russet.Error, match="longer than the model's context of 300"):
        russet.bench(decoders.chunks(), prompt_tokens=290, new_tokens=11)
