"""evaluate, compare and check, on a text."""

import json

import numpy as np
import pytest
from api.command import command
from language.decoders import CONTEXT, STORY, logits_of, some_ids, tokenizer
from scipy import special

import russet
from language import decoders


def predictions(ids, window, flaw=None):
    """The positions that are scored, and the log-probabilities of the token at each."""
    starts = range(0, len(ids), window)
    logits = np.concatenate([logits_of(ids[at : at + window], flaw)[:-1] for at in starts])
    return [i for i in range(len(ids)) if i % window], special.log_softmax(logits, axis=-1)


def perplexity(ids, window, flaw=None):
    positions, predicted = predictions(ids, window, flaw)
    losses = -predicted[range(len(positions)), np.take(ids, positions)]
    value = np.exp(losses.mean())
    return value, value * losses.std(ddof=1) / np.sqrt(losses.size)


@pytest.fixture
def story(tmp_path):
    (tmp_path / "story.txt").write_text(STORY, "utf-8")
    return tmp_path / "story.txt"


@pytest.mark.parametrize("model", [decoders.stateful, decoders.stateless, decoders.chunks])
@pytest.mark.parametrize(
    ("count", "window", "scored"), [(100, 40, 97), (81, 40, 78), (320, None, 318)]
)
def test_perplexity_is_numpys(model, count, window, scored):
    ids = some_ids(count)
    report = russet.evaluate(model(), text=ids, window=window, precision="fp32")
    expected = perplexity(ids, window or CONTEXT)
    assert (report.perplexity, report.standard_error) == pytest.approx(expected, rel=1e-3)
    assert (report.tokens, report.window) == (scored, window or CONTEXT)


def test_text_is_read_however_it_was_saved(tmp_path):
    text = "The quick fox\nGrüße\n\nthe lazy dog\n"
    ids = tokenizer().encode(text).ids
    (tmp_path / "plain").write_bytes(text.encode())
    (tmp_path / "windows").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "mac").write_bytes(text.replace("\n", "\r").encode())
    np.save(tmp_path / "ids.npy", np.array([ids], np.uint16))
    expected = russet.evaluate(decoders.chunks(), text=ids).perplexity
    for path in tmp_path.iterdir():
        for given in (None, tokenizer()):
            report = russet.evaluate(decoders.chunks(), text=path, tokenizer=given)
            assert report.perplexity == expected


def test_the_command_takes_the_first_windows(story):
    arguments = ["evaluate", decoders.chunks(), "--text", story, "--window", "32"]
    report = json.loads(command(*arguments, "--max-samples", "2", "--json").stdout)
    expected, _ = perplexity(tokenizer().encode(STORY).ids[:64], 32)
    assert report["perplexity"] == pytest.approx(expected, rel=5e-3)
    assert (report["version"], report["tokens"], report["windows"]) == (1, 62, 2)
    done = command(*arguments, "--max-samples", "2")
    assert f"Perplexity {report['perplexity']:.3f} +/- " in done.stdout
    assert "worse than guessing" in done.stderr


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "the text is empty"),
        (b"\xef\xbb\xbf \r\n", "the text is empty"),
        (b"a", "only one token"),
        (b"caf\xe9 au lait", "UTF-8"),
        ("some text".encode("utf-16"), "save it as UTF-8"),
        ("some text".encode("utf-16-le"), "not text"),
        (np.zeros(0, np.int32), "the text is empty"),
        (np.zeros(4), "must be integers, not fp64"),
        (np.zeros((2, 4), np.int64), "one row"),
        (np.array([1, 2**40]), "token 1 has the id 1099511627776, but .* vocabulary of 301"),
    ],
)
def test_a_bad_text_is_named(tmp_path, contents, cause):
    path = tmp_path / "bad.npy"
    path.write_bytes(contents) if isinstance(contents, bytes) else np.save(path, contents)
    with pytest.raises(russet.Error, match=rf"bad\.npy: .*{cause}") as raised:
        russet.evaluate(decoders.stateful(), text=path)
    assert raised.value.code == "bad_data"


