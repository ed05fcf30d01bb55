import shutil
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from audio_files import hiss, save
from paraling.audio import decoding
from paraling.audio.clips import as_clip, pieces
from paraling.audio.probe import clip_fault, probe_files
from paraling.audio.reading import Segment, read_audio, read_segments
from paraling.errors import ParalingError


def sparse_wav(path, seconds, rate=8000):
    size = 2 * rate * seconds
    header = (b"RIFF", size + 36, b"WAVEfmt ", 16, 1, 1, rate, 2 * rate, 2, 16, b"data", size)
    with path.open("wb") as file:
        file.write(struct.pack("<4sI8sIHHIIHH4sI", *header))
        file.truncate(size + 44)
    return path


@pytest.fixture
def decoded(monkeypatch):
    """The lengths of all blocks that have been decoded."""
    lengths, blocks = [], decoding.Decoder.blocks

    def counted(recording, count=None):
        for block in blocks(recording, count):
            lengths.append(len(block))
            yield block

    monkeypatch.setattr(decoding.Decoder, "blocks", counted)
    return lengths


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "ogg"])
@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_equals_reading_mixing_and_resampling_in_one_piece(tmp_path, suffix, rate):
    path = save(tmp_path / f"a.{suffix}", hiss(70000 / rate, rate, channels=2), rate)
    whole = soundfile.read(path, dtype="float32")[0].mean(axis=1)
    signal = read_audio(path, 16000)
    assert signal.dtype == np.float32
    expected = whole if rate == 16000 else soxr.resample(whole, rate, 16000)
    np.testing.assert_allclose(signal, expected, atol=1e-6)


def test_a_segment_is_a_slice_of_the_file(tmp_path):
    path = save(tmp_path / "a.wav", hiss(1))
    whole = read_audio(path, 16000)
    np.testing.assert_array_equal(read_audio(path, 16000, 0.25, 0.5), whole[4000:8000])
    np.testing.assert_array_equal(read_audio(path, 16000, 0.5, 1.01), whole[8000:])


@pytest.mark.parametrize("rate", [16000, 44100])
def test_full_scale_does_not_wrap_as_int16(tmp_path, rate):
    square = np.tile(np.repeat([1.0, -1.0], 50), 40)
    soundfile.write(tmp_path / "a.wav", square, rate, subtype="FLOAT")
    scaled = read_audio(tmp_path / "a.wav", 16000) * 32768
    assert (scaled.min(), scaled.max()) == (-32768, 32767)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infin"), (900, "scale")])
def test_impossible_samples_are_refused(tmp_path, value, cause):
    soundfile.write(tmp_path / "a.wav", np.r_[np.zeros(2000), value], 16000, subtype="FLOAT")
    with pytest.raises(ParalingError, match=rf"a\.wav: .*{cause}"):
        read_audio(tmp_path / "a.wav", 16000)


