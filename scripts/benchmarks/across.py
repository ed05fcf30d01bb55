"""`whisper` across corpora: trained on others, and borrowing from them.

usage: python scripts/benchmarks/across.py FOLDER [NAME ...]

NAME is `one_to_another`, `left_out`, `four_speakers` or `suite`. All share one results folder, so
each corpus is encoded once.
"""

import sys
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


def with_and_without(folder: Path, own: dict[str, Any], lender: str) -> None:
    """Prints the UARs, the gain with its interval, and the share of folds that borrowed."""
    alone = run(folder, own).assign(system="alone")
    borrowing = {
        name: keys | {"protocol": keys["protocol"] | {"also_train_on": lender}}
        for name, keys in own.items()
    }
    lenders = {} if lender == "others" else corpus(lender, evaluate=False)
    both = run(folder, lenders | borrowing).assign(system="borrowing")
    settings = pd.read_csv(folder / "results" / "fold_scores.csv").groupby("corpus")["setting"]
    share = settings.apply(lambda texts: texts.str.contains("borrowed.*true").mean())
    scores, gains = paraling.compare(alone, both)
    uars = scores.pivot(index="corpus", columns="system", values="uar")
    rows = [
        f"{gain.corpus} | {uars.alone[gain.corpus]:.1f} | {uars.borrowing[gain.corpus]:.1f} | "
        f"{gain.difference:+.1f} ({gain.difference_low:+.1f}, {gain.difference_high:+.1f}) | "
        f"{100 * share[gain.corpus]:.0f} %"
        for gain in gains.itertuples()
    ]
    rows.append(f"mean | {uars.alone.mean():.1f} | {uars.borrowing.mean():.1f} | |")
    print_table("corpus | alone | borrowing | gain | folds that borrow", rows)


def four_speakers(folder: Path) -> None:
    """RAVDESS's 24 speakers are dealt into six corpora, each with one speaker left out in turn."""
    table = pd.read_csv(manifest_of("ravdess"), dtype=str)
    speakers = table["speaker"].drop_duplicates().sample(frac=1, random_state=0).tolist()
    folder.mkdir(parents=True, exist_ok=True)
    draws = {}
    for draw in range(6):
        manifest = folder / f"draw{draw + 1}.csv"
        table[table["speaker"].isin(speakers[draw::6])].to_csv(manifest, index=False)
        draws[manifest.stem] = {
            "manifest": manifest.name,
            "audio": str(manifest_of("ravdess").parent),
            "tasks": ["emotion"],
            "protocol": {"column": "speaker"},
        }
    with_and_without(folder, draws, "emodb")


def suite(folder: Path) -> None:
    """Each corpus of emotions borrows from the other four. `als` shares no class with them."""
    corpora: dict[str, Any] = {}
    for name, (task, protocol) in SUITE.items():
        if task == "emotion":
            corpora |= corpus(
                name, protocol={"column": "speaker"} if protocol == "loso" else protocol
            )
    with_and_without(folder, corpora, "others")


if __name__ == "__main__":
    by_name = {each.__name__: each for each in (one_to_another, left_out, four_speakers, suite)}
    for name in sys.argv[2:] or by_name:
        print(f"\n## {name}", flush=True)
        by_name[name](Path(sys.argv[1]).resolve())
