"""A file is read whole or refused: tags, padding, joined files and wrong headers."""

import struct

import numpy as np
import pytest
import soundfile

from audio_files import hiss, save
from paraling.audio import decoding
from paraling.audio.probe import probe_files
from paraling.audio.reading import read_audio, read_segments
from paraling.errors import ParalingError

ID3V1 = b"TAG" + b"title".ljust(125)
ID3V2 = b"ID3\3\0\0\0\0\x08\0" + bytes(range(256)) * 4
APE = bytes(range(256)) * 4 + b"APETAGEX" + struct.pack("<IIII8x", 2000, 1024 + 32, 1, 0)


@pytest.mark.parametrize("suffix", ["ogg", "opus", "mp3", "wav", "aiff", "au", "flac", "m4a"])
@pytest.mark.parametrize("tag", [ID3V1, APE + ID3V1], ids=["id3v1", "ape"])
def test_a_tag_after_the_audio_is_harmless(tmp_path, suffix, tag):
    path = save(tmp_path / f"a.{suffix}", hiss(1))
    untagged = read_audio(path, 16000)
    path.write_bytes(path.read_bytes() + tag)
    for signal in read_segments([(path, None, None), (path, 0, 1.01), (path, None, None)], 16000):
        np.testing.assert_array_equal(signal[:16000], untagged[:16000])
    np.testing.assert_array_equal(read_audio(path, 16000), untagged)


@pytest.mark.parametrize(
    ("suffix", "subtype", "order"),
    [("wav", "PCM_24", "<I"), ("wav", "GSM610", "<I"), ("aiff", None, ">I"), ("caf", None, ">Q")],
)
def test_chunks_and_padding_after_the_audio_are_harmless(tmp_path, suffix, subtype, order):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, hiss(1)[1:], 16000, subtype=subtype)
    content, expected = path.read_bytes(), read_audio(path, 16000)[:15999]
    bodies = {b"iXML": b"<a/>" * 2**14, b"id3 ": ID3V2}
    chunks = b"".join(name + struct.pack(order, len(body)) + body for name, body in bodies.items())
    for tail in (chunks, bytes(3000), chunks + bytes(500), ID3V2):
        path.write_bytes(content + tail)
        np.testing.assert_array_equal(read_audio(path, 16000)[:15999], expected)


def test_a_wav_header_among_the_samples_is_not_taken_for_a_second_file(tmp_path):
    path = save(tmp_path / "a.wav", hiss(1))
    soundfile.write(path, np.frombuffer(path.read_bytes(), np.int16), 16000)
    assert len(read_audio(path, 16000)) == 16022


@pytest.mark.parametrize("samples", [decoding.BLOCK - 1, decoding.BLOCK, decoding.BLOCK + 1])
@pytest.mark.parametrize("suffix", ["mp3", "flac"])
def test_audio_may_end_at_the_edge_of_a_block(tmp_path, suffix, samples):
    path = save(tmp_path / f"a.{suffix}", hiss(samples / 16000))
    assert len(read_audio(path, 16000)) == samples


def assert_refused_as_longer(path):
    with pytest.raises(ParalingError, match=f"{path.name}: longer than its header states"):
        read_audio(path, 16000)
    assert "longer than its header" in probe_files([str(path)], None)[str(path)].fault


@pytest.mark.parametrize("tag", [b"", ID3V1], ids=["plain", "tagged"])
@pytest.mark.parametrize(
    "suffix",
    [
        *("wav", "rf64", "w64", "aiff", "au", "caf", "sph", "flac", "mp3", "ogg", "opus"),
        *("m4a", "mka", "wma"),
    ],
)
def test_files_joined_with_cat_are_refused(tmp_path, suffix, tag):
    path = tmp_path / f"a.{suffix}"
    path.write_bytes(b"".join([save(path, hiss(s)).read_bytes() + tag for s in (1, 0.3)]))
    assert_refused_as_longer(path)


