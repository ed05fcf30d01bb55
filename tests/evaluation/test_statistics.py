import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from paraling.evaluation import statistics
from paraling.evaluation.jackknife import jackknife
from paraling.evaluation.metrics import quick_score

SIMULATION = runpy.run_path(
    str(Path(__file__).parents[2] / "scripts/benchmarks/interval_coverage.py")
)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_jackknife_matches_leaving_out_by_hand(regression, seed):
    design = SIMULATION["Design"](0 if regression else 3, 9, uneven=True)
    speakers, truth, first, second, _ = SIMULATION["sample"](design, 8, np.random.default_rng(seed))

    def gain(kept):
        ours, theirs = (
            quick_score(truth[kept], p[kept], regression=regression) for p in (first, second)
        )
        return ours - theirs

    def by_hand(units):
        gains = [gain(units != unit) for unit in np.unique(units)]
        return np.sqrt((len(gains) - 1) * np.var(gains))

    value, error = jackknife(truth, first, speakers, regression=regression, minus=second)
    assert value == pytest.approx(gain(slice(None)))
    assert error == pytest.approx(max(by_hand(speakers), by_hand(np.arange(len(truth)))))


def test_with_balanced_speakers_the_test_is_the_paired_t_test():
    speakers, truth, first, _, better = SIMULATION["sample"](
        SIMULATION["Design"](2, 50), 20, np.random.default_rng(1)
    )
    each = [(predicted == truth).reshape(20, 50).mean(axis=1) for predicted in (better, first)]
    expected = stats.ttest_rel(*each)
    ours = statistics.difference(truth, better, first, speakers, regression=False)
    assert ours.p == pytest.approx(expected.pvalue)
    assert (ours.low, ours.high) == pytest.approx(tuple(expected.confidence_interval()))


@pytest.mark.parametrize(
    "design",
    [
        "2 classes, uneven clip counts",
        "one class a speaker, 20 % rare",
        "one clip a speaker",
        "regression, one value a speaker",
    ],
)
def test_intervals_cover_and_the_test_holds_its_level(design):
    shares = SIMULATION["simulate"](SIMULATION["DESIGNS"][design], speakers=30, runs=500)
    assert shares["score covered"] >= 90
    assert shares["difference covered"] >= 90
    assert shares["null rejected"] <= 7


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=1, max_size=20), st.booleans())
@pytest.mark.filterwarnings("error")
def test_any_small_sample_gives_an_interval_around_its_score(rows, regression):
    truth, first, second, speakers = np.array(rows).T
    estimate = statistics.estimate(truth, first, speakers, regression=regression)
    gain = statistics.difference(truth, first, second, speakers, regression=regression)
    loss = statistics.difference(truth, second, first, speakers, regression=regression)
    if len(set(speakers)) == 1:
        assert np.isnan([estimate.low, gain.high, gain.p]).all()
        return
    assert -1 - 1e-9 <= estimate.low <= estimate.value + 1e-9 <= estimate.high + 2e-9 <= 1 + 3e-9
    assert gain.low <= gain.value <= gain.high
    assert (gain.low, gain.p) == pytest.approx((-loss.high, loss.p))
    assert statistics.ALPHA < gain.p <= 1  # four speakers prove nothing


def test_a_perfect_score_is_not_certain():
    truth = np.tile([0, 1], 20)
    estimate = statistics.estimate(truth, truth, np.arange(40) // 4, regression=False)
    assert 0.8 < estimate.low < 0.95


@pytest.mark.parametrize("comparisons", [1, 2, 6, 20])
def test_the_fewest_speakers_are_just_enough(comparisons):
    def corrected_p(count):
        truth = np.tile([0, 1], count)
        gain = statistics.difference(
            truth, truth, 1 - truth, np.arange(2 * count) // 2, regression=False
        )
        return gain.p * comparisons

    fewest = statistics.fewest_speakers(comparisons)
    assert corrected_p(fewest) < statistics.ALPHA <= corrected_p(fewest - 1)


@pytest.mark.parametrize(("wins", "losses"), [(0, 5), (12, 3), (7, 7), (400, 460)])
def test_mcnemar_matches_scipy(wins, losses):
    first = np.repeat([True, False, True], [wins, losses, 9])
    second = np.repeat([False, True, True], [wins, losses, 9])
    expected = stats.binomtest(wins, wins + losses).pvalue
    assert statistics.mcnemar(first, second) == statistics.McNemar(
        wins, losses, pytest.approx(expected)
    )


def test_holm():
    corrected = statistics.holm([0.01, 0.04, np.nan, 0.03, 0.005])
    assert corrected == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)
    assert statistics.holm([]) == []