def test_options_that_do_not_go_together_are_refused(story):
    model = decoders.stateful()
    for arguments, cause in [
        (
            ["evaluate", model, "--text", story, "--window", "301"],
            "longer than the model's context",
        ),
        (["check", model, "--window", "8"], "need --text"),
        (["compare", model, model], "--data is required, or --text"),
        (["compare", model, model, "--text", story, "--min-agreement", "2"], "from 0 to 1"),
    ]:
        done = command(*arguments)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("layout", [decoders.stateful, decoders.chunks])
def test_compare_gives_numpys_figures_and_finds_the_layer(layout, story):
    options = {"text": story, "window": 100, "max_samples": 2, "precision": "fp32"}
    report = russet.compare(layout(), layout(flaw="noisy"), **options)
    ids = tokenizer().encode(STORY).ids[:200]
    (positions, a), (_, b) = predictions(ids, 100), predictions(ids, 100, "noisy")
    kl = (np.exp(a) * (a - b)).sum(-1)
    expected = {
        "perplexity_a": perplexity(ids, 100)[0],
        "perplexity_b": perplexity(ids, 100, "noisy")[0],
        "kl_mean": kl.mean(),
        "kl_p99": np.percentile(kl, 99, method="inverted_cdf"),
    }
    assert {name: report[name] for name in expected} == pytest.approx(expected, rel=5e-3)
    assert report["agreement"] == pytest.approx(np.mean(a.argmax(-1) == b.argmax(-1)), abs=0.011)

    worst, at = report["worst_positions"][0], kl.argmax()
    assert (worst["position"], len(report["worst_positions"])) == (positions[at], 10)
    assert worst["context_ids"] == ids[: positions[at]][-min(10, positions[at] % 100) :]
    assert worst["context"] == tokenizer().decode(worst["context_ids"])
    chosen = [worst[side]["id"] for side in ("actual", "a", "b")]
    assert chosen == [ids[positions[at]], a[at].argmax(), b[at].argmax()]
    assert report["first_wrong_layer"]["name"] == "v1"
    assert ("02of02" in report["first_wrong_layer"]["function"]) == (layout is decoders.chunks)


def test_layouts_can_be_compared_with_each_other(story):
    report = russet.compare(decoders.stateless(), decoders.chunks(), text=story, max_samples=1)
    assert report["kl_mean"] < 1e-4
    assert (report["layers"], report["first_wrong_layer"]) == ([], None)
    same = russet.compare(decoders.chunks(), decoders.chunks(), text=some_ids(9), min_agreement=1)
    assert (same["kl_mean"], same["agreement"], same["passed"]) == (0, 1, True)
    assert (same["worst_positions"], same["first_wrong_layer"]) == ([], None)


def test_a_model_that_overflows_fails_the_gate_and_is_traced(story, tmp_path):
    models = [decoders.chunks(), decoders.chunks(flaw="huge")]
    options = ["--text", story, "--max-samples", "1", "--min-agreement", "0.5"]
    done = command("compare", *models, *options, "--html", tmp_path / "page.html")
    assert done.returncode == 1
    assert done.stdout.startswith("Failed: the perplexity goes from")
    assert "linear 'v1', with an accumulated SNR of -inf dB" in done.stdout
    assert "The positions that differ most" in (tmp_path / "page.html").read_text()
    assert json.loads(command("compare", *models, *options, "--json").stdout)["kl_mean"] > 1e300


@pytest.mark.parametrize("layout", [decoders.stateful, decoders.chunks])
def test_check_names_the_first_op_that_overflows(layout, story):
    def seen(model):
        report = russet.check(model, text=story, window=40, max_samples=2)
        return report, [finding for finding in report.findings if finding.sample]

    report, findings = seen(layout())
    assert (report.samples, findings) == (2, [])
    report, findings = seen(layout(flaw="huge"))
    assert (report.passed, report.samples) == (False, 1)
    assert [(f.op, f.level, f.sample) for f in findings] == [("v1", "error", "story.txt, window 1")]
    if layout is decoders.chunks:
        assert findings[0].function == "tiny_FFN_PF_chunk_02of02.mlpackage: prefill"
    assert command("check", layout(flaw="huge"), "--text", story).returncode == 1