@pytest.mark.parametrize(("first", "second"), [("wav", "mp3"), ("mp3", "wav"), ("ogg", "flac")])
def test_files_of_two_formats_joined_with_cat_are_refused(tmp_path, first, second):
    parts = [save(tmp_path / f"a.{suffix}", hiss(1)) for suffix in (first, second)]
    parts[0].write_bytes(b"".join(part.read_bytes() for part in parts))
    assert_refused_as_longer(parts[0])


def test_joined_mp3_that_states_no_length_is_read_whole_unless_its_rate_changes(tmp_path):
    path = tmp_path / "a.mp3"
    slow, fast = (
        save(path, hiss(2, rate), rate, "mp3", write_xing="0").read_bytes()
        for rate in (16000, 44100)
    )
    path.write_bytes(slow + slow)
    assert len(read_audio(path, 16000)) == pytest.approx(64000, abs=3000)
    path.write_bytes(slow + fast)
    assert_refused_as_longer(path)


@pytest.mark.parametrize(
    ("suffix", "codec", "mark", "offset", "form", "stated"),
    [
        *(("wav", None, b"data", 4, "<I", size) for size in (0, 16000, 31800)),
        ("wav", "mp3", b"data", 4, "<I", 1440),
        ("wav", "adpcm_ima_wav", b"data", 4, "<I", 4096),
        *(("aiff", None, b"SSND", 4, ">I", size) for size in (8, 16008)),
        *(("au", None, b".snd", 8, ">I", size) for size in (0, 16000)),
        ("rf64", None, b"ds64", 16, "<Q", 16000),
        ("caf", None, b"data", 4, ">Q", 16004),
        *(("flac", None, b"fLaC", 22, ">I", samples) for samples in (1, 8192, 15999)),
        ("mp3", None, b"Xing", 8, ">I", 20),
    ],
)
def test_a_header_that_understates_is_refused(tmp_path, suffix, codec, mark, offset, form, stated):
    samples = hiss(1)
    samples[:9000] = 0  # silence at the stated end must not pass for padding
    path = save(tmp_path / f"a.{suffix}", samples, 16000, codec)
    content = bytearray(path.read_bytes())
    struct.pack_into(form, content, content.index(mark) + offset, stated)
    path.write_bytes(content)
    assert_refused_as_longer(path)


@pytest.mark.parametrize(
    ("suffix", "count", "too_few"),
    [("sph", b"count -i 16000", b"count -i 08000"), ("flac", b"\0\0\x3e\x80", bytes(4))],
)
def test_a_sphere_file_that_understates_or_flac_with_no_count_is_read_whole(
    tmp_path, suffix, count, too_few
):
    path = save(tmp_path / f"a.{suffix}", hiss(1))
    content, whole = path.read_bytes(), read_audio(path, 16000)
    assert count in content
    path.write_bytes(content.replace(count, too_few, 1))
    np.testing.assert_array_equal(read_audio(path, 16000), whole)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("version https://git-lfs.github.com/spec/v1\nsize 9\n", "Git LFS pointer.*`git lfs pull`"),
        ("/annex/objects/MD5E-s9--0.wav\n", "git-annex pointer.*`git annex get`"),
        ("../.git/annex/objects/Xk/2p/MD5E-s9--0.wav", "git-annex pointer"),
        ("\n<!DOCTYPE html>\n<title>Sign in</title>", "a web page"),
        ('<?xml version="1.0"?>\n<html lang="en">', "a web page"),
    ],
)
@pytest.mark.parametrize("name", ["a.wav", "a.mp3"])
def test_text_that_stands_in_for_a_recording_is_named(tmp_path, name, text, advice):
    (tmp_path / name).write_text(text)
    with pytest.raises(ParalingError, match=advice):
        read_audio(tmp_path / name, 16000)


def test_a_git_annex_link_with_no_content_is_named(tmp_path):
    (tmp_path / "a.wav").symlink_to(".git/annex/objects/Xk/2p/MD5E-s9--0.wav")
    with pytest.raises(ParalingError, match="git annex get"):
        read_audio(tmp_path / "a.wav", 16000)
