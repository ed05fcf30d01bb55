import csv
from collections import Counter

import numpy as np
import pytest

from paraling.audio.probe import probe_files
from paraling.audio.reading import read_audio
from paraling.corpus.synthetic import SAMPLE_RATE, TASKS, write_demo
from paraling.errors import ParalingError

SMALL = {"speakers": 4, "clips_per_speaker": 3, "seconds": 0.2}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    manifest = write_demo(tmp_path_factory.mktemp("demo"))
    table = csv.DictReader(manifest.read_text().splitlines())
    return [row | {"path": str(manifest.parent / row["file"])} for row in table]


def test_every_speaker_has_one_split_and_every_class(rows):
    splits = Counter(split for _, split in {(row["speaker"], row["split"]) for row in rows})
    assert splits == {"train": 4, "devel": 2, "test": 2}
    cells = Counter((row["speaker"], row["arousal"], row["quality"]) for row in rows)
    assert list(cells.values()) == [2] * (8 * 2 * 3)


def test_the_clips_are_clean_and_distinct_with_the_cue_inside(rows):
    facts = probe_files([row["path"] for row in rows], None).values()
    assert len({found.digest for found in facts}) == len(rows)
    for row, found in zip(rows, facts, strict=True):
        assert not (found.fault or found.clipped or found.silent)
        start, end = float(row["cue_start"]), float(row["cue_end"])
        assert 0 < start < end < found.seconds
        assert 0.59 < (end - start) / found.seconds < 0.66


def test_the_seed_decides_the_bytes(tmp_path):
    first, again, other = (
        contents(write_demo(tmp_path / name, seed=seed, **SMALL).parent)
        for name, seed in (("a", 0), ("b", 0), ("c", 1))
    )
    assert len(first) == 13 and first == again != other


def test_a_second_call_mends_and_otherwise_touches_nothing(tmp_path):
    manifest = write_demo(tmp_path, **SMALL)
    before, inode = contents(tmp_path), manifest.stat().st_ino
    (tmp_path / "audio/s01_01.wav").write_bytes(b"RIFF")
    write_demo(tmp_path, **SMALL)
    assert (contents(tmp_path), manifest.stat().st_ino) == (before, inode)


def test_too_small_a_demo_is_refused(tmp_path):
    with pytest.raises(ParalingError, match="at least 4 speakers"):
        write_demo(tmp_path, speakers=3)


@pytest.fixture(scope="module")
def llds(rows):
    from paraling.features.smile import LldExtractor

    return LldExtractor().transform(read_audio(row["path"], SAMPLE_RATE) for row in rows)


@pytest.mark.parametrize("task", TASKS)
def test_pruning_drops_most_frames_without_the_cue_and_keeps_most_with_it(rows, llds, task):
    from paraling.pruning.pruner import FramePruner

    in_test = np.array([row["split"] == "test" for row in rows])
    train, test = np.flatnonzero(~in_test), np.flatnonzero(in_test)
    pruner = FramePruner(drop_rate=0.32).fit(llds.take(train), [rows[n][task] for n in train])
    kept = pruner.masks(llds.take(test)).joined()
    cued = np.concatenate(
        [
            (float(rows[n]["cue_start"]) <= times) & (times < float(rows[n]["cue_end"]))
            for n in test
            for times in [(np.arange(llds.lengths[n]) + 1) * llds.hop]
        ]
    )
    assert kept[cued].mean() > 0.8
    assert kept[~cued].mean() < 0.5
