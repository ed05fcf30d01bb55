import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from paraling.audio import measurement, probe, probe_cache
from paraling.audio.facts import AudioFacts
from paraling.audio.probe import clip_fault, probe_files


def hiss(seed=0, samples=8000):
    return np.random.default_rng(seed).integers(-8000, 8000, samples, np.int16)


def save(path, samples, rate=16000, **options):
    soundfile.write(path, samples, rate, **options)
    return str(path)


def facts_of(path, cache=None, channel=None):
    return probe_files([str(path)], cache, channel)[str(path)]


@pytest.fixture
def measured(monkeypatch):
    paths, measure = [], measurement.measure
    monkeypatch.setattr(
        measurement, "measure", lambda path, *rest: paths.append(path) or measure(path, *rest)
    )
    return paths


def test_facts_describe_the_file(tmp_path):
    facts = facts_of(save(tmp_path / "a.wav", np.c_[hiss(0), hiss(1)], 8000))
    assert facts == AudioFacts(facts.digest, seconds=1.0, sample_rate=8000, channels=2)


def test_the_digest_follows_the_audio_and_not_the_container(tmp_path):
    same = [
        save(tmp_path / "a.wav", hiss()),
        save(tmp_path / "a.flac", hiss()),
        save(tmp_path / "a.aiff", np.c_[hiss(), hiss()]),
        save(tmp_path / "float.wav", hiss() / 32768, subtype="FLOAT"),
    ]
    others = [save(tmp_path / "b.wav", hiss(1)), save(tmp_path / "slow.wav", hiss(), 8000)]
    facts = probe_files(same + others, None)
    assert len({facts[path].digest for path in same}) == 1
    assert len({found.digest for found in facts.values()}) == 3


def test_a_channel_is_measured_alone(tmp_path):
    channels = [hiss(), 0 * hiss(), 32767 * np.sign(hiss(1))]
    path = save(tmp_path / "a.wav", np.column_stack(channels))
    for _ in ("measured", "cached"):
        mix, *alone, absent = (facts_of(path, tmp_path, channel) for channel in (None, 0, 1, 2, 3))
        assert [(f.silent, f.clipped) for f in alone] == [(0, 0), (1, 0), (0, 1)]
        assert {facts.mix_digest for facts in alone} == {mix.digest}
        assert alone[0].digest == facts_of(save(tmp_path / "left.wav", channels[0])).digest
        assert "the file has channels 0 to 2" in absent.fault


def test_clipping_is_more_than_a_normalised_peak(tmp_path):
    speech = np.random.default_rng(0).laplace(size=16000)
    assert not facts_of(save(tmp_path / "a.wav", speech / np.abs(speech).max())).clipped
    assert facts_of(save(tmp_path / "b.wav", np.clip(speech / 3, -1, 1))).clipped


