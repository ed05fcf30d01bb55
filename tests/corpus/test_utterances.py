"""`segment: pauses`, on synthetic buzzes."""

import numpy as np
import pytest
import soundfile

from paraling.audio import limits
from paraling.corpus import utterances
from paraling.corpus.loading import load_dataset
from paraling.corpus.settings import CorpusSettings
from small_corpus import make_corpus, save

SPANS = [(1, 3.5), (5, 8)]


def write_talk(path, spans):
    signal = np.zeros(160_000)
    for start, end in np.multiply(spans, 16000).astype(int).reshape(-1, 2):
        signal[start:end] = np.arange(end - start) % 110 / 300 - 0.18
    soundfile.write(path, signal, 16000)


@pytest.fixture
def rows(tmp_path):
    rows = make_corpus(tmp_path)
    save(tmp_path / "table.csv", rows)
    write_talk(tmp_path / rows[0]["file"], SPANS)
    return rows


def load(folder):
    keys = {"manifest": "table.csv", "tasks": ["emotion"], "segment": "pauses"}
    corpora = {"small": CorpusSettings.model_validate(keys)}
    return load_dataset(corpora, base=folder, cache=folder / "cache", seed=0, sample_rate=16000)


def test_pieces_keep_their_recordings_label_speaker_and_side(tmp_path, rows, monkeypatch):
    monkeypatch.setattr(limits, "LONGEST_CLIP_SECONDS", 9)
    dataset = load(tmp_path)
    (task,), pieces = dataset.tasks, dataset.clips[:2]
    np.testing.assert_allclose([(clip.start, clip.end) for clip in pieces], SPANS, atol=0.3)
    assert {(clip.file, clip.speaker) for clip in pieces} == {(rows[0]["file"], "01")}
    assert task.labels[0] == task.labels[1] == "anger" and {0, 1} <= {*task.folds[0].train}
    assert [clip.start for clip in dataset.clips[2:]] == [None] * (len(rows) - 1)
    assert "small: `segment: pauses` made 25 clips of 24 rows." in dataset.notes


def test_only_changed_audio_is_cut_again(tmp_path, rows, monkeypatch):
    first = load(tmp_path).clips
    with monkeypatch.context() as patch:
        patch.delattr(utterances, "_cut")
        assert load(tmp_path).clips == first
    write_talk(tmp_path / rows[0]["file"], [])
    dataset = load(tmp_path)
    assert len(dataset.clips) == len(rows)
    assert any("left them whole: table.csv, row 2" in note for note in dataset.notes)
