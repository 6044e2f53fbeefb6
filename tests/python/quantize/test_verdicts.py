"""Results that are ruined are called broken, and samples that cannot tell earn no pass."""

import json
import warnings

import numpy as np
import pytest
from api.command import command
from ops.mil import mb, save
from quantize.packages import files_of, normal, predict, snr

import russet

pytestmark = pytest.mark.filterwarnings("ignore::russet.ResultWarning")

FIRST, SECOND = (normal(64, 64, seed=seed, scale=1 / 8, dtype=np.float32) for seed in (1, 2))
LOUD = np.where(np.arange(64) == 0, 3000, 1).astype(np.float32)


def rows(count=48, scale=1.0, first=100):
    return [
        {"x": normal(4, 64, seed=first + i, scale=scale, dtype=np.float32)} for i in range(count)
    ]


def with_wild(index=2):
    samples = rows()
    samples[index]["x"][0, 3] = 10_000
    return samples


def perceptron(x, first=FIRST, second=SECOND, activation=mb.relu):
    return mb.linear(x=activation(x=mb.linear(x=x, weight=first)), weight=second)


@pytest.fixture
def work(tmp_path):
    class Work:
        output = tmp_path / "out.mlpackage"

        def model(self, build=perceptron):
            path = tmp_path / "model.mlpackage"
            if not path.exists():
                save(build, rows(1)[0], path, "iOS18")
            return path

        def quantize(self, build=perceptron, samples=None, **options):
            samples = samples or rows()
            return russet.quantize(self.model(build), samples, self.output, force=True, **options)

        def compress(self, build=perceptron, **options):
            return russet.compress(self.model(build), self.output, samples=rows(), **options)

        def with_statistics_of(self, samples):
            russet.calibrate(self.model(), samples, tmp_path / "stats")
            return self.quantize(stats=tmp_path / "stats")

    return Work()


def one_loud_weight(x):
    first = FIRST.copy()
    first[0, 0], second = 50, SECOND * (np.arange(64) > 0)
    return perceptron(x, first, second)


def behind_an_offset(x):
    return mb.add(x=perceptron(x), y=np.float32(12))


RUINED = {
    "a wild sample under minmax": lambda it: it.quantize(samples=with_wild(), method="minmax"),
    "ranges far too narrow": lambda it: it.with_statistics_of(rows(scale=0.01)),
    "ranges far too wide": lambda it: it.with_statistics_of(rows(scale=1000)),
    "most values clipped": lambda it: it.quantize(method="percentile", percentile=60),
    "one loud channel": lambda it: it.quantize(
        lambda x: perceptron(x, FIRST * LOUD[:, None], SECOND / LOUD), method="minmax"
    ),
    "one loud weight": lambda it: it.quantize(
        one_loud_weight,
        weights="int4",
        granularity="tensor",
        rounding="nearest",
        activations="none",
    ),
    "one bit": lambda it: it.compress(palettize=1),
    "pruned away": lambda it: it.compress(prune=0.95),
    "a loss that an offset hides": lambda it: it.compress(behind_an_offset, prune=0.995),
    "a root of a negative": lambda it: it.quantize(
        lambda x: mb.sqrt(
            x=mb.add(x=mb.sub(x=mb.linear(x=x, weight=np.eye(64, dtype="f")), y=x), y=1e-4)
        )
    ),
}
SOUND = {
    **{
        method: lambda it, method=method: it.quantize(method=method)
        for method in ("auto", "minmax", "mse", "percentile")
    },
    "a wild sample left out": lambda it: it.quantize(samples=with_wild()),
    "a swish": lambda it: it.quantize(lambda x: perceptron(x, activation=mb.silu)),
    "an offset": lambda it: it.quantize(behind_an_offset),
    "weights alone": lambda it: it.quantize(activations="none"),
    "saved statistics": lambda it: it.with_statistics_of(rows(first=500)),
    "six bits": lambda it: it.compress(palettize=6),
}


@pytest.mark.parametrize("way", RUINED)
def test_a_ruined_result_is_broken_and_warned_of(work, way):
    with pytest.warns(russet.ResultWarning) as caught:
        report = RUINED[way](work)
    assert report.verdict == "broken", report.conclusion
    assert "broken" in str(caught[-1].message)
    assert "; try " in report.conclusion


