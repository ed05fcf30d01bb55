"""The HMM paper's Table 1, and a look inside the models."""

from collections import defaultdict

from paraling.evaluation.outcome import HmmExhibit
from paraling.evaluation.results import TaskResults
from paraling.report import figures
from paraling.report.blocks import Block, Chapter, Footnotes, Group, Picture, Table, place
from paraling.report.examples import clip_name
from paraling.report.text import fixed, percent
from paraling.wording import value_text

_CONDITIONS = {"devel": "Train vs. devel", "test": "Train + devel vs. test"}


def chapter(tasks: list[TaskResults], formats: list[str]) -> Chapter:
    by_corpus = defaultdict(list)
    for task in tasks:
        if any(system.hmm for system in task.outcome.systems):
            by_corpus[task.task.corpus].append(task)
    groups = [Group(name, [_table_1(tasks)], folded=False) for name, tasks in by_corpus.items()]
    exhibits = [(t, s.name, s.hmm) for t in tasks for s in t.outcome.systems if s.hmm]
    for number, (task, system, exhibit) in enumerate(exhibits):
        title = f"{task.title}, {system}: training and one clip"
        groups.append(Group(title, _inside(task, system, exhibit, formats), folded=number > 0))
    introduction = (
        "After Nogueiras (2011). Class models follow a clip frame by frame, where an SVM sees "
        "only its summary."
    )
    return Chapter("hmm", "The HMM", introduction, groups)


def _table_1(tasks: list[TaskResults]) -> Table:
    notes, rows = Footnotes(), []
    systems = {system.name: system.config for task in tasks for system in task.outcome.systems}
    for partition, condition in _CONDITIONS.items():
        for name, config in systems.items():
            results = [task.result(name, partition) for task in tasks]
            if not any(results):
                continue
            cells = []
            for r in results:
                cells += (
                    [percent(r.rows.score), fixed(r.rows.other_scores["wa"])] if r else [""] * 2
                )
            is_hmm = any(result and result.system.hmm for result in results)
            if (source := config.get("encoder") or config.get("features")) and not is_hmm:
                name = f"{name} ({value_text(source).strip('[]')})"
            marks = [mark for result in results if result for mark in result.marks]
            rows.append([condition, notes.on(name, marks), *cells])
    return Table(
        place("hmm_table1", tasks[0].task.corpus),
        "Unweighted and weighted accuracy",
        ["", "System", *(f"{t.task.name} {name} %" for t in tasks for name in ("UA", "WA"))],
        rows,
        notes.after("The paper's Table 1. UA is its name for UAR."),
        text_columns=2,
    )


def _inside(task: TaskResults, system: str, exhibit: HmmExhibit, formats: list[str]) -> list[Block]:
    owners = (*task.owners, system)
    blocks: list[Block] = []
    if curves := {name: values for name, values in exhibit.curves.items() if len(values)}:
        blocks.append(
            Picture(
                place("training", *owners),
                "Training curves",
                "Of the first fold's final model.",
                figures.saved(figures.training_curves(curves), formats),
            )
        )
    label = task.task.labels.get(exhibit.clip)
    blocks.append(
        Picture(
            place("alignment", *owners),
            "Frame ratios and state path",
            f"{clip_name(task.dataset.clips[exhibit.clip])}, "
            f"{'unlabelled' if label is None else f'labelled {label}'}. A class explains the "
            "frame better (blue) or worse (red) than the background model does, and the "
            "highest sum wins. Silence is grey.",
            figures.saved(figures.alignment(exhibit), formats),
        )
    )
    return blocks