@pytest.mark.parametrize("suffix", ["wav", "mp3"])
@pytest.mark.parametrize("span", [(2, 3), (0.5, 1.2), (-1, 0.5), (1, None), (0.5, 0.5)])
def test_times_outside_the_file_are_refused_as_the_check_refuses_them(tmp_path, suffix, span):
    path = str(save(tmp_path / f"a.{suffix}", hiss(1)))
    with pytest.raises(ParalingError) as refusal:
        read_audio(path, 16000, *span)
    assert str(refusal.value) == f"{path}: {clip_fault(probe_files([path], None)[path], *span)}"


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "ogg", "opus", "m4a"])
def test_segments_equal_single_reads_bit_for_bit(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", hiss(3, 48000, channels=2), 48000)
    other = save(tmp_path / "b.wav", hiss(0.5))
    spans = [(0.4, 2.2), (0.1, 0.5), (None, None), (2.5, None)]
    segments = [*((path, *span) for span in spans), (other, None, None), (path, None, 0.3)]
    for (file, *span), signal in zip(segments, read_segments(segments, 16000), strict=True):
        np.testing.assert_array_equal(signal, read_audio(file, 16000, *span))


@pytest.fixture(scope="module")
def mp3(tmp_path_factory):
    path = save(tmp_path_factory.mktemp("audio") / "a.mp3", hiss(6))
    return path, read_audio(path, 16000)


@given(st.lists(st.tuples(st.integers(0, 90000), st.integers(1, 90000)), max_size=4))
def test_any_segments_in_any_order_are_slices(mp3, spans):
    path, whole = mp3
    slices = [slice(first, min(first + count, len(whole))) for first, count in spans]
    segments = [(path, part.start / 16000, part.stop / 16000) for part in slices]
    for part, signal in zip(slices, read_segments(segments, 16000), strict=True):
        np.testing.assert_array_equal(signal, whole[part])


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "m4a"])
def test_many_segments_decode_the_file_once(tmp_path, suffix, decoded):
    path = save(tmp_path / f"a.{suffix}", hiss(5))
    segments = [(path, tenth / 10, (tenth + 1) / 10) for tenth in reversed(range(50))]
    assert sum(map(len, read_segments(segments, 16000))) == sum(decoded) == 5 * 16000


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "opus"])
def test_each_channel_is_read_alone_from_one_decoding(tmp_path, suffix, decoded):
    path = save(tmp_path / f"a.{suffix}", hiss(5, channels=2))
    both = soundfile.read(path, dtype="float32")[0]
    expected = {0: both[:, 0], 1: both[:, 1], None: both.mean(axis=1)}
    segments = [Segment(path, start, 5, channel) for channel in expected for start in (2, 0)]
    signals = list(read_segments(segments, 16000))
    assert sum(decoded) == len(both)
    for (_, start, end, channel), signal in zip(segments, signals, strict=True):
        np.testing.assert_allclose(signal, expected[channel][start * 16000 :], atol=1e-6)
        np.testing.assert_array_equal(signal, read_audio(path, 16000, start, end, channel=channel))


@pytest.mark.parametrize("suffix", ["wav", "mp3"])
@pytest.mark.parametrize("missing", [2, -1])
def test_a_missing_channel_is_the_fault_of_its_clip_alone(tmp_path, suffix, missing):
    path = save(tmp_path / f"a.{suffix}", hiss(1, channels=2))
    clips = [as_clip((path, None, None, channel), None) for channel in (0, missing, 1)]
    left, faulty, right = (read for _, read in pieces(clips, [16000]))
    with pytest.raises(ParalingError, match=f"channel is {missing}, .* has channels 0 to 1"):
        faulty()
    np.testing.assert_array_equal(left()[0], read_audio(path, 16000, channel=0))
    np.testing.assert_array_equal(right()[0], read_audio(path, 16000, channel=1))


