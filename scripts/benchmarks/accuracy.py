"""The accuracy figures of docs/accuracy.md, each from a run of the product.

usage: python scripts/benchmarks/accuracy.py FOLDER [EXPERIMENT ...]

All experiments take about two hours of CPU time and 30 GB in FOLDER.
"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from harness import PARALING, SUITE, cost_of, manifest_of, print_table, shared, write_config

from paraling.flow.request import WORKFLOW
from paraling.settings.systems import BUILT_IN

CORPORA: dict[str, dict[str, Any]] = {
    f"{name}_suite": {"source": name, "tasks": [task], "protocol": protocol}
    for name, (task, protocol) in SUITE.items()
} | {
    "emodb": {"source": "emodb", "tasks": ["emotion"], "protocol": {"folds": 5}},
    "ravdess": {"source": "ravdess", "tasks": ["emotion"], "protocol": {"column": "emobox_fold"}},
    "accents": {"source": "accents", "tasks": ["nativeness"]},
}
CORPORA["emodb_bursts"] = CORPORA["emodb"] | {"noise": {"kind": "bursts", "snr": 0, "clips": "all"}}


def unprepared(*names: str) -> dict[str, Any]:
    return {name: BUILT_IN[name] | {"prepare": "none"} for name in names}


# The papers' ideas are compared on audio as it is, as the papers had it.
DEFAULTS, HMM = unprepared("baseline", "pruned", "fused"), unprepared("hmm")


def svm(**keys: Any) -> dict[str, Any]:
    return {"type": "svm", "prepare": "none", **keys}


def hmm(**keys: Any) -> dict[str, Any]:
    return {"type": "hmm", "prepare": "none", **keys}


def pruning(**keys: Any) -> dict[str, Any]:
    return svm(pruning={"drop_rate": [0.08, 0.32], **keys})


def run(folder: Path, corpus: str, systems: dict[str, Any], compare_to: str = "baseline") -> None:
    """Experiments on one corpus share a results folder, and so all that they have in common."""
    keys = dict(CORPORA[corpus])
    keys["manifest"] = str(manifest_of(keys.pop("source")))
    show(write_config(folder / corpus, {corpus: keys}, systems, compare_to=compare_to), "results")


def show(config: Path, results: str) -> None:
    cost = cost_of(*PARALING, "run", config)
    scores = pd.read_csv(config.parent / results / "scores.csv").query("partition == 'test'")
    paired = pd.read_csv(config.parent / results / "comparisons.csv").set_index("system")
    measures = ["ccc", "spearman", "mae"] if "ccc" in scores else ["uar"]
    rows = []
    for row in scores.to_dict("records"):
        form, main = (".2f" if "ccc" in scores else ".1f"), measures[0]
        values = " | ".join(f"{row[measure]:{form}}" for measure in measures)
        interval = f"{row[f'{main}_low']:{form}} to {row[f'{main}_high']:{form}}"
        gain = ""
        if row["system"] in paired.index:
            pair = paired.loc[row["system"]]
            gain = (
                f"{pair.difference:+{form}} ({pair.difference_low:+{form}}, "
                f"{pair.difference_high:+{form}}) against {pair.compare_to}"
            )
        rows.append(f"{row['corpus']} | {row['system']} | {values} | {interval} | {gain}")
    print_table(f"corpus | system | {' | '.join(measures)} | interval | paired difference", rows)
    print(f"This run took {cost.cpu:.0f} CPU s.", flush=True)


def on_the_suite(folder: Path, systems: dict[str, Any]) -> None:
    """Each corpus's table, and then the means."""
    scores = []
    for corpus in SUITE:
        run(folder, f"{corpus}_suite", systems, next(iter(systems)))
        table = pd.read_csv(folder / f"{corpus}_suite/results/scores.csv", index_col="system")
        scores.append(table.query("partition == 'test'")["uar"].rename(corpus))
    both = pd.concat(scores, axis=1).assign(mean=lambda table: table.mean(axis=1))
    rows = [" | ".join([name, *(f"{uar:.1f}" for uar in row)]) for name, row in both.iterrows()]
    print_table(" | ".join(["system", *both]), rows)


def defaults(folder: Path) -> None:
    on_the_suite(folder, {name: name for name in BUILT_IN})


def no_preparation(folder: Path) -> None:
    on_the_suite(folder, unprepared(*BUILT_IN))


def other_whispers(folder: Path) -> None:
    whisper = BUILT_IN["whisper"] | {"prepare": ["edges", "level"]}  # with no margin
    medium = whisper | {"encoder": "openai/whisper-medium", "layers": [*range(7, 13)]}
    on_the_suite(
        folder, {"int8": whisper, "float": whisper | {"precision": "float"}, "medium": medium}
    )


def hmm_stages(folder: Path) -> None:
    run(folder, "emodb", HMM, "hmm")
    stages = {
        "map": hmm(training="map"),
        "one_state_map": hmm(states=1, training="map"),
        "one_state": hmm(states=1),
        "free_paths": hmm(path="free"),
        "no_silence": hmm(silence="none"),
        "silence_anywhere": hmm(silence="anywhere"),
        "gaussian": hmm(type="gaussian_hmm"),
    }
    run(folder, "emodb", HMM | stages, "hmm")
    run(folder, "accents", HMM | {"map": stages["map"], "paper": hmm(preset="paper")}, "hmm")
    run(folder, "ravdess", HMM | {"map": stages["map"]}, "hmm")


def pruning_ideas(folder: Path) -> None:
    ideas = {
        "frames": pruning(),
        "chunks": pruning(unit="chunk"),
        "interpolated": pruning(interpolate=True),
        "per_class": pruning(per_class=True),
    }
    for corpus in ("emodb", "emodb_bursts", "accents", "ravdess"):
        rest = {} if corpus == "accents" else {"rest_class": pruning(rest_class="neutral")}
        run(folder, corpus, DEFAULTS | ideas | rest)


def hmm_ideas(folder: Path) -> None:
    ideas = {
        "frame_ratios": svm(frame_ratios=True),
        "fusion": {"type": "fusion", "members": ["baseline", "hmm"]},
    } | HMM
    for corpus in ("emodb", "accents", "ravdess"):
        run(folder, corpus, HMM | {"windows": hmm(window_functionals=True)}, "hmm")
        # It needs several clips of each speaker, and `accents` has one.
        normalised = {} if corpus == "accents" else {"normalised": svm(speaker_normalisation=True)}
        run(folder, corpus, unprepared("baseline") | ideas | normalised)


def examples(folder: Path) -> None:
    """The shipped configs, unchanged, with the corpora beside them."""
    (folder := folder / "examples").mkdir(parents=True, exist_ok=True)
    for corpus in ("emodb", "ravdess", "accents"):
        if not (folder / corpus).exists():
            (folder / corpus).symlink_to(shared() / "corpora" / corpus)
    for name in ("age_regression", "cross_corpus"):
        config = shutil.copy(WORKFLOW / "examples" / f"{name}.yaml", folder)
        show(Path(config), f"results/{name}")


EXPERIMENTS: list[Callable[[Path], None]] = [
    defaults,
    no_preparation,
    other_whispers,
    hmm_stages,
    examples,
    pruning_ideas,
    hmm_ideas,
]

if __name__ == "__main__":
    by_name = {experiment.__name__: experiment for experiment in EXPERIMENTS}
    for name in sys.argv[2:] or by_name:
        print(f"\n## {name}", flush=True)
        by_name[name](Path(sys.argv[1]).resolve())
