import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.pruning.interpolation import InterpolateCuts

NAMES = ("F0final_sma", "logHNR_sma", "pcm_RMSenergy_sma")


def test_a_step_becomes_a_ramp():
    clip = np.repeat([0, 99, 5], [4, 3, 4]).astype(np.float32)[:, None]
    (bridged,) = InterpolateCuts().transform([clip], [clip[:, 0] != 99])
    assert bridged.dtype == np.float32
    assert bridged[:, 0].tolist() == [0, 0, 1, 2, 3, 4, 5, 5]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([200, 20, 5], [[100, 10, 0], [120, 12, 1], [140, 14, 2], [160, 16, 3], [180, 18, 4]]),
        ([0, -100, 5], [[100, 10, 0], [100, 10, 1], [100, 10, 2], [0, -100, 3], [0, -100, 4]]),
    ],
)
def test_pitch_is_bridged_only_between_voiced_frames(after, expected):
    clip = np.repeat(np.float32([[100, 10, 0], [9, 9, 9], after]), [3, 5, 2], axis=0)
    (bridged,) = InterpolateCuts().transform(Frames.of([clip], names=NAMES), [clip[:, 0] != 9])
    assert bridged.tolist() == expected


@given(st.lists(st.booleans(), max_size=60).filter(any))
def test_only_frames_beside_a_cut_change_and_voicing_never_does(flags):
    rng, mask = np.random.default_rng(0), np.array(flags)
    clip = rng.uniform(100, 200, (len(mask), 3)).astype(np.float32)
    clip[rng.random(len(mask)) < 0.4, 0] = 0
    clip.flags.writeable = False
    (bridged,) = InterpolateCuts().transform(Frames.of([clip], names=NAMES), [mask])
    times = np.flatnonzero(mask)
    for row, time in enumerate(times):
        if (np.diff(times[max(row - 2, 0) : row + 3]) == 1).all():
            np.testing.assert_array_equal(bridged[row], clip[time])
    np.testing.assert_array_equal(bridged[:, 0] > 0, clip[mask, 0] > 0)
    assert ((bridged == 0) | ((bridged >= 100) & (bridged <= 200))).all()


def test_is_lazy_and_keeps_what_frames_know():
    unread = Frames(pytest.fail, np.array([4]), 0.02, NAMES, np.array(["s1"]))
    kept = InterpolateCuts().transform(unread, [np.array([True, False, True, True])])
    assert (kept.lengths, kept.hop, kept.names, kept.speakers) == ([3], 0.02, NAMES, ["s1"])


def test_a_mask_must_be_as_long_as_its_clip():
    with pytest.raises(ParalingError, match="a bool for each of the 4 frames"):
        InterpolateCuts().transform([np.zeros((4, 2))], [np.ones(3, bool)])
