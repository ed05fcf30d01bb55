"""What a run was made from: corpora, settings, versions and CPU time."""

import hashlib
import json
from collections import Counter
from typing import Any

from paraling.evaluation.outcome import RunOutcome
from paraling.report.blocks import Block, Chapter, Group, Table, place
from paraling.report.text import fixed
from paraling.report.verdicts import (
    choice_text,
)


def record(outcome: RunOutcome) -> dict[str, Any]:
    clips, corpora = outcome.dataset.clips, {}
    for name in dict.fromkeys(clip.corpus for clip in clips):
        tasks = [task for task in outcome.dataset.tasks if task.corpus == name]
        rows = [
            json.dumps(
                [
                    c.file,
                    c.start,
                    c.end,
                    c.speaker,
                    c.digest,
                    {t.name: t.labels.get(n) for t in tasks},
                    *[c.channel] * (c.channel is not None),
                ],
                sort_keys=True,
            )
            for n, c in enumerate(clips)
            if c.corpus == name
        ]
        digest = hashlib.sha256("\n".join(sorted(rows)).encode()).hexdigest()
        corpora[name] = {"clips": len(rows), "digest": digest}
    return {
        "versions": outcome.versions,
        "seed": outcome.config["seed"],
        "corpora": corpora,
        "config": outcome.config,
        "chosen": [
            {"corpus": t.task.corpus, "task": t.task.name, "system": s.name, "folds": s.chosen}
            for t in outcome.tasks
            for s in t.systems
        ],
        "cpu_seconds": outcome.cpu_seconds,
    }


def chapter(outcome: RunOutcome, facts: dict[str, Any]) -> Chapter:
    chosen = [
        [f"{task.task.corpus}: {task.task.name}", system.name, choice, str(folds)]
        for task in outcome.tasks
        for system in task.systems
        for choice, folds in Counter(choice_text(system, s) for s in system.chosen.values()).items()
        if choice
    ]
    stages = sorted(outcome.cpu_seconds.items(), key=lambda stage: -stage[1])
    run: list[Block] = [
        Table(
            place("corpora"),
            "Corpora",
            ["Corpus", "Digest", "Clips"],
            [[name, c["digest"][:16], str(c["clips"])] for name, c in facts["corpora"].items()],
            "The digest covers the speakers, labels and any audio, in any order of rows.",
            text_columns=2,
        ),
        Table(
            place("versions"),
            "Versions",
            ["Package", "Version"],
            [*map(list, outcome.versions.items())],
        ),
        Table(
            place("cpu_time"),
            "CPU time",
            ["Stage", "Seconds"],
            [[name, fixed(s)] for name, s in [*stages, ("in all", sum(s for _, s in stages))]],
        ),
    ]
    groups = [Group("Corpora, versions and CPU time", run)]
    if chosen:
        header = ["Task", "System", "Setting", "Folds"]
        table = Table(place("chosen"), "Settings chosen on devel", header, chosen, text_columns=3)
        groups.insert(0, Group("What each fold chose", [table]))
    if skipped := [[line] for line in outcome.dataset.skipped]:
        table = Table(place("skipped"), "Clips left out of the run", ["Clip and cause"], skipped)
        groups.insert(0, Group("Skipped clips", [table], folded=False))
    introduction = f"The seed is {facts['seed']}. exports/provenance.json holds the whole config."
    return Chapter("provenance", "Provenance", introduction, groups)
