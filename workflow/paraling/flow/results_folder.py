"""One run at a time in a results folder, and no file lost there, whether ours or the user's."""

import fcntl
import json
import os
import shutil
import sys
import time
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path

from paraling.errors import ParalingError
from paraling.flow.plan import GOALS, PRIVATE, Plan
from paraling.flow.store.stamps import is_current, stamped_files
from paraling.wording import first_few

STARTED = f"{PRIVATE}/started"


def claim(plan: Plan, *, dry_run: bool) -> None:
    started = plan.folder / STARTED
    _refuse_foreign_files(plan)
    _refuse_demo_over_real_results(plan)
    if not dry_run:
        _lock(plan.folder)
        plan.save()
    if not dry_run or not started.exists():
        started.write_text(str(time.time()))


def outdated_files(plan: Plan) -> list[str]:
    """The tables, report, exports and models that this plan would not give as they are."""
    folder = plan.folder
    models = {p.relative_to(folder / "models").with_suffix("") for p in folder.glob("models/*/*/*")}
    ids = [f"{rule}/{rule}" for rule in GOALS["all"]]
    ids += [f"train_model/{model}" for model in sorted(models)]
    stale = [
        each for each in ids if each not in plan.jobs or not is_current(folder, plan.jobs[each])
    ]
    return [
        name for each in stale for name in stamped_files(folder, each) if (folder / name).exists()
    ]


def move_outdated_to_history(plan: Plan) -> None:
    """Each run does this first, so all that stays was made by the config that it then records."""
    folder, recorded = plan.folder, plan.folder / PRIVATE / "config.yaml"
    if outdated := outdated_files(plan):
        (folder / "history").mkdir(exist_ok=True)
        kept = folder / "history" / time.strftime("%Y-%m-%d_%H%M%S")
        while kept.exists():
            kept = kept.with_name(f"{kept.name}+")
        kept.mkdir()
        if recorded.exists():
            (kept / recorded.name).write_bytes(recorded.read_bytes())
        for name in outdated:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder / name, kept / name)
            with suppress(OSError):  # folders go only once they are empty
                os.removedirs((folder / name).parent)
        shown = dict.fromkeys("exports/" if n.startswith("exports/") else n for n in outdated)
        print(f"Moved what is outdated or edited to {kept}: {first_few(shown, 12)}.", flush=True)
    recorded.write_text(plan.config_text, encoding="utf-8")


def ending(plan: Plan, goal: str) -> str:
    """What a finished run prints."""
    if goal == "train":
        tabled = dict.fromkeys(each.name for each in plan.shown if not each.takes_new_audio)
        lines = [f"`{name}` reads a table and not audio, so it has no model." for name in tabled]
        by_task = groupby(plan.goal_jobs(goal), lambda job: Path(job.outputs[0]).parent)
        for _, jobs in by_task:
            lines += _advice([plan.folder / job.outputs[0] for job in jobs])
        return "\n".join(lines)
    summary = (plan.folder / "summary.txt").read_text(encoding="utf-8")
    return f"\n{summary.rstrip()}\n\nReport: {plan.folder / 'report.html'}"


def card_of(model: str) -> str:
    return f"{model.removesuffix('.model')}.md"


def _advice(models: list[Path]) -> list[str]:
    """List one task's models, and name the best on devel. Ties go to the first."""
    import zipfile

    scores = {}
    for model in models:
        with zipfile.ZipFile(model) as archive:  # `load_model` would import every part's libraries
            facts = dict(json.loads(archive.read("model.json"))["pairs"])
        if (score := dict(facts["about"]["pairs"])["devel_score"]) is not None:
            scores[model] = score
    shown = "UAR {:.1%}" if facts["classes"] else "CCC {:.3f}"
    best = max(scores, key=scores.__getitem__, default=models[0])
    why = f", the best on devel speakers ({shown.format(scores[best])})" if len(scores) > 1 else ""
    return [
        *(f"Model: {model}" for model in models),
        f"Use {best.name}{why}. Its card is {card_of(str(best))}",
    ]


@cache
def _lock(folder: Path) -> None:
    """Held until this process ends. The system frees it then, so it is never left behind."""
    descriptor = os.open(folder / PRIVATE / "lock", os.O_CREAT | os.O_RDWR, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ParalingError(
            f"Another run is using {folder}. Wait for it, or name another folder with `results`."
        ) from None
    except OSError:  # some cluster file systems are mounted without locks
        print(f"{folder} cannot be locked. Start no other run there meanwhile.", file=sys.stderr)


def _refuse_foreign_files(plan: Plan) -> None:
    foreign = [
        str(plan.folder / output)
        for goal in GOALS
        for job in plan.goal_jobs(goal)
        for output in [*job.outputs, *map(card_of, job.outputs if goal == "train" else ())]
        if os.path.lexists(plan.folder / output)
        and output not in stamped_files(plan.folder, job.id)
    ]
    if foreign:
        lines = ["paraling has no record of making these, and would replace them:", *foreign]
        advice = "\nMove them, or name another folder with `results`."
        raise ParalingError("\n  ".join(lines) + advice)


def _refuse_demo_over_real_results(plan: Plan) -> None:
    """Forgetting to name the config must not push a study's tables and report aside."""
    studied = plan.folder / PRIVATE / "real-corpora"
    if not all(corpus.synthetic for corpus in plan.config.corpora.values()):
        studied.touch()
    elif studied.exists() and (plan.folder / "scores.csv").exists():
        raise ParalingError(
            f"The demo would replace your results in {plan.folder}. "
            "Name your config, or run the demo in another folder."
        )