@pytest.mark.parametrize("way", SOUND)
def test_a_sound_result_is_good(work, way):
    report = SOUND[way](work)
    assert report.verdict == "good", report.conclusion
    (unseen,) = rows(1, first=900)
    assert snr(*(predict(path, unseen)["result_0"] for path in (work.model(), work.output))) > 20


def test_the_verdict_is_of_samples_that_the_trial_did_not_see(work):
    # Each sample is louder than all before it, and the last is the last one held out.
    samples = [{"x": row["x"] * np.float32(1.6**i)} for i, row in enumerate(rows(8))]
    report = work.quantize(samples=samples, method="minmax")
    assert (report.samples, report.samples_held_out) == (8, 2)
    clipped = report.held_out[0].worst_snr
    last = (predict(path, samples[7])["result_0"] for path in (work.model(), work.output))
    assert snr(*last) > clipped + 5


@pytest.mark.parametrize("index", [0, 4, 17, 47])
def test_a_wild_sample_is_named_and_changes_no_byte(work, index):
    samples = with_wild(index)
    report = work.quantize(samples=samples)
    assert f"samples[{index}]," in report.cautions[0]
    assert "left out" in report.cautions[0]
    screened = files_of(work.output)
    assert work.quantize(samples=samples[:index] + samples[index + 1 :]).cautions == []
    assert files_of(work.output) == screened


def test_a_named_method_uses_a_wild_sample_and_warns(work):
    report = work.quantize(samples=with_wild(), method="minmax", check=False)
    assert (report.samples, report.verdict) == (48, "unmeasured")
    assert "used all the same" in report.cautions[0]


def test_loud_samples_that_are_common_are_not_wild(work):
    report = work.quantize(samples=iter(rows(30) + rows(30, scale=20)))
    assert report.samples == 60
    assert not any("reaches" in caution for caution in report.cautions)


@pytest.mark.parametrize(
    ("samples", "called"),
    [
        (rows(5), "too few"),
        (rows(3) * 10, "too few"),
        (rows(1) * 30, "all alike"),
        ([{"x": np.full((4, 64), 1 + i / 10, np.float32)} for i in range(30)], "constant"),
    ],
)
def test_samples_that_cannot_tell_earn_no_good_verdict(work, samples, called):
    report = work.quantize(samples=samples)
    assert report.verdict in ("doubtful", "broken")
    assert called in report.conclusion


def test_copies_of_one_sample_pass_no_gate(work):
    with pytest.raises(russet.Error, match="all alike"):
        work.quantize(samples=rows(1) * 30, min_snr=30)
    assert not work.output.exists()


def test_no_data_gives_no_verdict_and_a_larger_result_warns(work):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert russet.compress(work.model(), work.output, palettize=4).verdict == "unmeasured"
    with pytest.warns(russet.ResultWarning, match="larger"):
        work.quantize(
            lambda x: x, weight_settings=russet.SettingsByOp(russet.QuantizeSettings(skip=True))
        )


def test_compare_gives_the_median_and_the_worst_and_holds_the_median_to_its_gate(tmp_path):
    x = np.stack([row["x"] for row in rows(9)])
    x[0] = 2000
    np.savez(tmp_path / "x.npz", x=x)
    save(lambda x: mb.abs(x=x), {"x": x[0]}, tmp_path / "a.mlpackage", "iOS17")
    save(lambda x: mb.relu(x=x), {"x": x[0]}, tmp_path / "b.mlpackage", "iOS17")
    done = command(
        *["compare", "a.mlpackage", "b.mlpackage", "--data", "x.npz", "--min-snr", "20", "--json"],
        cwd=tmp_path,
    )
    (output,) = json.loads(done.stdout)["outputs"]
    each = [snr(np.abs(sample), np.maximum(sample, 0)) for sample in x]
    assert output["snr"] > 50
    assert output["median_snr"] == pytest.approx(np.median(each), abs=0.01)
    assert output["worst_snr"] == pytest.approx(min(each), abs=0.01)
    assert done.returncode == 1
