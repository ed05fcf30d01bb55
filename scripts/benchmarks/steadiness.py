"""The share of each system's predictions that stay when the test clips are changed.

usage: python scripts/benchmarks/steadiness.py CONFIG [CONDITION ...]

CONFIG is a config with classification tasks and no `noise`, such as examples/emodb.yaml. Each
condition is one run in its results folder, so the training is shared. The last run is CONFIG's own.
"""

import sys
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import pandas as pd
import yaml
from harness import PARALING, cost_of, print_table

CONDITIONS: dict[str, dict[str, Any]] = {
    "silence": {"kind": "pause", "seconds": 1.003},  # not a whole number of frames
    "room_noise": {"kind": "pause", "seconds": 1.003, "snr": 30},
    "quieter": {"kind": "gain", "db": -20},
    "white": {"kind": "white", "snr": 20},
    "room": {"kind": "room", "seconds": 0.5},
    "telephone": {"kind": "telephone"},
}
SYSTEM = ["corpus", "task", "system"]


def predictions_of(config: Path) -> pd.DataFrame:
    """Run the config. Returns `label` and `prediction`, indexed by system and clip."""
    cost_of(*PARALING, "run", config)
    results = config.parent / yaml.safe_load(config.read_bytes()).get("results", "results")
    table = pd.read_csv(results / "predictions.csv", dtype=str, keep_default_na=False)
    clip = [name for name in ("fold", "file", "start", "end", "channel") if name in table]
    return table.set_index(SYSTEM + clip)[["label", "prediction"]].sort_index()


def predictions_under(config: Path, change: dict[str, Any]) -> pd.DataFrame:
    keys = yaml.safe_load(config.read_bytes())
    for corpus in keys["corpora"].values():
        corpus["noise"] = change | {"clips": "test"}
    # The copy lies beside the config, so that its relative paths hold.
    with NamedTemporaryFile("w", suffix=".yaml", dir=config.parent) as copy:
        yaml.safe_dump(keys, copy, sort_keys=False)
        copy.flush()
        return predictions_of(Path(copy.name))


def cell(predictions: pd.DataFrame, clean: pd.DataFrame) -> str:
    labelled = predictions[predictions["label"] != ""]
    uar = (labelled["prediction"] == labelled["label"]).groupby(labelled["label"]).mean().mean()
    kept = (predictions["prediction"] == clean["prediction"]).mean()
    return f"{100 * uar:.1f} ({100 * kept:.1f})"


def main(config: Path, names: list[str]) -> None:
    tables = {name: predictions_under(config, CONDITIONS[name]) for name in names}
    clean = predictions_of(config)
    rows = [
        " | ".join([*key, *(cell(t.loc[key], clean.loc[key]) for t in (clean, *tables.values()))])
        for key in clean.groupby(level=SYSTEM).groups
    ]
    print("UAR, and in brackets the percentage of predictions that stay.")
    print_table(" | ".join([*SYSTEM, "clean", *tables]), rows)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(CONDITIONS):
        sys.exit(f"{__doc__}\nConditions: {', '.join(CONDITIONS)}.")
    main(Path(sys.argv[1]).resolve(), sys.argv[2:] or list(CONDITIONS))