def test_memory_follows_the_result_and_not_the_file(tmp_path):
    path = sparse_wav(tmp_path / "a.wav", 120, rate=48000)
    read_audio(path, 16000, 0, 1)
    tracemalloc.start()
    signal = read_audio(path, 16000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * signal.nbytes


def test_long_files_are_refused_undecoded_but_their_segments_are_read(tmp_path, decoded):
    long, absurd = sparse_wav(tmp_path / "a.wav", 3 * 3600), sparse_wav(tmp_path / "b.wav", 90000)
    with pytest.raises(ParalingError, match=r"too long.*`start` and `end`"):
        read_audio(long, 16000)
    assert "too long: 25.0 hours" in probe_files([str(absurd)], None)[str(absurd)].fault
    assert not decoded
    assert len(read_audio(long, 16000, 10000, 10001)) == 16000


@pytest.mark.parametrize(
    "suffix",
    [
        *("wav", "rf64", "w64", "aiff", "au", "caf", "sph", "flac", "mp3", "ogg", "opus", "m4a"),
        "mka",
    ],
)
def test_a_whole_file_is_read_and_a_cut_off_one_refused(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", hiss(3))
    assert len(read_audio(path, 16000)) == pytest.approx(48000, abs=1100)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(ParalingError, match="cut off"):
        read_audio(path, 16000)


@pytest.mark.parametrize("size", [2**32 - 1, 0x7FFFF000])
def test_a_wav_written_to_a_pipe_promises_no_length(tmp_path, size):
    path = save(tmp_path / "a.wav", hiss(1))
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = struct.pack("<I", size)
    path.write_bytes(content)
    assert len(read_audio(path, 16000)) == 16000


@pytest.mark.parametrize("name", ["a.mp3", "a.wav"])
@pytest.mark.parametrize("loud", [slice(None, 4000), slice(-4000, None)])
def test_mp3_that_states_no_length_is_read_to_its_end(tmp_path, name, loud):
    samples = np.zeros((48000, 1))
    samples[loud] = hiss(0.25)
    path = save(tmp_path / name, samples, 16000, "mp3", title="b" * 70000, write_xing="0")
    assert len(read_audio(path, 16000)) == pytest.approx(48000, abs=2000)


def test_m4a_needs_no_ffmpeg_program(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    samples = np.round(hiss(1, channels=2) * 32768) / 32768
    path = save(tmp_path / "a.m4a", samples, 16000, "alac")
    np.testing.assert_array_equal(read_audio(path, 16000, channel=1), samples[:, 1])


def test_a_stream_may_change_its_rate_and_channels_midway(tmp_path):
    first = save(tmp_path / "a.aac", hiss(2))
    second = save(tmp_path / "b.aac", hiss(2, 32000, channels=2), 32000)
    lengths = [len(read_audio(path, 16000)) for path in (first, second)]
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert len(read_audio(first, 16000)) == sum(lengths)


def test_each_thread_sees_only_its_own_logged_errors(tmp_path):
    whole = save(tmp_path / "a.mka", hiss(1)).read_bytes()
    paths = [tmp_path / f"{number}.mka" for number in range(24)]
    for number, path in enumerate(paths):
        path.write_bytes(whole[: len(whole) // 2] if number % 3 else whole)
    found = probe_files(map(str, paths), None).values()
    assert [bool(facts.fault) for facts in found] == [False, True, True] * 8


def test_ffmpeg_takes_any_name_as_a_file(tmp_path, monkeypatch):
    path = save(tmp_path / "a.m4a", hiss(0.5, channels=2), 16000, "alac")
    expected = read_audio(path, 16000)
    monkeypatch.chdir(tmp_path)
    for name in ["-y.m4a", "concat:b|c.m4a", "it's $HOME %d 声.m4a"]:
        shutil.copy(path, name)
        np.testing.assert_array_equal(read_audio(name, 16000), expected)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.wav", "ffconcat version 1.0\nfile a.mp3\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.mp3\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_is_not_followed(tmp_path, name, text):
    save(tmp_path / "a.mp3", hiss(1))
    (tmp_path / name).write_text(text)
    with pytest.raises(ParalingError, match="not audio"):
        read_audio(tmp_path / name, 16000)


@pytest.mark.parametrize("name", ["a.au", "a.raw", "a.wav"])
def test_text_is_not_taken_for_headerless_samples(tmp_path, name):
    (tmp_path / name).write_text("not a recording " * 1000)
    with pytest.raises(ParalingError, match="not audio"):
        read_audio(tmp_path / name, 16000)


def test_odd_real_files_are_read_or_refused_with_their_cause(shared):
    paths = [path for path in (shared / "audio").iterdir() if path.suffix != ".csv"]
    assert paths
    for path, facts in zip(paths, probe_files(map(str, paths), None).values(), strict=True):
        if "early-eof" in path.name or "incomplete" in path.name:
            assert "cut off" in facts.fault
        elif path.suffix != ".m4a":
            samples, rate = soundfile.read(path, always_2d=True)
            assert (facts.fault, facts.seconds) == (None, len(samples) / rate)
            np.testing.assert_allclose(read_audio(path, rate), samples.mean(axis=1), atol=1e-4)
        else:
            same_music = read_audio(path.with_name("gs-16b-1c-16000hz.opus"), 16000)
            assert np.corrcoef(read_audio(path, 16000), same_music)[0, 1] > 0.95


def test_the_modules_that_planning_needs_are_light():
    modules = ("audio.reading", "audio.probe", "corpus.folds", "corpus.findings")
    imports = ", ".join(f"paraling.{module}" for module in modules)
    code = f"import sys, {imports}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
