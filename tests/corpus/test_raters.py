"""Votes, means and the raters' agreement. The ratings are synthetic unless a source is named."""

import json
from itertools import permutations

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraling.corpus.checked_corpus import check_corpus
from paraling.corpus.raters import Raters, krippendorff_alpha
from paraling.corpus.settings import CorpusSettings
from small_corpus import essence, load, make_corpus, make_recordings, refusal, save

VOTE = {"emotion": {"raters": "vote"}}


@pytest.fixture
def rows(tmp_path):
    return make_corpus(tmp_path)


def settled(folder, rows, ratings, **task):
    """The label and the record of one clip for each string of ratings."""
    table = [row | {"x": x} for row, its in zip(rows, ratings, strict=False) for x in its.split()]
    save(folder / "ratings.csv", table)
    settings = CorpusSettings.model_validate({"manifest": "ratings.csv", "tasks": {"x": task}})
    corpus = check_corpus("small", settings, folder, None, audio=False)
    assert not corpus.faults
    return [e.labels.get("x", e.dropped_by) for e in corpus.entries], corpus.raters["x"]


def test_alpha_of_the_published_example():
    """Krippendorff (2011), Computing Krippendorff's Alpha-Reliability: data with gaps."""
    units = "111 2232 3333 3333 2222 1234 4444 1121 2222 555 11 3".split()  # noqa: SIM905
    numbers = [list(map(float, unit)) for unit in units]
    assert krippendorff_alpha(units, interval=False) == pytest.approx(0.743, abs=5e-4)
    assert krippendorff_alpha(numbers, interval=True) == pytest.approx(0.849, abs=5e-4)


@given(st.lists(st.lists(st.integers(0, 4), max_size=5), max_size=8), st.booleans())
def test_alpha_against_every_pair(units, interval):
    def differences(ratings):
        return sum((a - b) ** 2 if interval else a != b for a, b in permutations(ratings, 2))

    paired = [unit for unit in units if len(unit) > 1]
    pooled = [rating for unit in paired for rating in unit]
    alpha = krippendorff_alpha(units, interval=interval)
    if not differences(pooled):
        assert alpha is None
        return
    observed = sum(differences(unit) / (len(unit) - 1) for unit in paired) / len(pooled)
    expected = differences(pooled) / (len(pooled) * (len(pooled) - 1))
    assert alpha == pytest.approx(1 - observed / expected, abs=1e-9)


def test_rows_columns_and_a_joined_table_give_the_clean_dataset(tmp_path, rows):
    expected = essence(load(tmp_path, manifest="clean.csv"))
    votes = [
        row | {"rater": rater, "emotion": "other" if rater == "r1" else row["emotion"]}
        for rater in ("r1", "r2", "r3")
        for row in rows
    ]
    dataset = load(tmp_path, votes, tasks=VOTE)
    assert essence(dataset) == essence(load(tmp_path, votes[::-1], tasks=VOTE)) == expected
    assert "task emotion: Each label is the most frequent of a clip's 3 ratings" in dataset.notes[0]
    assert "If the rows are ratings, give each task `raters`" in refusal(tmp_path, votes)

    wide = [row | {"a": "other", "b": row["emotion"], "c": row.pop("emotion")} for row in rows]
    tasks = {"emotion": {"column": ["a", "b", "c"], "raters": "vote"}}
    assert essence(load(tmp_path, wide, tasks=tasks)) == expected

    in_lists = [row | {"emotion": [row["a"], None, None, row["b"], row["c"]]} for row in wide]
    (tmp_path / "lists.json").write_text(json.dumps(in_lists))
    assert essence(load(tmp_path, manifest="lists.json", tasks=VOTE)) == expected
    assert essence(load(tmp_path, in_lists, tasks=VOTE)) == expected

    for rater in ("r1", "r2", "r3"):
        own = [{"file": v["file"], "emotion": v["emotion"]} for v in votes if v["rater"] == rater]
        save(tmp_path / f"by_{rater}.csv", own)
    assert essence(load(tmp_path, wide, join="by_{rater}.csv", tasks=VOTE)) == expected


def test_a_vote(tmp_path, rows):
    ratings = ["a A b c", "a b", "glad joy b", "x x a", "x a a", "? a", "?"]
    labels, raters = settled(tmp_path, rows, ratings, raters="vote", map={"glad": "joy"}, drop="x")
    assert labels == ["a", (), "joy", ("x",), "a", "a", ()]
    units = ["aabc", "ab", "jjb", "xxa", "xaa"]
    assert raters == Raters("vote", 6, 16, 1, 4, 1, krippendorff_alpha(units, interval=False))
    assert "1 to 4 ratings. 1 of 6 clips had a tie, and got no label." in raters.sentence


