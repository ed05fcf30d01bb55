"""The speed of the product and of its peers, side by side. Run it on an otherwise idle machine.

usage: python scripts/benchmarks/speed.py FOLDER [BENCHMARK ...]

With no name it runs every benchmark, which takes about two hours on 2 cores. Kernels are compiled
before anything is timed. `nkululeko` installs that peer, of 2 GB, into FOLDER.
"""

import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import scale
import soundfile
from harness import (
    PARALING,
    Cost,
    cost_of,
    jobs_by_rule,
    manifest_of,
    perturbed_corpus,
    print_table,
    shared,
    write_config,
)

COST = "CPU s | wall s | peak MB"
TASKS = ["nativeness", "gender", "age_group"]
SYSTEMS: dict[str, Any] = {name: name for name in ("baseline", "pruned", "fused", "hmm")} | {
    "gaussian_hmm": {"type": "gaussian_hmm"},
    "fusion": {"type": "fusion", "members": ["baseline", "hmm"]},
    "encoder": {"type": "svm", "encoder": "openai/whisper-tiny"},
}
NKULULEKO_CONFIG = """\
[EXP]
root = out/
name = loso
[DATA]
databases = ["emodb"]
emodb = {manifest}
emodb.type = csv
emodb.absolute_path = False
target = emotion
[FEATS]
type = ["os"]
set = ComParE_2016
scale = standard
[MODEL]
type = svm
kernel = linear
C_val = 1
logo = 10
"""
WORKERS_IMPORTS = """
import sklearn.svm, paraling.flow.steps.reporting, paraling.flow.steps.shards
from paraling.parts.contract import load_class
from paraling.parts.register import find_part
for name in ("lld", "fisher", "kmeans", "masks", "functionals", "svm"):
    load_class(find_part(name).estimator)
"""
OPENSMILE_ON_ALL_CORES = """
import pathlib, sys, opensmile
path = pathlib.Path(sys.argv[1])
smile = opensmile.Smile(opensmile.FeatureSet.IS12, num_workers=None)
smile.process_files([*map(str, sorted(path.iterdir()) if path.is_dir() else [path])])
"""
PREDICT_IN_PYTHON = """
import pathlib, sys, paraling
paraling.load_model(sys.argv[1]).predict(sorted(pathlib.Path(sys.argv[2]).glob("*.wav")))
"""


def cold(config: Path, *options: str, **how: Any) -> Cost:
    shutil.rmtree(config.parent / "results", ignore_errors=True)
    return cost_of(*PARALING, "run", config, *options, **how)


def pruning(folder: Path) -> None:
    """The paper's grid on three tasks, beside the same experiment on stock libraries."""
    script = shared() / "reference" / "library_route.py"
    stock = cost_of(sys.executable, script, manifest_of("accents"), *TASKS, one_thread=True)
    stock_llds = float(re.findall(r"CPU seconds: lld ([\d.]+)", stock.printed)[0])
    ours = cold(config := _paper_config(folder))
    llds = sum(s["cpu_seconds"] for _, s in jobs_by_rule(config.parent / "results")["extract_lld"])
    print_table(
        f"route | {COST} | CPU s without LLDs",
        [
            f"stock libraries | {stock.row()} | {stock.cpu - stock_llds:.1f}",
            f"paraling | {ours.row()} | {ours.cpu - llds:.1f}",
            f"ratio | {stock.cpu / ours.cpu:.1f} | {stock.wall / ours.wall:.1f} | | "
            f"{(stock.cpu - stock_llds) / (ours.cpu - llds):.1f}",
        ],
    )


def cores(folder: Path) -> None:
    """The same experiment on one core and on two, and its share of time outside the steps."""
    config, rows = _paper_config(folder), []
    # A worker's first jobs pay for its imports, which count as start-up here.
    imports = cost_of(sys.executable, "-c", WORKERS_IMPORTS, one_thread=True).cpu
    for count in ("1", "2"):
        cost = cold(config, "--cores", count)
        stamps = [s for jobs in jobs_by_rule(config.parent / "results").values() for _, s in jobs]
        work = sum(stamp["cpu_seconds"] for stamp in stamps) - int(count) * imports
        rows.append(f"{count} | {cost.row()} | {1 - work / cost.cpu:.1%}")
    print_table(f"cores | {COST} | Snakemake, check and start-ups", rows)


def _paper_config(folder: Path) -> Path:
    corpora = {"accents": {"manifest": str(manifest_of("accents")), "tasks": TASKS}}
    return write_config(folder / "pruning", corpora, {"paper": {"type": "svm", "pruning": "paper"}})


def nkululeko(folder: Path) -> None:
    """EmoDB, ComParE_2016, a linear SVM, one speaker left out."""
    home = folder / "nkululeko"
    python = home / "venv" / "bin" / "python"
    if not (home / "installed").exists():
        cost_of(sys.executable, "-m", "venv", home / "venv")
        for package in ("torch==2.13.0", "nkululeko==1.14.1"):
            cost_of(python, "-m", "pip", "install", package)
        (home / "installed").touch()
    shutil.rmtree(home / "out", ignore_errors=True)
    (home / "peer.ini").write_text(NKULULEKO_CONFIG.format(manifest=manifest_of("emodb")))
    peer = [python, "-m", "nkululeko.nkululeko", "--config", "peer.ini"]
    cost_of(*peer[:3], "--help")  # so that its files, like ours, are read from memory
    corpus = {"manifest": str(manifest_of("emodb")), "tasks": ["emotion"], "protocol": "loso"}
    config = write_config(
        home, {"emodb": corpus}, {"svm": {"type": "svm", "features": "ComParE_2016"}}
    )
    pairs = {
        "cold": (cost_of(*peer, cwd=home), cold(config)),
        "unchanged": (cost_of(*peer, cwd=home), cost_of(*PARALING, "run", config)),
    }
    print_table(
        f"run | nkululeko: {COST} | paraling: {COST} | CPU ratio | wall ratio",
        [
            f"{name} | {theirs.row()} | {ours.row()} | {theirs.cpu / ours.cpu:.1f} | "
            f"{theirs.wall / ours.wall:.1f}"
            for name, (theirs, ours) in pairs.items()
        ],
    )


