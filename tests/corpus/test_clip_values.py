"""Tables of features and of predictions are lined up with the clips, or their faults listed."""

import numpy as np
import pandas as pd
import pytest

from paraling.corpus.checked_corpus import check_corpus
from paraling.corpus.dataset import Clip
from paraling.corpus.readers.clip_values import read_features, read_predictions
from paraling.corpus.settings import CorpusSettings


def clip(file, start=None, end=None, seconds=3.0, channel=None, corpus="c"):
    path = f"/data/{corpus}/{file}"
    return Clip(corpus, file, start, end, path, "s", "", seconds, channel=channel)


CLIPS = [clip("wav/a.wav"), clip("wav/ö.wav"), clip("wav/007.wav")]
VALUES = np.array([[1.5, -2], [1.25, 1e-5], [3, 4000]], np.float32)


def frame():
    """The rows are in another order than the clips, and one is for no clip."""
    files = [*(each.file for each in CLIPS), "wav/spare.wav"]
    values = np.vstack([VALUES, [np.nan, 0]]).astype(np.float32)
    return pd.DataFrame({"file": files, "f_1_1": values[:, 0], "f_11": values[:, 1]})[::-1]


def features(folder, text, clips=CLIPS, **columns):
    (folder / "t.csv").write_text(text)
    return read_features(folder / "t.csv", clips, **columns)


def predictions(folder, text, classes=("calm", "tense"), **options):
    (folder / "t.csv").write_text(text)
    return read_predictions(folder / "t.csv", CLIPS[:2], classes, **options)


