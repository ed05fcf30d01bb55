"""`paraling check`: every fault of a config and its corpora, with nothing trained."""

from pathlib import Path

from paraling.flow.request import Request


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
    jobs = plan.jobs_for(*plan.goal_jobs("all"))
    print(*lines, f"No faults. A first run has {len(jobs):,} jobs.", sep="\n")
