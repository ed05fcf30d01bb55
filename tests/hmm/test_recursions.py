import numpy as np
import pytest

from hmm_cases import SemiContinuous, random_model, random_utterance, rows_of
from paraling.hmm import topology
from paraling.hmm.codes import Utterance
from paraling.hmm.network import Network

SHAPES = [(32, "none"), (32, "edges"), (32, "anywhere"), (5, "edges"), (1, "none"), (1, "anywhere")]


def case(states, silence):
    random = np.random.default_rng(states)
    model = random_model(random, states=states, silence=silence)
    lengths = [topology.least_frames(states), 12, 40, 300]
    return model, [random_utterance(random, frames) for frames in lengths]


@pytest.mark.parametrize("implementation", ["scaling", "log"])
@pytest.mark.parametrize(("states", "silence"), SHAPES)
def test_likelihood_and_counts_match_hmmlearn(states, silence, implementation):
    model, clips = case(states, silence)
    counts, log_likelihood = Network(model, states).expected_counts(clips)
    expected, expected_log_likelihood = SemiContinuous.of(model, implementation)._do_estep(
        np.concatenate([rows_of(clip) for clip in clips]), [clip.frames for clip in clips]
    )
    assert log_likelihood == pytest.approx(expected_log_likelihood, rel=1e-12)
    np.testing.assert_allclose(counts.start, expected["start"][:-1], atol=1e-8)
    np.testing.assert_allclose(counts.arcs, expected["trans"][:-1, :-1], atol=1e-8)
    np.testing.assert_allclose(counts.end, expected["trans"][:-1, -1], atol=1e-8)
    np.testing.assert_allclose(counts.weights, expected["weights"], atol=1e-8)


@pytest.mark.parametrize(("states", "silence"), SHAPES)
def test_viterbi_paths_match_hmmlearn(states, silence):
    model, clips = case(states, silence)
    oracle = SemiContinuous.of(model, "log")
    for clip in clips:
        expected = oracle.decode(rows_of(clip))[1][:-1]
        np.testing.assert_array_equal(Network(model, states).path(clip), expected)


def shortest_path(states, silence):
    reached, arcs, end = topology.allowed(states, silence)
    frames = 1
    while not (reached & end).any():
        reached, frames = reached @ arcs, frames + 1
    return frames


@pytest.mark.parametrize("silence", topology.SILENCES)
def test_the_shortest_path_is_eleven_frames(silence):
    assert shortest_path(32, silence) == 11
    for states in range(1, topology.MOST_STATES + 1):
        assert topology.least_frames(states) == shortest_path(states, silence)


def test_the_papers_arcs():
    start, arcs, end = topology.allowed(32, "none")
    assert np.flatnonzero(start).tolist() == [0, 1]
    assert np.flatnonzero(end).tolist() == [30, 31]
    assert arcs[np.tril_indices(32)].all()
    assert arcs.sum() == 618


def test_speech_states_survive_a_pause_that_would_underflow_them():
    model = random_model(np.random.default_rng(0), silence="edges", codewords=2)
    model.weights[:] = [[1 - 1e-3] * 32 + [1e-6] * 2, [1e-3] * 32 + [1 - 1e-6] * 2]
    pause = np.repeat([0, 1, 0], [300, 200, 300])
    clip = Utterance(pause.astype(np.uint16)[:, None], np.ones((800, 1), np.float32), pause > 0)
    network = Network(model, 32)
    counts, log_likelihood = network.expected_counts([clip])
    assert (network.path(clip)[pause == 0] < 32).all()
    assert np.isfinite(log_likelihood)
    assert counts.weights.sum() == pytest.approx(800)
    assert counts.weights[0, :32].sum() == pytest.approx(600, abs=1)
