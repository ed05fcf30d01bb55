"""The accuracy figures of docs/accuracy.md, each from a run of the product.

usage: python scripts/benchmarks/accuracy.py FOLDER [EXPERIMENT ...]

All experiments take about an hour of CPU time and 25 GB in FOLDER. `encoder` needs the extra.
"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from harness import PARALING, cost_of, manifest_of, print_table, shared, write_config

from paraling.flow.request import WORKFLOW

CORPORA: dict[str, dict[str, Any]] = {
    "emodb_loso": {"source": "emodb", "tasks": ["emotion"], "protocol": "loso"},
    "emodb": {"source": "emodb", "tasks": ["emotion"], "protocol": {"folds": 5}},
    "ravdess": {"source": "ravdess", "tasks": ["emotion"], "protocol": {"column": "emobox_fold"}},
    "accents": {"source": "accents", "tasks": ["nativeness"]},
}
CORPORA["emodb_bursts"] = CORPORA["emodb"] | {"noise": {"kind": "bursts", "snr": 0, "clips": "all"}}

DEFAULTS = {name: name for name in ("baseline", "pruned", "fused")}
HMM = {"hmm": "hmm"}


def svm(**keys: Any) -> dict[str, Any]:
    return {"type": "svm", **keys}


def hmm(**keys: Any) -> dict[str, Any]:
    return {"type": "hmm", **keys}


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


def defaults(folder: Path) -> None:
    for corpus in ("emodb_loso", "ravdess", "accents"):
        run(folder, corpus, DEFAULTS)


def encoder(folder: Path) -> None:
    for corpus in ("emodb_loso", "ravdess"):
        run(
            folder, corpus, {"baseline": "baseline", "encoder": svm(encoder="openai/whisper-small")}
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
        "gaussian": {"type": "gaussian_hmm"},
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
    }
    for corpus in ("emodb", "accents", "ravdess"):
        run(folder, corpus, HMM | {"windows": hmm(window_functionals=True)}, "hmm")
        # It needs several clips of each speaker, and `accents` has one.
        normalised = {} if corpus == "accents" else {"normalised": svm(speaker_normalisation=True)}
        run(folder, corpus, {"baseline": "baseline"} | ideas | normalised)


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
    hmm_stages,
    encoder,
    examples,
    pruning_ideas,
    hmm_ideas,
]

if __name__ == "__main__":
    by_name = {experiment.__name__: experiment for experiment in EXPERIMENTS}
    for name in sys.argv[2:] or by_name:
        print(f"\n## {name}", flush=True)
        by_name[name](Path(sys.argv[1]).resolve())
