"""`paraling check`: every fault of a config and its corpora, and what a run would take."""

from pathlib import Path

from paraling.flow.forecast import Forecast
from paraling.flow.request import Request
from paraling.flow.store.stamps import why_outdated


def check(config: Path) -> None:
    plan = Request.read([config]).plan()
    dataset = plan.dataset
    lines = [f"Note: {note}" for note in dataset.notes] + [f"Skipped: {s}" for s in dataset.skipped]
    for task in dataset.tasks:
        labelled = task.labels.keys() - task.folds[0].borrowed
        speakers = {(dataset.clips[n].corpus, dataset.clips[n].speaker) for n in labelled}
        lines.append(
            f"{task.corpus}/{task.name}: {len(labelled):,} labelled clips, "
            f"{len(speakers):,} speakers, {task.protocol}."
        )
    print(*lines, "No faults in the config or the corpora.", sep="\n")
    goals = [job for job in plan.goal_jobs("all") if why_outdated(plan.folder, job)]
    forecast = Forecast(plan, plan.jobs_for(*goals), if_outdated=True)
    print(forecast.text(), flush=True)
    forecast.check_disk()
