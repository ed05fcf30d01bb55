import numpy as np
import pytest
from scipy import stats

from paraling.evaluation.differences import effects

CLASSES = ["a", "b"]
CHANCE = np.random.default_rng(0)
VOICES, NOISE = 3 * CHANCE.normal(size=40), CHANCE.normal(size=400)


def test_within_speakers_it_is_the_paired_t_test_of_ranks():
    speakers, truth = np.repeat(np.arange(12), 2), np.tile([0, 1], 12)
    for shift in np.linspace(0, 2, 41):
        values = VOICES[speakers] + shift * truth + NOISE[:24]
        (effect,) = effects({"m": values}, truth, speakers, CLASSES)
        ranks = stats.rankdata(values)
        test = stats.ttest_rel(ranks[1::2], ranks[::2])
        assert effect.within_speakers and (effect.direction != "unclear") == (test.pvalue < 0.05)
    deviation = np.sqrt((ranks[1::2].var() + ranks[::2].var()) / 2)
    assert effect.direction == "higher" and effect.label == "b"
    assert effect.size == pytest.approx((ranks[1::2].mean() - ranks[::2].mean()) / deviation)
    assert effect.median == pytest.approx(np.median(values[1::2]))


def test_repeating_each_speakers_clip_narrows_no_interval():
    speakers = np.arange(40)
    once, often = (
        effects({"m": VOICES[rows] + rows % 2}, rows % 2, rows, CLASSES, "a")[0]
        for rows in (speakers, np.repeat(speakers, 10))
    )
    assert once.label == "a" and not once.within_speakers and often.clips == 400
    assert (often.size, often.low, often.high) == pytest.approx((once.size, once.low, once.high))


@pytest.mark.parametrize("classes", [CLASSES, []])
def test_who_gives_more_clips_of_a_label_does_not_turn_the_direction(classes):
    """High voices give mostly `b`, though each speaker is lower in `b`."""
    speakers = np.repeat(np.arange(20), 20)
    truth = (np.arange(400) % 20 < np.where(speakers < 10, 5, 15)).astype(int if classes else float)
    values = 10 * (speakers >= 10) - truth + NOISE / 2
    assert values[truth == 1].mean() > values[truth == 0].mean()
    (effect,) = effects({"m": values}, truth, speakers, classes)
    assert effect.within_speakers and effect.direction == "lower"


def test_between_speakers_a_regression_gives_spearmans_correlation():
    truth = NOISE[:40] + VOICES / 2
    (effect,) = effects({"m": np.exp(VOICES)}, truth, np.arange(40), [])
    assert effect.size == pytest.approx(stats.spearmanr(truth, VOICES).statistic)
    assert 0 < effect.low < effect.size < effect.high < 1 and effect.label is None


def test_more_measures_widen_each_interval():
    rows = np.arange(40)
    (alone,) = effects({"m": VOICES}, rows % 2, rows, CLASSES)
    among, *_ = effects(dict.fromkeys("mnopq", VOICES), rows % 2, rows, CLASSES)
    assert among.low < alone.low < alone.size == among.size < alone.high < among.high


@pytest.mark.filterwarnings("error")
def test_what_too_few_speakers_have_is_left_out():
    rows = np.arange(40)
    columns = {
        "rare": np.where(rows < 8, VOICES, np.nan),
        "none": VOICES * np.nan,
        "flat": 0 * VOICES,
    }
    found = effects(columns | {"m": VOICES}, rows % 3, rows, ["a", "b", "c"])
    expected = [("rare", "a"), ("rare", "b"), ("m", "a"), ("m", "b"), ("m", "c")]
    assert [(effect.measure, effect.label) for effect in found] == expected


def test_a_measure_that_follows_the_label_exactly_is_found():
    rows = np.arange(40)
    for truth, classes in ((rows % 2, CLASSES), (rows / 2, [])):
        (effect,) = effects({"m": truth + 0.0}, truth, rows, classes)
        assert effect.direction == "higher"
