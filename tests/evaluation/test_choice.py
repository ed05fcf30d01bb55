import numpy as np

from paraling.evaluation.choice import choose
from paraling.evaluation.scores import Scores

TRUTH = np.tile([0, 1], 50)
SPEAKERS = np.repeat([0, 1], 50)


def wrong_on(*clips):
    predicted = TRUTH.copy()
    predicted[[*clips]] = 2
    return predicted


def table(classes, truth, outputs):
    return Scores(classes, np.arange(100), np.full(100, "1"), SPEAKERS, truth, outputs)


def chosen(*predictions, fallback=None, truth=TRUTH):
    return choose([table([*"abc"], truth, np.eye(3)[p]) for p in predictions], fallback)


def test_the_best_wins_and_ties_go_to_the_earlier():
    assert chosen(wrong_on(0, 1, 2), wrong_on(4), wrong_on(7)) == 1


def test_the_fallback_loses_to_a_clear_gain():
    assert chosen(wrong_on(*range(0, 100, 5)), wrong_on(0), fallback=0) == 1


def test_two_speakers_who_agree_by_luck_do_not_beat_the_fallback():
    fallback = wrong_on(*range(6), *range(50, 56))
    rival = wrong_on(*range(10, 15), *range(60, 65))  # one clip better on each speaker
    assert chosen(fallback, rival) == 1
    assert chosen(fallback, rival, fallback=0) == 0


def test_a_gain_on_one_speaker_and_a_loss_on_the_other_does_not_beat_the_fallback():
    assert chosen(wrong_on(*range(30)), wrong_on(*range(50, 54)), fallback=0) == 0


def test_regression_chooses_by_ccc():
    truth = np.random.default_rng(0).normal(size=100)
    candidates = [truth + 3, truth * 0.2, truth * 0.9]
    assert choose([table([], truth, values[:, None]) for values in candidates], fallback=0) == 2


def test_devel_clips_of_one_class_do_not_reward_always_predicting_it():
    constant = np.zeros(100, int)
    assert chosen(TRUTH, constant, truth=constant) == 0
    assert chosen(constant, TRUTH, fallback=1, truth=constant) == 1
