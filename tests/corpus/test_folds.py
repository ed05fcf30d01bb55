from itertools import chain, combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraling.corpus.folds import by_speaker, hold_out_devel, leave_one_speaker_out, speaker_folds
from paraling.errors import ParalingError

seeds = st.integers(0, 1000)


def train_and_devel(speakers, labels, seed):
    return hold_out_devel(by_speaker(speakers, labels), seed)


@st.composite
def corpora(draw, most_speakers=30):
    """Each clip's speaker and label, by position."""
    names = draw(st.lists(st.text(max_size=3), min_size=3, max_size=most_speakers, unique=True))
    speakers = draw(st.permutations(names + draw(st.lists(st.sampled_from(names)))))
    labels = [draw(st.sampled_from("abc")) for _ in speakers]
    return dict(enumerate(speakers)), dict(enumerate(labels))


def named(column, positions):
    return {column[position] for position in positions}


def reordered(column):
    return dict(enumerate(reversed(column.values())))


@given(corpora())
def test_each_speaker_is_left_out_once(corpus):
    speakers, _ = corpus
    folds = leave_one_speaker_out(speakers)
    assert sorted(chain(*folds.values())) == sorted(speakers)
    assert all(named(speakers, test) == {name} for name, test in folds.items())


@given(corpora(), seeds, st.data())
def test_folds_divide_the_speakers_evenly_in_any_row_order(corpus, seed, data):
    speakers, _ = corpus
    count = data.draw(st.integers(2, len(set(speakers.values()))))
    folds = speaker_folds(speakers, count, seed)
    assert list(folds) == [str(number + 1) for number in range(count)]
    assert sorted(chain(*folds.values())) == sorted(speakers)
    groups = [named(speakers, test) for test in folds.values()]
    assert sorted(chain(*groups)) == sorted(set(speakers.values()))
    assert max(map(len, groups)) - min(map(len, groups)) <= 1
    other = reordered(speakers)
    assert [named(other, test) for test in speaker_folds(other, count, seed).values()] == groups


@given(corpora(), seeds)
def test_devel_shares_no_speaker_with_train_in_any_row_order(corpus, seed):
    speakers, labels = corpus
    train, devel = train_and_devel(speakers, labels, seed)
    assert sorted(train + devel) == sorted(speakers)
    assert not named(speakers, train) & named(speakers, devel)
    _, other = train_and_devel(reordered(speakers), reordered(labels), seed)
    assert named(reordered(speakers), other) == named(speakers, devel)


@given(corpora(most_speakers=9), seeds)
def test_no_other_devel_keeps_more_classes(corpus, seed):
    speakers, labels = corpus

    def classes_kept(held_out):
        return [
            len({labels[clip] for clip in speakers if (speakers[clip] in held_out) == in_devel})
            for in_devel in (False, True)
        ]

    chosen = named(speakers, train_and_devel(speakers, labels, seed)[1])
    rivals = combinations(set(speakers.values()), len(chosen))
    assert classes_kept(chosen) == max(map(classes_kept, rivals))


@pytest.mark.parametrize("seed", range(10))
def test_a_rare_class_reaches_both_sides_among_many_speakers(seed):
    speakers = {number: str(number) for number in range(200)}
    labels = dict.fromkeys(speakers, "common") | {0: "rare", 1: "rare", 2: "unique"}
    train, devel = train_and_devel(speakers, labels, seed)
    assert (len(named(labels, train)), named(labels, devel)) == (3, {"common", "rare"})


@given(corpora(), seeds)
def test_numeric_labels_do_not_steer_the_choice(corpus, seed):
    speakers, _ = corpus
    ages = {position: position / 2 for position in speakers}
    one_class = dict.fromkeys(speakers, "a")
    assert train_and_devel(speakers, ages, seed) == train_and_devel(speakers, one_class, seed)


@pytest.mark.parametrize(("count", "held"), [(3, 1), (4, 1), (5, 2), (9, 2), (10, 3), (600, 150)])
def test_devel_is_a_quarter(count, held):
    speakers = {number: str(number) for number in range(count)}
    assert len(train_and_devel(speakers, dict.fromkeys(speakers, "a"), 0)[1]) == held


def test_the_seed_fixes_the_folds_for_good():
    speakers = {number: str(number) for number in range(9)}
    assert speaker_folds(speakers, 3, 0) == {"1": [0, 7, 8], "2": [2, 4, 5], "3": [1, 3, 6]}
    assert speaker_folds(speakers, 3, 1) != speaker_folds(speakers, 3, 0)
    assert train_and_devel(speakers, dict.fromkeys(speakers, "a"), 0)[1] == [3, 6]


def test_too_few_speakers_are_refused():
    with pytest.raises(ParalingError, match="3 folds from 2 speakers"):
        speaker_folds({0: "a", 1: "b"}, 3, 0)
    with pytest.raises(ParalingError, match="too few speakers"):
        train_and_devel({0: "a", 1: "b"}, {0: "x", 1: "y"}, 0)
