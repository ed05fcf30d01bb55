"""Measure `predict --segment` on long recordings of unheard speakers, and its speed.

usage: python scripts/benchmarks/recordings.py FOLDER [--corpora NAME...] [--systems NAME...]
           [--only pieces|speed] [--hours 3]

Models learn from three quarters of a corpus's speakers. The others' clips are strung together.
An utterance is found if pieces cover half of its sound, and its prediction pools those pieces;
one with no prediction counts as wrong. The separate clips are cut from the same recording, noise
included. The speed is that of the first corpus's models, on its noisy recording over and over.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from harness import PARALING, SUITE, cost_of, manifest_of, print_table, write_config
from sounds import RATE, strung_together

from paraling import load_model, read_audio

CONDITIONS = {"clean": None, "white": 15, "room noise": 15}


def trained(corpus: str, systems: list[str], home: Path) -> tuple[dict[str, Path], pd.DataFrame]:
    """Each system's model, and the rows of the speakers whom they have not heard."""
    task, rows = SUITE[corpus][0], pd.read_csv(manifest_of(corpus), dtype=str)
    audio = manifest_of(corpus).parent
    speakers = np.random.default_rng(0).permutation(sorted({*rows["speaker"]}))
    unheard, devel, _ = np.split(speakers, [-(-len(speakers) // 4), len(speakers) // 2])
    is_unheard, is_devel = (rows["speaker"].isin(each) for each in (unheard, devel))
    heard = rows.assign(split=np.select([is_unheard, is_devel], ["test", "devel"], "train"))
    heard.loc[is_unheard, task] = ""
    files = {name: home / f"results/models/{corpus}/{task}/{name}.model" for name in systems}
    if not all(file.exists() for file in files.values()):
        keys = {"manifest": "heard.csv", "audio": str(audio), "tasks": [task]}
        config = write_config(home, {corpus: keys}, {name: name for name in systems})
        heard.to_csv(home / "heard.csv", index=False)
        cost_of(*PARALING, "train", config, "--cores", 1)
    rows = rows.assign(file=[audio / file for file in rows["file"]])
    return files, rows[is_unheard].sample(frac=1, random_state=0)


def uar(labels: np.ndarray, predictions: list[str]) -> float:
    return 100 * pd.Series(labels == np.array(predictions)).groupby(labels).mean().mean()


def pieces_row(model_file: Path, talk: Path, places, sounds, labels: np.ndarray) -> str:
    model = load_model(model_file)
    table = model.predict_table(talk, segment=True)
    starts, ends = (table[[column]].to_numpy() for column in ("start", "end"))
    covered = (np.minimum(ends, sounds[:, 1]) - np.maximum(starts, sounds[:, 0])).clip(0)
    found = covered.sum(axis=0) >= 0.5 * np.diff(sounds)[:, 0]
    in_pause = ~((starts < places[:, 1]) & (ends > places[:, 0])).any(axis=1)
    logs = np.log(table.filter(like="probability_").to_numpy() + 1e-300)
    pooled = covered.T @ np.nan_to_num(logs)
    joint = [model.classes[row.argmax()] if row.any() else "" for row in pooled]
    separate = model.predict([(talk, *place) for place in places])
    counts = f"{len(labels)} | {len(table)} | {100 * found.mean():.1f} | {in_pause.sum()}"
    rejected = (table["status"] == "rejected").sum()
    return f"{counts} | {rejected} | {uar(labels, separate):.1f} | {uar(labels, joint):.1f}"


def speed_rows(models: dict[str, Path], talk: Path, clip: Path, hours: float) -> list[str]:
    signal, long = read_audio(talk, RATE), talk.with_name("long.flac")
    with soundfile.SoundFile(long, "w", RATE, 1) as file:
        while (left := round(hours * 3600 * RATE) - file.frames) > 0:
            file.write(signal[:left])
    rows = []
    for name, model in models.items():
        one = min((cost_of(*PARALING, "predict", model, clip) for _ in "123"), key=lambda c: c.wall)
        cost = cost_of(*PARALING, "predict", model, long, "--segment")
        times = hours * 3600 / cost.wall
        rows.append(f"{name} | {cost.row()} | {times:.0f} | {one.cpu:.2f} | {one.wall:.2f}")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--corpora", nargs="+", default=["emodb", "ravdess"])
    parser.add_argument("--systems", nargs="+", default=["whisper", "baseline"])
    parser.add_argument("--only", choices=["pieces", "speed"])
    parser.add_argument("--hours", type=float, default=3)
    asked = parser.parse_args()
    pieces, speed = [], []
    for corpus in asked.corpora:
        models, rows = trained(corpus, asked.systems, home := asked.folder.resolve() / corpus)
        clips, labels = (
            [read_audio(f, RATE) for f in rows["file"]],
            rows[SUITE[corpus][0]].to_numpy(),
        )
        for noise, snr in CONDITIONS.items():
            signal, *times = strung_together(clips, noise, snr, seed=1)
            soundfile.write(talk := home / "talk.flac", signal, RATE)
            for name, model in models.items() if asked.only != "speed" else ():
                row = pieces_row(model, talk, *times, labels)
                pieces.append(f"{corpus} | {name} | {noise} | {row}")
        if asked.only != "pieces" and not speed:
            speed = speed_rows(models, talk, rows["file"].iloc[0], asked.hours)
    counts = "utterances | pieces | found % | in a pause | rejected"
    print_table(f"corpus | system | noise | {counts} | UAR, separate | UAR, --segment", pieces)
    costs = "CPU s | wall s | peak MB | times real time | one clip, CPU s | one clip, wall s"
    print_table(f"system | {costs}", speed)


if __name__ == "__main__":
    main()
