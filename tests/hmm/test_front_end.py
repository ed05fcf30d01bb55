from itertools import pairwise

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from hmm_cases import voices
from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.hmm import codebook
from paraling.hmm.densities import add_moments, best_gaussians, density_table
from paraling.hmm.descriptors import Descriptors
from paraling.hmm.first_codebook import FirstCodebook
from paraling.hmm.growth import split_direction
from paraling.hmm.projection import StackedProjection
from paraling.hmm.quantiser import Quantiser
from paraling.hmm.stack import StackMoments
from paraling.hmm.window_functionals import WindowFunctionals


def plain_stack(matrix, context):
    rows = np.arange(len(matrix))[:, None] + np.arange(context) - context // 2
    windows = matrix[np.clip(rows, 0, len(matrix) - 1)].reshape(len(matrix), -1)
    return np.hstack([windows, np.tile(matrix.mean(axis=0, dtype=float), (len(matrix), 1))])


def test_best_gaussians_and_moments_match_the_formulas():
    random = np.random.default_rng(0)
    means, variances = random.normal(size=(70, 8)), random.uniform(0.3, 2, (70, 8))
    rows = random.normal(size=(600, 8)).astype(np.float32)
    exact = norm.logpdf(rows[:, None], means, np.sqrt(variances)).sum(axis=2)
    codewords, log_densities = best_gaussians(rows, density_table(means, variances), 6)
    np.testing.assert_allclose(log_densities, -np.sort(-exact)[:, :6], atol=1e-4)
    np.testing.assert_allclose(log_densities, np.take_along_axis(exact, codewords, 1), atol=1e-4)

    posteriors, dense = random.random((600, 6), np.float32), np.zeros((600, 70))
    np.put_along_axis(dense, codewords, posteriors, 1)
    sums, squares = np.zeros((2, 70, 8))
    add_moments(rows, codewords, posteriors, sums, squares)
    np.testing.assert_allclose(sums, dense.T @ rows)
    np.testing.assert_allclose(squares, dense.T @ rows.astype(float) ** 2)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5), st.sampled_from([1, 3, 11]))
def test_streamed_moments_are_those_of_the_stack(lengths, context):
    random = np.random.default_rng(0)
    clips = [random.normal(size=(frames, 3)).astype(np.float32) for frames in lengths]
    classes = [random.integers(4, size=frames, dtype=np.uint16) for frames in lengths]
    moments = StackMoments(width=3, context=context, classes=4)
    for clip, own in zip(clips, classes, strict=True):
        moments.add(clip, own)
    stack = np.concatenate([plain_stack(clip, context) for clip in clips])
    np.testing.assert_allclose(moments.products(), stack.T @ stack, atol=1e-9)
    np.testing.assert_allclose(
        moments.sums, np.eye(4)[np.concatenate(classes)].T @ stack, atol=1e-9
    )


def test_the_projection_is_the_standardised_lda_of_the_stack():
    X, y = voices(0, clips=100)
    first = FirstCodebook(codewords=12).fit(X, y)
    projected = StackedProjection(dimensions=3).fit(X, codebook=first).transform(X).joined()

    statics = [first.descriptors_.transform(matrix) for matrix in X]
    classes = np.concatenate([first.nearest(matrix) for matrix in statics])
    stack = np.concatenate([plain_stack(matrix, 11) for matrix in statics])
    centres = np.array([stack[classes == k].mean(axis=0) for k in range(12)])[classes]
    within = np.cov((stack - centres).T) + 1e-3 * np.eye(60)
    expected = stack @ scipy.linalg.eigh(np.cov(centres.T), within)[1][:, :-4:-1]
    expected = (expected - expected.mean(axis=0)) / expected.std(axis=0)
    np.testing.assert_allclose(projected * np.sign(projected[0] * expected[0]), expected, atol=1e-3)


def test_a_split_follows_the_classes_and_not_the_spread():
    random = np.random.default_rng(0)
    classes = np.arange(2000) % 2
    rows = random.normal(size=(2000, 2)) * [3, 0.3] + np.outer(classes - 0.5, [0, 1])
    rows = rows.astype(np.float32)
    discriminant = split_direction(rows, classes, np.ones(2))
    principal = split_direction(rows, 0 * classes, np.ones(2))
    assert abs(discriminant[1]) > 20 * abs(discriminant[0])
    assert abs(principal[0]) > 20 * abs(principal[1])


@pytest.mark.parametrize("seed", range(3))
def test_em_never_lowers_the_likelihood_at_a_fixed_size(seed):
    grown = Quantiser(codewords=37).fit(*voices(seed, clips=60, classes=3)).codebook_
    assert len(grown.means_) == 37
    steps = pairwise(zip(grown.sizes_, grown.log_likelihoods_, strict=True))
    gains = [after - before for (old, before), (new, after) in steps if old == new]
    assert len(gains) >= 7
    assert min(gains) > 0


def test_growth_stops_when_the_frames_run_out():
    assert 8 < len(Quantiser(codewords=2000).fit(*voices(0, clips=8)).codebook_.means_) <= 64


def test_growth_samples_every_class_above_the_cap(monkeypatch):
    monkeypatch.setattr(codebook, "MOST_GROWTH_FRAMES", 500)
    X, y = voices(0, clips=60)
    clips = ((matrix, np.zeros(len(matrix), bool)) for matrix in X)
    _, classes = codebook.Codebook(codewords=4)._sample(clips, (y == "b") * 1, X.lengths, 2)
    np.testing.assert_allclose(np.bincount(classes), 250, atol=50)


def test_columns_are_picked_by_name():
    names = ["F0final_sma", "audSpec_Rfilt_sma[0]", "pcm_RMSenergy_sma", "F0final_sma_de"]
    names += ["audSpec_Rfilt_sma_de[0]", "F0final_sma_window_deviation"]
    X = Frames.of(list(voices(0, width=6)[0]), names=names)
    descriptors = Descriptors().fit(X)
    assert descriptors.columns_.tolist() == [0, 1, 2, 5]
    assert descriptors.not_rasta_.tolist() == [0, 2, 3]
    assert descriptors.compressed_.tolist() == [1, 2]
    assert not len(Descriptors(compress=False).fit(X).compressed_)
    with pytest.raises(ParalingError, match="names and order"):
        descriptors.checked(Frames.of(list(X), names=names[::-1]))


def test_window_functionals_match_plain_windows():
    X = Frames.of(list(voices(0, width=2)[0]), names=["other", "F0final_sma"])
    extended = WindowFunctionals(window=0.2).transform(X)
    assert extended.names[2:] == tuple(
        f"F0final_sma_window_{name}" for name in ("mean", "deviation", "range")
    )
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(X[0][:, 1], 10, "symmetric"), 21)
    expected = np.column_stack([X[0], windows.mean(1), windows.std(1), np.ptp(windows, axis=1)])
    np.testing.assert_allclose(extended[0], expected, atol=1e-5)
    one_frame = WindowFunctionals().transform([np.array([[2.0]])])[0]
    np.testing.assert_allclose(one_frame, [[2, 2, 0, 0]], atol=1e-6)
