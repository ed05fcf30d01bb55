"""Whether the controls find planted artefacts in real clips, stay quiet otherwise, and cost little.

usage: python scripts/benchmarks/controls.py {planted,null,cost} FOLDER [STUDIES]

planted  Half of the clips are changed, and random labels follow that half more or less closely.
null     Nothing is changed, and the labels are random.
cost     The controls' share of the CPU time of a run's jobs, and the run's marks.
"""

import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile
import soxr
from harness import PARALING, SUITE, cost_of, jobs_by_rule, manifest_of, print_table, write_config
from scipy.signal import butter, sosfilt

from paraling.audio.changes import apply_changes
from paraling.audio.reading import read_audio
from paraling.evaluation.controls import score_controls
from paraling.flow import measures
from paraling.flow.execution import run_job
from paraling.flow.plan import Plan
from paraling.flow.request import Request
from paraling.flow.steps.measured import task_controls
from paraling.flow.store.stamps import is_current

RATE, CLIPS = 16000, 200
AGREEMENTS = (100, 85, 70)  # the percentage of labels that follow what was planted
SYSTEMS = {
    "whisper": "whisper",
    "unprepared": {"type": "svm", "features": "IS09", "prepare": "none"},
}
JOB_SECONDS = 0.015  # of Snakemake's CPU time