def interfaces(folder: Path) -> None:
    """Every command on every type of system, with clips of 0.5 to 20 s."""
    unseen = perturbed_corpus(folder / "unseen", 40, (0.5, 20), seed=2).parent
    for clips in (40, 400):
        source = perturbed_corpus(folder / f"corpus{clips}", clips, (0.5, 20), seed=1)
        rows = []
        for name, system in SYSTEMS.items():
            costs = _each_command(folder / "interfaces", source, {name: system}, unseen)
            times = " | ".join(f"{cost.cpu:.1f} / {cost.wall:.1f}" for cost in costs.values())
            rows.append(f"{name} | {times} | {max(c.peak_mb for c in costs.values()):,}")
        print_table(f"{clips} clips, CPU / wall s | {' | '.join(costs)} | peak MB", rows)


def _each_command(home: Path, source: Path, systems: Any, unseen: Path) -> dict[str, Cost]:
    shutil.rmtree(home, ignore_errors=True)
    corpus = {"manifest": "manifest.csv", "audio": str(source.parent), "tasks": ["nativeness"]}
    config = write_config(home, {"perturbed": corpus}, systems)
    table = pd.read_csv(shutil.copy(source, home), dtype=str)
    costs = {"check": cost_of(*PARALING, "check", config), "run": cold(config)}
    costs["unchanged"] = cost_of(*PARALING, "run", config)
    snakemake = [sys.executable, "-m", "snakemake", "-s", Path(__file__).parents[2] / "Snakefile"]
    costs["snakemake, unchanged"] = cost_of(*snakemake, "--configfile", config, cwd=home)
    edited = table.index[(table.split == "train") & (table.nativeness == "native")][0]
    table.loc[edited, "nativeness"] = "nonnative"
    table.to_csv(home / "manifest.csv", index=False)
    costs["one label"] = cost_of(*PARALING, "run", config)
    (home / "results" / "report.html").unlink()
    costs["report"] = cost_of(*PARALING, "run", config)
    costs["train"] = cost_of(*PARALING, "train", config)
    (model,) = home.glob("results/models/*/*/*.model")
    costs["predict 1"] = cost_of(*PARALING, "predict", model, unseen / "0.wav")
    costs["predict 40"] = cost_of(*PARALING, "predict", model, unseen)
    costs["Python, 40"] = cost_of(sys.executable, "-c", PREDICT_IN_PYTHON, model, unseen)
    return costs


def prediction(folder: Path) -> None:
    """One clip and EmoDB's folder, beside the opensmile package, which only extracts."""
    source = perturbed_corpus(folder / "corpus40", 40, (0.5, 20), seed=1)
    corpora = {"perturbed": {"manifest": str(source), "tasks": ["nativeness"]}}
    cost_of(*PARALING, "train", config := write_config(folder / "prediction", corpora, None))
    models = sorted(config.parent.glob("results/models/*/*/*.model"))
    commands = {model.stem: [*PARALING, "predict", model] for model in models}
    commands["opensmile, IS12 only"] = [sys.executable, "-c", OPENSMILE_ON_ALL_CORES]
    files = sorted((audio := manifest_of("emodb").parent / "audio").iterdir())
    seconds, rows = sum(soundfile.info(file).duration for file in files), []
    for name, command in commands.items():
        cost_of(*command, files[0])
        one, whole = cost_of(*command, files[0]), cost_of(*command, audio)
        rows.append(f"{name} | {one.wall:.1f} | {whole.row()} | {seconds / whole.wall:.0f}")
    print_table(f"model | one clip, wall s | folder: {COST} | times real time", rows)
    print(f"`--help`: {cost_of(*PARALING, '--help').wall:.2f} s")


def kernels(folder: Path) -> None:
    for script in ("functionals", "kmeans", "hmm", "check_scaling"):
        print(
            cost_of(
                sys.executable, Path(__file__).with_name(f"{script}.py"), one_thread=True
            ).printed
        )


def compilation(folder: Path) -> None:
    """The demo, first with no compiled kernel and then with all."""
    config = write_config(
        folder / "demo", {"demo": {"synthetic": True, "tasks": ["arousal", "quality"]}}, None
    )
    shutil.rmtree(cache := folder / "kernels", ignore_errors=True)
    rows = []
    for name in ("first run", "kernels cached"):
        shutil.rmtree(config.parent / "results", ignore_errors=True)
        rows.append(
            f"{name} | {cost_of('env', f'NUMBA_CACHE_DIR={cache}', *PARALING, 'run', config).row()}"
        )
    print_table(f"demo | {COST}", rows)


BENCHMARKS: dict[str, Callable[[Path], None]] = {
    benchmark.__name__: benchmark
    for benchmark in (compilation, pruning, cores, nkululeko, prediction, interfaces, kernels)
} | {"scale": scale.main}

if __name__ == "__main__":
    scratch = Path(sys.argv[1]).resolve()
    cost_of(*PARALING, "run", "--directory", scratch / "warm-up")
    for chosen in sys.argv[2:] or BENCHMARKS:
        print(f"\n## {chosen}", flush=True)
        BENCHMARKS[chosen](scratch)