def test_a_mean(tmp_path, rows):
    ratings = ["1 1 7", "2 NA 3", "0.1 0.2 7.2 skip", "skip"]
    keys = {"raters": "mean", "drop": "skip"}
    labels, raters = settled(tmp_path, rows, ratings, kind="regression", **keys)
    assert labels == [3, 2.5, 2.5, ("x",)]
    assert (raters.ratings, raters.ties, raters.level) == (8, 0, "interval")
    assert settled(tmp_path, rows, ratings, threshold=2.5, **keys)[0][:3] == ["high", "low", "low"]
    assert settled(tmp_path, rows, ratings[:2], threshold=2.5, raters="vote")[0] == ["low", ()]


def test_ratings_at_odds(tmp_path, rows):
    votes = [row | {"rater": rater} for rater in ("r1", "r2") for row in rows]
    message = refusal(tmp_path, [*votes, votes[0]], tasks=VOTE)
    assert "row 50: `r1` rates `wav/01_anger_1.wav` more than once" in message
    assert load(tmp_path, [*votes, votes[0]], tasks=VOTE, columns={"rater": "none"})
    assert "more than once" in refusal(tmp_path, [*votes, votes[0] | {"rater": "R1"}], tasks=VOTE)
    votes[0]["speaker"] = "02"
    assert "has another speaker, split or label" in refusal(tmp_path, votes, tasks=VOTE)


def test_two_tables_of_ratings_never_multiply(tmp_path, rows):
    for task in "xy":
        votes = [{"file": row["file"], task: row["emotion"]} for row in rows]
        save(tmp_path / f"{task}.csv", votes * 2)
    keys = {"manifest": "clean.csv", "tasks": {task: {"raters": "vote"} for task in "xy"}}
    assert "in one entry of `join`" in refusal(tmp_path, join=["x.csv", "y.csv"], **keys)
    tasks = load(tmp_path, join=[["x.csv", "y.csv"]], **keys).tasks
    assert [(task.raters.fewest, task.raters.most) for task in tasks] == [(2, 2)] * 2


def test_ratings_of_stretches_are_matched_by_their_times(tmp_path):
    turns = make_recordings(tmp_path)
    expected = essence(load(tmp_path, manifest="clean.csv"))
    votes = [
        {"file": t["file"], "start_time": t["start"] + "0", "emotion": t.pop("emotion")}
        for t in turns
    ]
    save(tmp_path / "votes.csv", votes * 3)
    keys = {"join": "votes.csv", "tasks": VOTE}
    assert "as in `columns: {start: start_time}`" in refusal(tmp_path, turns, **keys)
    assert essence(load(tmp_path, turns, columns={"start": "start_time"}, **keys)) == expected


def test_a_rating_that_was_not_given_has_no_vote(tmp_path, rows):
    ratings = ["NA NA a", "nan b", "NA"]
    labels, raters = settled(tmp_path, rows, ratings, raters="vote")
    assert (labels, raters.ratings, raters.ties) == (["a", "b", ()], 2, 0)
    named = settled(tmp_path, rows, ratings, raters="vote", map={"NA": "sober"})[0]
    assert named == ["sober", "b", "sober"]


@pytest.mark.parametrize(
    "form",
    ["['{0}' 'x' '{0}']", "[{0} x {0}]", "['x, y', '{0}', '{0}', 'x, z']", "[{0}, x y,{0} ]"],
)
def test_lists_of_ratings_as_programs_write_them(tmp_path, rows, form):
    table = [row | {"emotion": form.format(row["emotion"])} for row in rows]
    expected = essence(load(tmp_path, manifest="clean.csv"))
    assert essence(load(tmp_path, table, tasks=VOTE)) == expected


def test_lists_of_ratings_in_parquet_and_nested_ones(tmp_path, rows):
    table = [row | {"emotion": [row["emotion"], None, "x", row["emotion"]]} for row in rows]
    pq.write_table(pa.Table.from_pylist(table), tmp_path / "lists.parquet")
    expected = essence(load(tmp_path, manifest="clean.csv"))
    assert essence(load(tmp_path, manifest="lists.parquet", tasks=VOTE)) == expected
    nested = [row | {"emotion": [{"by": by, "is": row["emotion"]} for by in "ab"]} for row in rows]
    assert "row 2: The list of ratings is nested" in refusal(tmp_path, nested, tasks=VOTE)