def noisy(kind: str, snr: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: apply_changes(x, RATE, [{"kind": kind, "snr": snr}], str(x.sum()))[0]


def filtered(kind: str, hertz: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: sosfilt(butter(8, hertz, kind, fs=RATE, output="sos"), x)


# By name: the control that should be named, and the change. Labels follow a covariate unchanged.
PLANTED: dict[str, tuple[str, Any]] = {
    "6 dB softer": ("level", lambda x: x / 2),
    "sampled at 8 kHz": ("bandwidth", lambda x: soxr.resample(x, RATE, 8000)),
    "low-pass at 6 kHz": ("bandwidth", filtered("low", 6000)),
    "high-pass at 300 Hz": ("bandwidth", filtered("high", 300)),
    "white noise at 20 dB": ("background", noisy("white", 20)),
    "pink noise at 30 dB": ("background", noisy("pink", 30)),
    "cut to 60 %": ("duration", lambda x: x[: len(x) * 6 // 10]),
    "men": ("gender", None),
    "the older half": ("age", None),
}


def planted_corpus(folder: Path, source: str, name: str) -> Path:
    """EmoDB's speakers have both labels. Those of accents have one clip, which is cut to 2-4 s."""
    if (manifest := folder / "manifest.csv").exists():
        return manifest
    folder.mkdir(parents=True, exist_ok=True)
    (control, change), chance = PLANTED[name], np.random.default_rng(list(name.encode()))
    rows = pd.read_csv(manifest_of(source), dtype={"speaker": str}).sample(CLIPS, random_state=0)
    halves = {"gender": rows.gender == "male", "age": rows.age > rows.age.median()}
    half = np.asarray(halves.get(control, chance.permutation(CLIPS) % 2 == 1))
    for number, (file, is_changed) in enumerate(zip(rows.file, half, strict=True)):
        end = chance.uniform(2, 4) if source == "accents" else None
        signal = read_audio(manifest_of(source).parent / file, RATE, end=end) * 0.7  # no clipping
        is_changed = is_changed and change is not None
        rate = 8000 if is_changed and "8 kHz" in name else RATE
        soundfile.write(folder / f"{number}.wav", change(signal) if is_changed else signal, rate)
    rows = rows[["speaker", "gender", "age"]].assign(file=[f"{n}.wav" for n in range(CLIPS)])
    for percent in AGREEMENTS:
        agrees = chance.permutation(CLIPS) < CLIPS * percent / 100
        rows[f"y{percent}"] = np.where(half == agrees, "b", "a")
    rows.to_csv(manifest, index=False)
    return manifest


def planted(folder: Path) -> None:
    studies = [("emodb", name) for name, (_, change) in PLANTED.items() if change]
    studies += [("accents", name) for name in PLANTED]
    corpora = {
        f"c{number}": {
            "manifest": str(planted_corpus(folder / f"c{number}", *study)),
            "tasks": [f"y{percent}" for percent in AGREEMENTS],
        }
        for number, study in enumerate(studies)
    }
    config = write_config(folder, corpora, SYSTEMS)
    cost_of(*PARALING, "run", config, "--cores", "1", "--until", "evaluate")
    scores = pd.read_csv(folder / "results" / "scores.csv").query("partition == 'test'").fillna("")
    controls = pd.read_csv(folder / "results" / "controls.csv")
    lines, outcomes = [], []
    for corpus, (source, name) in zip(corpora, studies, strict=True):
        control, cells = PLANTED[name][0], []
        for task in corpora[corpus]["tasks"]:
            here = f"corpus == '{corpus}' and task == '{task}'"
            words = [f"{controls.query(f'{here} and control == {control!r}').uar.item():.0f}"]
            for row in scores.query(here).itertuples():
                exploits, named = row.uar_low > row.chance, f"{control} alone" in row.marks
                outcomes += [(task, named, " alone" in row.marks)] * exploits
                words.append(f"{row.uar:.0f}" + "*" * exploits + "!" * (exploits and not named))
            cells.append(" / ".join(words))
        lines.append(" | ".join([source, name, *cells]))
    print(f"UARs: control / {' / '.join(SYSTEMS)}. *: above chance. !: and the mark is missing.")
    print_table(" | ".join(["clips", "planted", *(f"{p} % agree" for p in AGREEMENTS)]), lines)
    table = pd.DataFrame(outcomes, columns=["task", "named", "marked"]).assign(exploited=1)
    print(table.groupby("task").sum())


def null(folder: Path, studies: int) -> None:
    """A system with no lead is marked by any control that is above chance, so none is needed."""
    designs = [
        ("emodb", "clip", 2),
        ("emodb", "speaker", 2),
        ("ravdess", "speaker", 2),
        ("als", "speaker", 2),
        ("emospeech", "clip", 4),
        ("accents", "speaker", 2),
        ("emodb", "clip", 0),
        ("als", "speaker", 0),
    ]
    sources = SUITE | {"accents": ("nativeness", "split")}
    corpora = {name: keys_of(name, *sources[name]) for name, _, _ in designs}
    plan = Request.read([write_config(folder, corpora, ["baseline"])]).plan()
    for job in plan.jobs["evaluate/evaluate"].needs:
        if job.rule == "measure_clips" and not is_current(plan.folder, job):
            with redirect_stdout(None):
                run_job(plan, job)
    lines, chance = [], np.random.default_rng(0)
    for corpus, unit, classes in designs:
        task, marked = plan.task(corpus, sources[corpus][0]), []
        names = [plan.dataset.clips[n].speaker if unit == "speaker" else n for n in task.labels]
        units = np.unique(names, return_inverse=True)[1]
        for _ in range(studies):
            drawn = chance.permutation(units.max() + 1)[units].tolist()
            labels = [str(n % classes) if classes else float(n) for n in drawn]
            kind = "classification" if classes else "regression"
            task = replace(task, kind=kind, labels=dict(zip(task.labels, labels, strict=True)))
            results = score_controls(plan.dataset, task, task_controls(plan, task))
            marked.append(any(control.above_chance for control in results))
        what = f"{classes} classes" if classes else "values"
        lines.append(f"{corpus} | {what}, by {unit} | {100 * np.mean(marked):.1f}")
    print_table("clips | random labels | studies with a mark, %", lines)


def cost(folder: Path) -> None:
    lines = []
    for corpus, systems in (("als", None), ("emodb", ["whisper"]), ("ravdess", ["whisper"])):
        config = write_config(folder / corpus, {corpus: keys_of(corpus, *SUITE[corpus])}, systems)
        cost_of(*PARALING, "run", config, "--cores", "1")
        plan, whole = Plan.load(results := config.parent / "results"), 0.0
        jobs = {measures.recording_stage(plan): 0.0, measures.voice_stage(plan): 0.0}
        for job, stamp in chain(*jobs_by_rule(results).values()):
            whole += (seconds := stamp["cpu_seconds"] + JOB_SECONDS)
            if job.rule == "measure_clips":
                jobs[job.arguments["stage"]] += seconds
        recordings, voices = jobs.values()
        started, (task,) = time.process_time(), plan.dataset.tasks
        controls = score_controls(plan.dataset, task, task_controls(plan, task))
        fitting = 2 * (time.process_time() - started)  # for the tables, and again for the page
        best = max(controls, key=lambda control: control.rows.score)
        marks = " alone" in (results / "scores.csv").read_text()
        shares = (f"{100 * s / whole:.1f}" for s in (recordings + fitting, voices))
        cells = [corpus, "whisper" if systems else "default", f"{whole:.0f}", *shares]
        cells += [f"{best.name}, {100 * best.rows.score:.1f}", "some" if marks else "none"]
        lines.append(" | ".join(cells))
    header = "corpus | systems | CPU s | controls, % | eGeMAPS sample, % | best control | marks"
    print_table(header, lines)


def keys_of(corpus: str, task: str, protocol: Any) -> dict[str, Any]:
    return {"manifest": str(manifest_of(corpus)), "tasks": [task], "protocol": protocol}


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["planted", place]:
            planted(Path(place).resolve())
        case ["null", place, *count]:
            null(Path(place).resolve(), int(count[0]) if count else 200)
        case ["cost", place]:
            cost(Path(place).resolve())
        case _:
            sys.exit(__doc__)
