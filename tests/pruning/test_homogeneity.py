from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter1d

from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.pruning.homogeneity import HomogeneityMask

# Cluster 0 is a's, 1 is b's, 2 is mixed, 3 is empty and 4 is 70 % a's.
TRAINING = [np.repeat([0, 2, 4], [20, 10, 7]), np.repeat([1, 2, 4], [20, 10, 3])]

runs = st.lists(st.tuples(st.booleans(), st.integers(1, 30)), max_size=10)
flags = runs.map(lambda pairs: np.array([flag for flag, n in pairs for _ in range(n)], bool))


def fitted(**parameters):
    return HomogeneityMask(**{"threshold": 0.7, **parameters}).fit(TRAINING, ["a", "b"])


def ids_of(homogeneous):
    return np.where(homogeneous, 0, 2)


def with_pitch(voiced):
    matrices = [np.c_[~flags, 120.0 * flags] for flags in voiced]
    return Frames.of(matrices, names=["F0final_sma_de", "F0final_sma"])


def plain_mask(homogeneous, gap, window=0, voiced=None):
    """The mask, and whether the clip was emptied."""
    votes = uniform_filter1d(homogeneous.astype(float), window | 1, mode="nearest") >= 0.5
    if voiced is not None and len(voiced):
        chunks = np.split(votes, np.flatnonzero(np.diff(voiced)) + 1)
        votes = [chunk.mean() >= 0.5 for chunk in chunks for _ in chunk]
    spans = [list(run) for _, run in groupby(votes)]
    keep = [bool(vote) or len(run) < gap for run in spans for vote in run]
    emptied = sum(keep) < 10 and not all(keep)
    return [kept or emptied for kept in keep], emptied


@given(st.lists(flags, min_size=1, max_size=4), st.integers(0, 40), st.integers(0, 60))
def test_masks_follow_the_plain_rule(clips, gap, window):
    X = [ids_of(clip) for clip in clips]
    for smooth, frames in ((False, 0), (True, gap), (window / 100, window)):
        model = fitted(min_gap=gap / 100, smooth=smooth)
        masks, emptied = zip(*(plain_mask(clip, gap, frames) for clip in clips), strict=True)
        assert [mask.tolist() for mask in model.transform(X)] == list(masks)
        assert model.describe(X)["emptied"].tolist() == list(emptied)


@given(st.lists(flags, min_size=1, max_size=4), st.integers(0, 40))
def test_the_minimum_length_can_come_before_the_vote(clips, gap):
    masks = fitted(min_gap=gap / 100, smooth=True, order="gap_first").transform(
        [*map(ids_of, clips)]
    )
    for mask, clip in zip(masks, clips, strict=True):
        runs = [list(run) for _, run in groupby(clip)]
        filled = np.array([bool(flag) or len(run) < gap for run in runs for flag in run], bool)
        assert mask.tolist() == plain_mask(filled, 0, gap)[0]


@given(st.lists(st.tuples(flags, flags), min_size=1, max_size=3), st.integers(0, 20), st.booleans())
def test_chunks_are_kept_or_dropped_whole(pairs, gap, smooth):
    clips, voiced = [clip for clip, _ in pairs], [np.resize(v, len(clip)) for clip, v in pairs]
    model = HomogeneityMask(threshold=0.7, min_gap=gap / 100, smooth=smooth, unit="chunk")
    model.fit(TRAINING, ["a", "b"], llds=with_pitch([ids == 2 for ids in TRAINING]))
    masks = model.transform([ids_of(clip) for clip in clips], llds=with_pitch(voiced))
    for clip, voicing, mask in zip(clips, voiced, masks, strict=True):
        assert mask.tolist() == plain_mask(clip, gap, gap * smooth, voicing)[0]
        assert np.diff(voicing)[np.diff(mask)].all()


@given(st.integers(0, 1000), st.floats(0, 1), st.sampled_from([0, 0.03, 0.1]), st.booleans())
def test_drop_rate_finds_what_trying_every_threshold_finds(seed, rate, min_gap, smooth):
    rng = np.random.default_rng(seed)
    X = [np.repeat(rng.integers(25, size=n), rng.integers(1, 6, n)) for n in rng.integers(2, 40, 8)]
    y, rule = ["a", "b"] * 4, {"min_gap": min_gap, "smooth": smooth}
    counts = np.array([np.bincount(np.concatenate(X[c::2]), minlength=25) for c in (0, 1)]).T
    thresholds = sorted({row.max() / row.sum() for row in counts if row.any()})
    rates = np.array([HomogeneityMask(threshold=t, **rule).fit(X, y).dropped_ for t in thresholds])
    rising = rates[: np.minimum(rates, rate).argmax() + 1]
    model = HomogeneityMask(drop_rate=rate, **rule).fit(X, y)
    assert model.threshold_ in thresholds[: len(rising)]
    assert abs(model.dropped_ - rate) == pytest.approx(abs(rising[-2:] - rate).min())
    assert model.dropped_ == pytest.approx(1 - model.transform(X).joined().mean())


def test_a_match_among_emptied_clips_does_not_count():
    shared = np.repeat([0, 1], [12, 40])
    X = [shared, np.repeat([0, 1], [12, 20]), np.repeat([0, 2], [10, 40]), np.repeat(0, 10)]
    y = ["a", "b", "a", "b"]
    emptying = HomogeneityMask(threshold=1.0, min_gap=0).fit(X, y)
    model = HomogeneityMask(drop_rate=emptying.dropped_, min_gap=0).fit(X, y)
    assert emptying.describe(X)["emptied"].sum() == 3
    assert model.threshold_ < 1


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, ["a", "b", "", "", "a"]),
        ({"threshold": 0.71}, ["a", "b", "", "", ""]),
        ({"threshold": 0}, ["a", "b", "a", "", "a"]),
        ({"balanced": True}, ["a", "b", "", "", ""]),
        ({"rest_class": "a"}, ["", "b", "", "", ""]),
        ({"only_class": "a"}, ["a", "", "", "", "a"]),
    ],
)
def test_which_clusters_are_kept(parameters, expected):
    assert fitted(**parameters).cluster_class_.tolist() == expected


def test_only_class_leaves_the_threshold_alone():
    rule = {"threshold": None, "drop_rate": 0.3, "min_gap": 0}
    assert fitted(only_class="b", **rule).threshold_ == fitted(**rule).threshold_ == 0.7


def test_unseen_ids_are_empty_clusters():
    (mask,) = fitted(min_gap=0).transform([np.repeat([0, 3, 99], 10)])
    assert mask.tolist() == [True] * 10 + [False] * 20


@pytest.mark.parametrize(("hop", "dropped"), [(0.01, 0), (0.02, 15)])
def test_the_gap_is_in_seconds(hop, dropped):
    (mask,) = fitted().transform(Frames.of([np.repeat([0, 2], 15)], hop=hop))
    assert (~mask).sum() == dropped


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"threshold": None}, "exactly one"),
        ({"drop_rate": 0.1}, "exactly one"),
        ({"threshold": 70}, "threshold is 70; it must be a share"),
        ({"min_gap": -1}, "min_gap is -1"),
        ({"smooth": "yes"}, "smooth is 'yes'"),
        ({"unit": "word"}, "unit is 'word'"),
        ({"unit": "chunk"}, "F0"),
        ({"rest_class": "idle"}, r"rest_class is 'idle'.*\['a', 'b'\]"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ParalingError, match=message):
        fitted(**parameters)


def test_ids_must_be_ids():
    with pytest.raises(ParalingError, match="one cluster id per frame"):
        fitted().transform([np.zeros((20, 2))])
