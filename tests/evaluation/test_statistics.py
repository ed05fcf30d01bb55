import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from paraling.evaluation import statistics
from paraling.evaluation.jackknife import jackknife
from paraling.evaluation.metrics import auc, ccc, uar
from paraling.evaluation.statistics import Sample

SIMULATION = runpy.run_path(
    str(Path(__file__).parents[2] / "scripts/benchmarks/interval_coverage.py")
)


def estimate_of(measure, truth, predicted, speakers):
    return statistics.estimate(measure, [Sample(truth, predicted, speakers)])


def gain_of(measure, truth, predicted, reference, speakers):
    ours, theirs = ([Sample(truth, each, speakers)] for each in (predicted, reference))
    return statistics.difference(measure, ours, theirs)


@pytest.mark.parametrize("score", [uar, ccc, auc])
@pytest.mark.parametrize("seed", range(3))
def test_the_jackknife_matches_leaving_out_by_hand(score, seed):
    design = SIMULATION["Design"]({uar: 3, ccc: 0, auc: 2}[score], 9, uneven=True)
    speakers, truth, first, second, _ = SIMULATION["sample"](design, 8, np.random.default_rng(seed))
    if score is auc:  # margins with many ties
        first, second = np.random.default_rng(seed).integers(4, size=(2, len(truth))) + first

    def gain(kept):
        return score(truth[kept], first[kept]) - score(truth[kept], second[kept])

    def by_hand(units):
        gains = [gain(units != unit) for unit in np.unique(units)]
        return np.sqrt((len(gains) - 1) * np.var(gains))

    value, error = jackknife(score.__name__, truth, first, speakers, minus=second)
    assert value == pytest.approx(gain(slice(None)))
    assert error == pytest.approx(max(by_hand(speakers), by_hand(np.arange(len(truth)))))


def test_with_balanced_speakers_the_test_is_the_paired_t_test():
    speakers, truth, first, _, better = SIMULATION["sample"](
        SIMULATION["Design"](2, 50), 20, np.random.default_rng(1)
    )
    each = [(predicted == truth).reshape(20, 50).mean(axis=1) for predicted in (better, first)]
    expected = stats.ttest_rel(*each)
    ours = gain_of("uar", truth, better, first, speakers)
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


@pytest.mark.slow
@pytest.mark.parametrize(("speakers", "repeats"), [(10, 1), (30, 1), (10, 3)])
def test_intervals_cover_where_models_are_fitted_on_each_others_folds(speakers, repeats):
    shares = SIMULATION["simulate_fitted"](speakers, repeats, shift=1.5, runs=300)
    for name in shares.keys() - {"falsely above chance"}:
        assert shares[name] >= 90, name


@given(
    st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=1, max_size=20),
    st.sampled_from(["uar", "ccc", "auc"]),
)
@pytest.mark.filterwarnings("error")
def test_any_small_sample_gives_an_interval_around_its_score(rows, measure):
    truth, first, second, speakers = np.array(rows).T
    if measure == "auc":
        truth = truth % 2
        assume(len(set(truth)) == 2)
    estimate = estimate_of(measure, truth, first, speakers)
    gain = gain_of(measure, truth, first, second, speakers)
    loss = gain_of(measure, truth, second, first, speakers)
    if len(set(speakers)) == 1:
        assert np.isnan([estimate.low, gain.high, gain.p]).all()
        return
    assert -1 - 1e-9 <= estimate.low <= estimate.value + 1e-9 <= estimate.high + 2e-9 <= 1 + 3e-9
    assert gain.low <= gain.value <= gain.high
    assert (gain.low, gain.p) == pytest.approx((-loss.high, loss.p))
    assert statistics.ALPHA < gain.p <= 1  # four speakers prove nothing


def test_a_perfect_score_is_not_certain():
    truth = np.tile([0, 1], 20)
    estimate = estimate_of("uar", truth, truth, np.arange(40) // 4)
    assert 0.8 < estimate.low < 0.95


@pytest.mark.parametrize("comparisons", [1, 2, 6, 20])
def test_the_fewest_speakers_are_just_enough(comparisons):
    def corrected_p(count):
        truth = np.tile([0, 1], count)
        gain = gain_of("uar", truth, truth, 1 - truth, np.arange(2 * count) // 2)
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
