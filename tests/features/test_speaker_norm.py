import numpy as np
import pytest
from scipy.stats import zscore

from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.features.speaker_norm import SpeakerNormalisation


def test_vectors_use_their_speaker_and_a_lone_clip_uses_everyone():
    X = np.random.default_rng(0).normal(5, 3, (7, 4)).astype(np.float32)
    found = SpeakerNormalisation().transform(X, speakers=list("abababc"))
    np.testing.assert_allclose(found[0:6:2], zscore(X[0:6:2]), atol=1e-5)
    np.testing.assert_allclose(found[1:6:2], zscore(X[1:6:2]), atol=1e-5)
    np.testing.assert_allclose(found[6], zscore(X)[6], atol=1e-5)
    assert not SpeakerNormalisation().transform(X[:1], speakers=["a"]).any()


def test_frames_pool_a_speakers_clips():
    rng = np.random.default_rng(0)
    clips = [rng.normal(n, 2, (n, 3)).astype(np.float32) for n in (5, 9, 30)]
    for clip in clips:
        clip[:, 2] = 0.1
    found = SpeakerNormalisation().transform(Frames.of(clips, speakers=list("aba"), hop=0.02))
    expected = zscore(np.vstack(clips[::2])[:, :2])
    np.testing.assert_allclose(np.vstack([found[0], found[2]])[:, :2], expected, atol=1e-5)
    np.testing.assert_allclose(found[1][:, :2], zscore(clips[1][:, :2]), atol=1e-5)
    assert not found.joined()[:, 2].any()
    assert found.hop == 0.02


def test_speakers_are_required():
    with pytest.raises(ParalingError, match="one for each clip"):
        SpeakerNormalisation().transform(np.zeros((2, 2)))
