import numpy as np
import pytest

from hmm_cases import orders, voices
from paraling.features.frames import Frames
from paraling.hmm.background import BackgroundModel
from paraling.hmm.class_models import ClassModels
from paraling.hmm.classifier import HmmClassifier
from paraling.hmm.quantiser import Quantiser
from paraling.hmm.scorers import FreePaths, SharedPath
from paraling.hmm.training import confusability


@pytest.fixture(scope="module")
def trained():
    X, y = voices(0, clips=31, classes=3)
    quantiser = Quantiser().fit(X, y)
    codes = quantiser.transform(X)
    return codes, y, BackgroundModel().fit(codes, quantiser=quantiser)


def test_baum_welch_gains_at_every_iteration_and_keeps_distributions(trained):
    background = trained[2]
    (curve,) = background.curves_.values()
    assert len(curve) == 16
    assert (np.diff(curve) > 0).all()
    np.testing.assert_allclose(background.arcs_.sum(axis=1) + background.end_, 1)
    np.testing.assert_allclose(background.weights_.sum(axis=0), 1)
    assert np.count_nonzero(background.arcs_) == 618


@pytest.mark.parametrize("path", ["shared", "free"])
def test_the_discriminative_loss_never_rises(trained, path):
    codes, y, background = trained
    models = ClassModels(path=path).fit(codes, y, background=background)
    loss = models.curves_["Class models: confusability"]
    assert len(loss) == 31
    assert loss[0] == pytest.approx(1)  # two rivals, each at even odds
    assert (np.diff(loss) < 0).all()
    assert loss[-1] < 0.5


@pytest.mark.parametrize("scorer", [SharedPath, FreePaths])
def test_the_counts_are_the_gradient_of_the_loss(trained, scorer):
    codes, y, background = trained
    models = ClassModels(iterations=2).fit(codes, y, background=background)
    clips = list(models._aligned(codes) if scorer is SharedPath else models._utterances(codes))
    labels = np.searchsorted(models.classes_, y)
    step = 1e-5 * np.random.default_rng(0).normal(size=models.weights_.shape)
    below, here, above = (
        confusability(scorer(background, models.weights_ * np.exp(side * step)), clips, labels, 3)
        for side in (-1, 0, 1)
    )
    own, rival = here.counts
    gradient = (rival - own) * 3 * (3 - 1) / (4 * codes.lengths.sum())
    assert (above.loss - below.loss) / 2 == pytest.approx((gradient * step).sum(), rel=1e-4)


def test_frame_ratios_sum_to_the_difference_of_shared_path_likelihoods(trained):
    codes, y, background = trained
    models = ClassModels().fit(codes, y, background=background)
    described, scores = models.describe(codes), models.class_scores(codes)
    for clip, path, ratios, score in zip(
        codes, described["path"], described["ratios"], scores, strict=True
    ):
        emitted = (models.weights_[:, clip["codewords"], path[:, None]] * clip["densities"]).sum(2)
        likelihoods = np.log(emitted).sum(axis=1)
        np.testing.assert_allclose(np.diff(ratios.sum(axis=0)), np.diff(likelihoods), atol=1e-3)
        np.testing.assert_allclose(ratios.mean(axis=0), score, atol=1e-5)


@pytest.mark.parametrize("path", ["shared", "free"])
def test_only_many_states_tell_the_order_of_sounds(path):
    train, test = orders(0, clips=40), orders(1, clips=200)
    many, one = (
        HmmClassifier(states=states, context=1, path=path).fit(*train).score(*test)
        for states in (32, 1)
    )
    assert many >= 0.95
    assert 0.4 <= one <= 0.6


def with_silence(seed, pause):
    """Clips with a known silence at each edge and `pause` frames of it in the middle."""
    speech, y = voices(seed)
    random = np.random.default_rng(seed)
    matrices, truths = [], []
    for voice in speech:
        lead, tail = random.integers(10, 40, 2)
        silent = np.repeat([True, False, True, False, True], [lead, 40, pause, 40, tail])
        matrix = random.normal(0, 0.3, (len(silent), 5)).astype(np.float32)
        matrix[:, 0] = random.uniform(0.001, 0.002, len(silent))
        matrix[~silent] = voice
        matrices.append(matrix)
        truths.append(silent)
    return Frames.of(matrices), y, np.concatenate(truths)


@pytest.mark.parametrize(("silence", "pause"), [("edges", 0), ("anywhere", 0), ("anywhere", 30)])
def test_the_silence_model_finds_known_silence(silence, pause):
    hmm = HmmClassifier(energy=0, silence=silence).fit(*with_silence(0, pause)[:2])
    X, _, truth = with_silence(1, pause)
    described = hmm.describe(X)
    found = np.concatenate(described["path"]) == -1
    assert (found == truth).mean() > 0.98
    assert not np.concatenate(described["ratios"])[found].any()


def test_edge_silence_leaves_pauses_to_the_speech_states():
    X, y, _ = with_silence(0, 30)
    for path in HmmClassifier(energy=0).fit(X, y).describe(X)["path"]:
        speech = np.flatnonzero(path >= 0)
        assert len(speech) == np.ptp(speech) + 1 > 100


@pytest.mark.parametrize("settings", [{"energy": 0, "silence": "none"}, {}])
def test_no_silence_model_unless_wanted_and_seeded(settings):
    X, y, _ = with_silence(0, 0)
    assert np.concatenate(HmmClassifier(**settings).fit(X, y).describe(X)["path"]).min() >= 0