def test_silence_is_found_despite_dither_and_offset(tmp_path):
    assert facts_of(save(tmp_path / "a.wav", 500 + hiss() // 4000)).silent
    assert not facts_of(save(tmp_path / "quiet.wav", hiss() // 50)).silent
    facts = facts_of(save(tmp_path / "pause.wav", np.r_[hiss(), 0 * hiss(samples=80000), hiss()]))
    ((start, end),) = facts.silences
    assert not facts.silent and 0.45 < start <= 0.5 and 5.5 <= end < 5.55


def test_each_bad_file_gets_its_cause(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "folder.wav").mkdir()
    os.mkfifo(tmp_path / "pipe.wav")
    save(tmp_path / "header.wav", hiss(samples=0))
    causes = {
        "empty": "is empty",
        "folder": "not a file",
        "pipe": "not a file",
        "header": "no samples",
        "absent": "does not exist",
        "n" * 300: "cannot be opened",
        "nul\0": "cannot be opened",
    }
    for name, cause in causes.items():
        assert cause in facts_of(tmp_path / f"{name}.wav", tmp_path / "cache").fault


def test_only_new_files_are_decoded(tmp_path, measured):
    paths = [save(tmp_path / f"{n}.wav", np.r_[hiss(n), 0 * hiss()]) for n in range(80)]
    cold = probe_files(paths[1:] * 2, tmp_path / "cache")
    assert len(measured) == 79
    assert probe_files(paths, tmp_path / "cache") == cold | {paths[0]: facts_of(paths[0])}
    assert measured[79:] == [paths[0]] * 2


def test_a_replaced_file_of_the_same_size_and_mtime_is_noticed(tmp_path):
    path = tmp_path / "a.wav"
    save(path, hiss())
    mtime, digests = path.stat().st_mtime_ns, set()
    for seed in range(5):
        save(path, hiss(seed))
        os.utime(path, ns=(mtime, mtime))
        digests.add(facts_of(path, tmp_path / "cache").digest)
    assert len(digests) == 5


def test_an_edit_to_the_audio_code_empties_the_cache(tmp_path, monkeypatch, measured):
    path = save(tmp_path / "a.wav", hiss())
    package = shutil.copytree(probe_cache._AUDIO_PACKAGE, tmp_path / "audio")
    monkeypatch.setattr(probe_cache, "_AUDIO_PACKAGE", package)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "new_decoder.py").touch()
    edits = [
        (tmp_path / "unrelated.py", "", 1),
        (package / "decoding.py", "# An edit.", 2),
        (package / "new.py", '"""A new module."""\nimport new_decoder', 3),
        (tmp_path / "new_decoder.py", "version = 2", 4),
    ]
    facts_of(path, tmp_path)
    for file, text, times_measured in edits:
        file.write_text(text)
        probe_cache._code_digest.cache_clear()
        facts_of(path, tmp_path)
        assert len(measured) == times_measured


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda old: old[:-9], lambda old: old.replace(b"16000", b"8000")]
)
def test_a_broken_cache_is_rebuilt(tmp_path, damage, measured):
    path, cache = save(tmp_path / "a.wav", hiss()), tmp_path / "cache"
    facts = facts_of(path, cache)
    (file,) = cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert facts_of(path, cache) == facts_of(path, cache) == facts
    assert len(measured) == 2


def test_a_warm_cache_needs_no_audio_library(tmp_path):
    path = save(tmp_path / "a.wav", hiss())
    facts_of(path, tmp_path)
    code = (
        "import pathlib, sys; from paraling.audio.probe import probe_files;"
        "(facts,) = probe_files(sys.argv[2:], pathlib.Path(sys.argv[1])).values();"
        "print(facts.seconds, {'numpy', 'soundfile'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path, path]) == b"0.5 set()\n"


def test_progress_shows_only_when_it_takes_long(tmp_path, monkeypatch, capsys):
    path = save(tmp_path / "a.wav", hiss())
    facts_of(path)
    monkeypatch.setattr(probe, "_PROGRESS_SECONDS", -1)
    facts_of(path)
    assert capsys.readouterr() == ("", "Checking audio: 1 of 1 files\n")


@pytest.mark.parametrize(
    ("seconds", "start", "end", "cause"),
    [
        (0.1, None, None, None),
        (1, 0.2, 0.3, None),
        (1, 0.5, 1.01, None),
        (3700, None, None, None),
        (36000, 30000, 30005, None),
        (0.09, None, None, "too short"),
        (1, 0.95, 1.05, "too short"),
        (36000, None, None, "`start` and `end`"),
        (36000, 5, None, "too long"),
        (1, 0.5, 2, "outside the file"),
        (1, 1, None, "outside the file"),
        (1, -0.5, 0.5, "outside the file"),
        (1, float("nan"), 0.5, "outside the file"),
        (1, 0.5, 0.2, "must be after start"),
    ],
)
def test_clip_faults(seconds, start, end, cause):
    fault = clip_fault(AudioFacts(seconds=seconds), start, end)
    assert fault is None if cause is None else cause in fault
