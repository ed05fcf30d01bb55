"""A methods paragraph written from the run's config."""

from typing import Any

from paraling.evaluation.outcome import RunOutcome, SystemOutcome
from paraling.evaluation.results import TaskResults, label_marks
from paraling.wording import counted, either, listing, value_text


def paragraphs(outcome: RunOutcome, tasks: list[TaskResults]) -> list[str]:
    data = [_data(task) for task in tasks]
    for name, corpus in outcome.config["corpora"].items():
        if corpus.get("synthetic"):
            data.append(f"The clips of {name} are synthetic.")
        if noise := corpus.get("noise"):
            clips = f"{noise['clips'].capitalize()} clips of {name}"
            data.append(f"{clips} were changed: {value_text(noise['change'])}.")
    if skipped := outcome.dataset.skipped:
        data.append(f"The check of the data left out {counted(len(skipped), 'faulty clip')}.")
    channels = {clip.channel for clip in outcome.dataset.clips if clip.path}
    if channels and (rate := outcome.config.get("sample_rate")):
        ways = ["mixed to mono"] * (None in channels)
        ways += ["taken from the clip's own channel"] * bool(channels - {None})
        data.append(f"Audio was {listing(ways, 'or')} and resampled to {rate / 1000:g} kHz.")
    measures = ["unweighted average recall (UAR)", "the concordance correlation (CCC)"]
    used = [measures[kind] for kind in sorted({task.regression for task in tasks})]
    evaluation = [
        "In each fold, every setting of a trained system was fitted on the training clips and "
        "scored on the development clips. The chosen one was refitted on both, and met any test "
        "clips once.",
        f"We report {listing(used)}, pooled over folds, with 95 % intervals from a jackknife "
        "over speakers.",
    ]
    if count := sum(len(task.comparisons) for task in tasks):
        references = dict.fromkeys(f"“{task.outcome.compare_to}”" for task in tasks)
        evaluation.append(
            f"Differences from {listing(references, 'or')} were tested by a paired jackknife "
            f"t-test over speakers, with Holm's correction for {counted(count, 'comparison')}."
        )
    version = f"paraling {outcome.versions.get('paraling', '')}".strip()
    evaluation.append(f"The experiments ran in {version} with seed {outcome.config['seed']}.")
    recipes = dict.fromkeys(_system(system) for task in outcome.tasks for system in task.systems)
    return [" ".join(data), *recipes, " ".join(evaluation)]


def _data(results: TaskResults) -> str:
    task, classes = results.task, results.outcome.classes
    clips = [results.dataset.clips[position] for position in task.labels]
    speakers = {(clip.corpus, clip.speaker) for clip in clips}
    target = f"{len(classes)} classes: {', '.join(classes)}" if classes else "regression"
    minutes = sum(clip.seconds for clip in clips) / 60
    length = f", {minutes:,.1f} minutes" if all(clip.path for clip in clips) else ""
    marks = [*task.marks, *label_marks(results.rows)]
    return (
        f"The task “{task.name}” ({target}) has {counted(len(clips), 'labelled clip')} from "
        f"{listing(dict.fromkeys(clip.corpus for clip in clips))}{length} by "
        f"{counted(len(speakers), 'speaker')}. Its protocol is {task.protocol}, with "
        f"{'some' if task.speaker_overlap else 'no'} speaker on both sides of a split."
    ) + (f" Its scores need caution: {'; '.join(marks)}." if marks else "")


def _system(system: SystemOutcome) -> str:
    sentences = [f"The system “{system.name}”: {system.methods}".strip(": ")]
    if len(system.trials) > 1:
        axes = {key: _tried(system, key) for trial in system.trials for key in trial.setting}
        grid = "; ".join(
            f"{key} {either(values)}"
            for key, values in axes.items()
            if any(trial.setting.get(key) != values[0] for trial in system.trials)
        )
        unpruned = ", counting those without pruning" * any(t.pruned for t in system.trials)
        sentences.append(f"It tried {len(system.trials)} settings{unpruned} ({grid}).")
    return " ".join(sentences)


def _tried(system: SystemOutcome, key: str) -> list[Any]:
    """The values of a key among the system's settings, defaults included."""
    values = (trial.setting[key] for trial in system.trials if key in trial.setting)
    return list({value_text(value): value for value in values}.values())
