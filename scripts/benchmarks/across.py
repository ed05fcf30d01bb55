"""`whisper` across corpora: trained on others, and borrowing from them.

usage: python scripts/benchmarks/across.py FOLDER [NAME ...]

NAME is `one_to_another`, `left_out`, `four_speakers`, `four_to_train_on` or `suite`. All share one
results folder, so each corpus is encoded once.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from harness import PARALING, SUITE, cost_of, manifest_of, print_table, write_config

import paraling
from paraling.report.text import read_csv
from paraling.settings.systems import BUILT_IN

FOUR = ["anger", "happiness", "neutral", "sadness"]
CENTRED = {"whisper": "whisper", "centred": BUILT_IN["whisper"] | {"corpus_normalisation": True}}


def corpus(name: str, classes: list[str] | None = None, **keys: Any) -> dict[str, Any]:
    """With only these classes, among which TurEV's calm is neutral."""
    task: dict[str, Any] = {}
    if classes:
        task["map"] = {"calm": "neutral"} if name == "turev" else {}
        labels = set(pd.read_csv(manifest_of(name))["emotion"].replace(task["map"]))
        task["drop"] = sorted(labels - set(classes))
    return {name: {"manifest": str(manifest_of(name)), "tasks": {"emotion": task}} | keys}


def run(folder: Path, corpora: dict[str, Any], systems: Any = "whisper") -> pd.DataFrame:
    """Returns the predictions."""
    config = write_config(folder, corpora, systems, report={"egemaps": "none"})
    cost_of(*PARALING, "run", config, "predictions.csv")
    return read_csv(folder / "results" / "predictions.csv")


def show(predictions: pd.DataFrame) -> None:
    uars = paraling.compare(predictions).scores.pivot(
        index="system", columns="corpus", values="uar"
    )
    uars["mean"] = uars.mean(axis=1)
    rows = [" | ".join([name, *(f"{uar:.1f}" for uar in row)]) for name, row in uars.iterrows()]
    print_table(" | ".join(["UAR", *uars]), rows)


def one_to_another(folder: Path) -> None:
    six = [*FOUR, "disgust", "fear"]
    tested = corpus("ravdess", six, protocol={"train_on": "others"})
    show(run(folder, corpus("emodb", six, evaluate=False) | tested, CENTRED))


def left_out(folder: Path) -> None:
    corpora: dict[str, Any] = {}
    for name in "emodb", "ravdess", "turev", "emotiontts":
        corpora |= corpus(name, FOUR, protocol={"train_on": "others"})
    show(run(folder, corpora, CENTRED))


def with_and_without(folder: Path, own: dict[str, Any], lender: str) -> pd.DataFrame:
    """The predictions of the systems `alone` and `borrowing`, and whether each fold borrowed."""
    alone = run(folder, own).assign(system="alone")
    borrowing = {
        name: keys | {"protocol": keys.get("protocol", {}) | {"also_train_on": lender}}
        for name, keys in own.items()
    }
    lenders = {} if lender == "others" else corpus(lender, evaluate=False)
    both = run(folder, lenders | borrowing).assign(system="borrowing")
    folds = read_csv(folder / "results" / "fold_scores.csv").query("partition == 'test'")
    folds["borrowed"] = folds["setting"].str.contains("borrowed.*true")
    return pd.concat([alone, both.merge(folds[["corpus", "fold", "borrowed"]])])


def show_gains(predictions: pd.DataFrame) -> None:
    scores, gains = paraling.compare(predictions)
    uars = scores.pivot(index="corpus", columns="system", values="uar")
    folds = predictions.query("system == 'borrowing'").groupby(["corpus", "fold"])["borrowed"].all()
    rows = [
        f"{gain.corpus} | {uars.alone[gain.corpus]:.1f} | {uars.borrowing[gain.corpus]:.1f} | "
        f"{gain.difference:+.1f} ({gain.difference_low:+.1f}, {gain.difference_high:+.1f}) | "
        f"{folds[gain.corpus].sum()} of {len(folds[gain.corpus])}"
        for gain in gains.itertuples()
    ]
    rows.append(f"mean | {uars.alone.mean():.1f} | {uars.borrowing.mean():.1f} | |")
    print_table("corpus | alone | borrowing | gain | folds that borrow", rows)


def groups_of_four(folder: Path) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """RAVDESS's 24 speakers in six groups: a name, the table with `drawn`, and a corpus's keys."""
    folder.mkdir(parents=True, exist_ok=True)
    table = pd.read_csv(manifest_of("ravdess"), dtype=str)
    speakers = table["speaker"].drop_duplicates().sample(frac=1, random_state=0).tolist()
    keys = {"audio": str(manifest_of("ravdess").parent), "tasks": ["emotion"]}
    for draw in range(6):
        name, drawn = f"draw{draw + 1}", table["speaker"].isin(speakers[draw::6])
        yield name, table.assign(drawn=drawn), keys | {"manifest": f"{name}.csv"}


def four_speakers(folder: Path) -> None:
    """Each group is a corpus, with one speaker left out in turn."""
    corpora = {}
    for name, table, keys in groups_of_four(folder):
        table.query("drawn").to_csv(folder / keys["manifest"], index=False)
        corpora[name] = keys | {"protocol": {"column": "speaker"}}
    show_gains(with_and_without(folder, corpora, "emodb"))


def four_to_train_on(folder: Path) -> None:
    """Each group is trained on, and the other 20 speakers are tested."""
    draws = []
    for name, table, keys in groups_of_four(folder):
        split = table.pop("drawn").map({True: "train", False: "test"})
        table.assign(split=split).to_csv(folder / keys["manifest"], index=False)
        draws.append(with_and_without(folder, {"ravdess": keys}, "emodb").assign(corpus=name))
    show_gains(pd.concat(draws))


def suite(folder: Path) -> None:
    """Each corpus of emotions borrows from the other four. `als` shares no class with them."""
    corpora: dict[str, Any] = {}
    for name, (task, protocol) in SUITE.items():
        if task == "emotion":
            corpora |= corpus(
                name, protocol={"column": "speaker"} if protocol == "loso" else protocol
            )
    show_gains(with_and_without(folder, corpora, "others"))


if __name__ == "__main__":
    every = one_to_another, left_out, four_speakers, four_to_train_on, suite
    by_name = {each.__name__: each for each in every}
    for name in sys.argv[2:] or by_name:
        print(f"\n## {name}", flush=True)
        by_name[name](Path(sys.argv[1]).resolve())