WRITERS = {
    "index.csv": lambda table, path: table.to_csv(path),
    "saved_twice.csv": lambda table, path: table.reset_index(names="Unnamed: 0").to_csv(path),
    "german.csv": lambda table, path: table.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "quoted_commas.csv": lambda table, path: table.to_csv(path, decimal=","),
    "tabs.tsv": lambda table, path: table.to_csv(path, sep="\t", encoding="utf-16"),
    "title.csv": lambda table, path: path.write_text("Features\n\n" + table.to_csv() + " \n,\n"),
    "book.xlsx": lambda table, path: table.to_excel(path),
    "index.parquet": lambda table, path: table.sample(frac=1, random_state=1).to_parquet(path),
    "named.parquet": lambda table, path: table.rename_axis("n").to_parquet(path, index=True),
    "by_file.parquet": lambda table, path: table.set_index("file").to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_features_as_pandas_saves_them(tmp_path, name):
    WRITERS[name](frame(), tmp_path / name)
    found = read_features(tmp_path / name, CLIPS)
    assert (found.faults, found.columns) == ([], ["f_1_1", "f_11"])
    assert found.values.dtype == np.float32
    np.testing.assert_array_equal(found.values, VALUES)


def test_a_column_of_embeddings(tmp_path):
    table = pd.DataFrame({"path": [each.file for each in CLIPS], "vector": list(VALUES)})
    table.to_parquet(tmp_path / "t.parquet")
    found = read_features(tmp_path / "t.parquet", CLIPS)
    assert (found.faults, found.columns) == ([], ["vector_0", "vector_1"])
    np.testing.assert_array_equal(found.values, VALUES)
    table.assign(vector=[[1.0, 2.0], [1.0], [3.0, 4.0]]).to_parquet(tmp_path / "t.parquet")
    assert read_features(tmp_path / "t.parquet", CLIPS).faults == [
        "t.parquet, row 2: `vector` needs 2 finite numbers."
    ]


def test_the_corpus_columns_are_no_features(tmp_path):
    text = "file,Speaker ID,KSS,fold,arousal,pitch\nwav/a.wav,1,2,3,4,5\n"
    own = {"used_columns": ["kss"], "corpus_columns": ["file", "kss", "arousal"]}
    found = features(tmp_path, text, CLIPS[:1], **own)
    assert found.columns == ["pitch"]
    assert "`Speaker ID`, `KSS`, `fold`, `arousal`" in found.notes[0]
    own["corpus_columns"].append("pitch")  # The manifest itself holds the features.
    assert features(tmp_path, text, CLIPS[:1], **own).columns == ["arousal", "pitch"]
    assert "No column holds features" in features(tmp_path, "file,label\nwav/a.wav,1\n").faults[0]


def test_a_column_of_words_is_left_out(tmp_path):
    found = features(tmp_path, "file,remark,x\na,take 2,1\nö,,2\n", CLIPS[:2])
    assert (found.faults, found.columns) == ([], ["x"])
    assert "`remark`" in found.notes[0]
    (fault,) = features(tmp_path, "file,x\na,nan\nö,\n", CLIPS[:2]).faults
    assert "No cell of the column `x`" in fault


def test_every_fault_is_listed(tmp_path):
    clips = [clip(f"{name}.wav") for name in "abcdefg"]
    text = "file,x,y\na,1,2\n\nb,,2\nc,1,loud\nd,inf,1e50\ne,1,2\ne,1,2\ng,1,2\n"
    assert features(tmp_path, text, clips).faults == [
        "t.csv, row 8: `e.wav` is also in t.csv, row 7. Keep one.",
        "t.csv: There is no row for `f.wav`.",
        "t.csv, row 4: `x` needs a finite number, not an empty cell.",
        "t.csv, row 5: `y` needs a finite number, not `loud`.",
        "t.csv, row 6: `x` needs a finite number, not `inf`. "
        "`y` needs a finite number, not `1e50`.",
    ]
    assert "`file`" in features(tmp_path, "x,y\n1,2\n").faults[0]
    assert "no such file" in read_features(tmp_path / "none.csv", clips).faults[0]


@pytest.mark.parametrize(
    "spelling", ["wav\\{}.WAV", "{}", "./{}.wav", "/data/c/wav/{}.wav", "D:\\copy\\wav\\{}.wav"]
)
def test_names_match_loosely(tmp_path, spelling):
    rows = [f"{spelling.format(name)},{i}" for i, name in enumerate(["A", "o\u0308", "007"])]
    found = features(tmp_path, "\n".join(["file,x", *rows]))
    assert (found.faults, found.values[:, 0].tolist()) == ([], [0, 1, 2])


def test_names_never_match_ambiguously(tmp_path):
    clips = [clip("p1/a.wav"), clip("p2/a.wav")]
    assert (
        "could be for `p1/a.wav`, `p2/a.wav`" in features(tmp_path, "file,x\na,1", clips).faults[0]
    )
    found = features(tmp_path, "file,x\n/old/p2/a.wav,2\n/old/p1/a.wav,1", clips)
    assert found.values[:, 0].tolist() == [1, 2]
    assert "no row for `p1/a.wav`" in features(tmp_path, "file,x\np2/a.wav,1", clips).faults[0]
    clips = [clip("a.wav"), clip("a.wav", corpus="d")]
    assert "could be for" in features(tmp_path, "file,x\na.wav,1", clips).faults[0]
    found = features(tmp_path, "corpus,file,x\nd,a.wav,2\nc,a.wav,1", clips)
    assert found.values[:, 0].tolist() == [1, 2]


def test_times(tmp_path):
    clips = [clip("a.wav", 0, 1.234), clip("a.wav", 1.234, 2), clip("b.wav")]
    text = "file,start,end,x\na,1.23,2,2\na,0,1.23,1\nb,0 days,0 days 00:00:03,3\nb,0,1,4\n"
    found = features(tmp_path, text.replace("0 days,", "0,"), clips)
    assert (found.faults, found.values[:, 0].tolist()) == ([], [1, 2, 3])
    assert "could be for" in features(tmp_path, "file,x\na,1\nb,2\n", clips).faults[0]


def test_our_own_predictions(tmp_path):
    text = (
        "corpus,task,system,file,label,prediction,probability_tense,probability_calm,probability_f\n"
        "c,mood,svm,wav/ö.wav,calm,Tense,0.75,0.25,\n"
        "c,mood,svm,wav/a.wav,calm,calm,0.1,0.9,\n"
        "c,sex,svm,wav/a.wav,f,f,,,1\n"
    )
    found = predictions(tmp_path, text, task="mood")
    assert (found.faults, found.predictions) == ([], ["calm", "tense"])
    assert found.probabilities.tolist() == [[0.9, 0.1], [0.25, 0.75]]
    assert "Keep the rows of one `task`" in predictions(tmp_path, text).faults[0]
    assert "add up to 1" in predictions(tmp_path, text.replace("0.75", "75"), task="mood").faults[0]


def test_predictions_without_probabilities(tmp_path):
    found = predictions(
        tmp_path, "file,prediction\na,'-ve\nö,1.0", ["-ve", "+"], mapping={"1": "+"}
    )
    assert (found.faults, found.predictions, found.probabilities) == ([], ["-ve", "+"], None)
    assert predictions(tmp_path, "file,prediction\na,0.1\nö,2", []).predictions == [0.1, 2]
    assert predictions(tmp_path, "file,prediction\na,calm\nö,sad").faults == [
        "t.csv, row 3: `sad` is not a class. Allowed: calm, tense."
    ]
    text = "file,prediction,probability_calm\na,calm,1\nö,calm,1"
    assert "no `probability_tense`" in predictions(tmp_path, text).faults[0]


def test_a_corpus_without_audio(tmp_path):
    rows = ["a.wav,1,calm,,", "b.wav,2,tense,,", "c.wav,3,calm,1,3", "d.wav,4,tense,1,3"]
    settings = CorpusSettings(manifest="m.csv", tasks=["mood"])

    def checked(*more):
        (tmp_path / "m.csv").write_text("\n".join(["file,spk,mood,start,end", *rows, *more]))
        return check_corpus("c", settings, tmp_path, None, audio=False)

    corpus = checked()
    assert (corpus.faults, corpus.notes, corpus.used_columns) == ([], [], ["spk", "mood"])
    assert [(c.path, c.digest, c.seconds) for c in corpus.clips()[1:3]] == [
        ("", "", 0),
        ("", "", 2),
    ]
    assert checked("./a.wav,1,calm,,").faults == ["m.csv, row 6: `./a.wav` repeats m.csv, row 2."]
    assert "shares its audio" in checked("c.wav,5,calm,1.5,3").faults[0]
