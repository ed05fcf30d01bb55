"""The HMM's kernels beside hmmlearn and scikit-learn: synthetic data, one thread, CPU time.

Usage: python scripts/benchmarks/hmm.py
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from paraling.hmm.codebook import Codebook
from paraling.hmm.densities import density_table
from paraling.hmm.network import Network
from paraling.hmm.scaling import Scaler

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from hmm_cases import SemiContinuous, random_model, random_utterance, rows_of

STATES, CODEWORDS, DIMENSIONS, TOP = 32, 2000, 64, 6
CLIPS, FRAMES = 100, 400


def frames_per_second(work: Callable[[], object]) -> float:
    """The best of four runs; the first one compiles."""
    times = []
    for _ in range(4):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return CLIPS * FRAMES / min(times)


def compare(title: str, ours: Callable[[], object], peers: dict[str, Callable[[], object]]) -> None:
    speed = frames_per_second(ours)
    print(f"{title:<58}{speed / 1000:8.0f} k frames/s")
    for name, work in peers.items():
        peer = frames_per_second(work)
        print(f"  {name:<56}{peer / 1000:8.0f} k frames/s{speed / peer:7.1f} x")


def recursions(random: np.random.Generator) -> None:
    model = random_model(random, states=STATES, codewords=CODEWORDS)
    clips = [random_utterance(random, FRAMES, codewords=CODEWORDS, top=TOP) for _ in range(CLIPS)]
    network, lengths = Network(model, STATES), [FRAMES] * CLIPS
    rows = np.concatenate([rows_of(clip) for clip in clips])
    same = SemiContinuous.of(model, "scaling")

    # hmmlearn's fastest model does less than ours: one codeword a frame, and no exit states.
    symbols = rows[:, :1].astype(int)
    discrete = CategoricalHMM(STATES, n_features=CODEWORDS, implementation="scaling")
    discrete.startprob_, discrete.emissionprob_ = model.start, model.weights.T
    discrete.transmat_ = model.arcs / model.arcs.sum(axis=1, keepdims=True)

    compare(
        "Baum-Welch, expectation step",
        partial(network.expected_counts, clips),
        {
            "hmmlearn, same model, scaling": partial(same._do_estep, rows, lengths),
            "hmmlearn CategoricalHMM, scaling": partial(discrete._do_estep, symbols, lengths),
        },
    )
    compare(
        "Viterbi",
        lambda: [network.path(clip) for clip in clips],
        {
            "hmmlearn, same model": partial(same.decode, rows, lengths),
            "hmmlearn CategoricalHMM": partial(discrete.decode, symbols, lengths),
        },
    )


def quantisation(random: np.random.Generator) -> None:
    means = random.normal(size=(CODEWORDS, DIMENSIONS)).astype(np.float32)
    variances = random.uniform(0.3, 1, means.shape).astype(np.float32)
    clips = random.normal(size=(CLIPS, FRAMES, DIMENSIONS)).astype(np.float32)
    ours = Codebook(codewords=CODEWORDS)
    ours.scaler_ = Scaler().fit(clips.reshape(-1, DIMENSIONS))
    ours.means_, ours.table_ = means, density_table(means, variances)
    peer = GaussianMixture(CODEWORDS, covariance_type="diag")
    peer.weights_ = np.full(CODEWORDS, 1 / CODEWORDS, np.float32)
    peer.means_, peer.precisions_cholesky_ = means, variances**-0.5
    compare(
        f"Quantisation, best {TOP} of {CODEWORDS} x {DIMENSIONS}",
        lambda: [ours.best(clip, TOP) for clip in clips],
        {
            "scikit-learn GaussianMixture, float32, posteriors": lambda: [
                peer.predict_proba(clip) for clip in clips
            ],
            "scikit-learn GaussianMixture, float32, best one only": lambda: [
                peer.predict(clip) for clip in clips
            ],
        },
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        recursions(np.random.default_rng(0))
        quantisation(np.random.default_rng(0))
