"""A methods section written from the run's config."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from paraling.evaluation.outcome import RunOutcome, SystemOutcome
from paraling.evaluation.results import TaskResults, label_marks
from paraling.report.controls import control_sentences
from paraling.report.differences_chapter import effect_sentences
from paraling.report.participants import own_clips
from paraling.wording import counted, either, listing, value_text

_NOT_LISTED = ("paraling", "snakemake", "matplotlib")  # named apart, or with no share in a result


def paragraphs(outcome: RunOutcome, tasks: list[TaskResults]) -> list[str]:
    corpora = outcome.config["corpora"]
    sections = [
        *(_task(task, corpora[task.task.corpus]) for task in tasks),
        _recordings(outcome),
        *_systems(outcome),
        _evaluation(tasks),
        filter(None, [control_sentences(tasks), effect_sentences(tasks)]),
        [_software(outcome)],
    ]
    return [*filter(None, map(" ".join, sections))]


def _task(results: TaskResults, corpus: dict[str, Any]) -> Iterator[str]:
    task, scoring, own = results.task, results.task.scoring, own_clips(results)
    if own:
        yield f"The task “{task.name}” has {_size(results, own)}."
    if lent := sorted(task.labels.keys() - set(own)):
        yield f"Other corpora lend the task “{task.name}” {_size(results, lent)}."
    yield from _derivation(results, corpus["tasks"][task.name], corpus)
    yield (
        f"Its protocol is {task.protocol}, with "
        f"{'some' if task.speaker_overlap else 'no'} speaker on both sides of a split."
    )
    if scoring.score_by:
        pooled = "predictions" if results.regression else "class scores"
        yield (
            f"Each value of “{scoring.score_by}” got one decision, from the mean of its clips' "
            f"{pooled}. These decisions were scored, on the development clips as well."
        )
    if scoring.positive:
        yield f"The class “{scoring.positive}” counts as positive."
    if scoring.sensitivity:
        yield (
            "Each fold chose the threshold on its development clips, for a sensitivity of "
            f"{100 * scoring.sensitivity:g} %."
        )
    rivals = {rival.mark: None for each in results.answers for rival in results.rivals(each.system)}
    if marks := [*task.marks, *label_marks(results.rows), *rivals]:
        yield f"Its scores need caution: {'; '.join(marks)}."


def _size(results: TaskResults, positions: list[int]) -> str:
    """How many clips, minutes and speakers these are, and how their labels are distributed."""
    clips = [results.dataset.clips[position] for position in positions]
    labels = [results.task.labels[position] for position in positions]
    speakers = [(clip.corpus, clip.speaker) for clip in clips]
    minutes = sum(clip.seconds for clip in clips) / 60
    length = f" ({minutes:,.1f} minutes)" if all(clip.path for clip in clips) else ""
    if results.regression:
        values = np.array(labels)
        spread = (
            f"with values from {values.min():.4g} to {values.max():.4g} "
            f"(mean {values.mean():.4g}, standard deviation {values.std():.3g})"
        )
    else:
        voices = Counter(label for label, _ in set(zip(labels, speakers, strict=True)))
        classes = [
            f"{label} ({counted(count, 'clip')}, {counted(voices[label], 'speaker')})"
            for label, count in sorted(Counter(labels).items())
        ]
        spread = f"in the class{'es' * (len(classes) > 1)} {listing(classes)}"
    return (
        f"{counted(len(clips), 'labelled clip')}{length} by "
        f"{counted(len(set(speakers)), 'speaker')} of "
        f"{listing(dict.fromkeys(clip.corpus for clip in clips))}, {spread}"
    )


def _derivation(
    results: TaskResults, keys: dict[str, Any], corpus: dict[str, Any]
) -> Iterator[str]:
    """How the table's cells became labels, in the order in which that was done."""
    if where := corpus["where"]:
        yield f"Only rows were used whose {listing(_condition(*pair) for pair in where.items())}."
    columns = keys["column"] or [results.task.name]
    yield f"The labels come from the column{'s' * (len(columns) > 1)} {_quoted(columns)}."
    renames = [corpus["values"].get(column, {}) for column in columns]
    for renamed in filter(None, [*renames, keys["map"]]):
        yield f"We read {listing(f'“{old}” as “{new}”' for old, new in renamed.items())}."
    if dropped := keys["drop"]:
        yield f"Clips labelled {_quoted(dropped, 'or')} were left out."
    if raters := results.task.raters:
        cited = " (Krippendorff 2011)" * (raters.alpha is not None)
        yield f"{raters.sentence.removesuffix('.')}{cited}."
    if threshold := keys["threshold"]:
        cuts = listing(map(value_text, threshold))
        yield f"The values were cut into classes at {cuts}; a value at a cut is in the lower class."


def _condition(column: str, kept: dict[str, Any]) -> str:
    lists = {"among": "", "without": "other than "}
    bounds = {"lowest": "at least", "highest": "at most"}
    terms = [words + _quoted(kept[key], "or") for key, words in lists.items() if kept[key]]
    terms += [f"{words} {kept[key]:g}" for key, words in bounds.items() if kept[key] is not None]
    return f"“{column}” is {' and '.join(terms) or 'anything'}"


def _quoted(values: list[Any], last: str = "and") -> str:
    return listing((f"“{value_text(value)}”" for value in values), last)


def _recordings(outcome: RunOutcome) -> Iterator[str]:
    for name, corpus in outcome.config["corpora"].items():
        if corpus.get("synthetic"):
            yield f"The clips of {name} are synthetic."
        if corpus.get("segment"):
            yield f"The recordings of {name} were cut into utterances at their pauses."
        if noise := corpus.get("noise"):
            clips = f"{noise['clips'].capitalize()} clips of {name}"
            yield f"{clips} were changed: {value_text(noise['change'])}."
    if skipped := outcome.dataset.skipped:
        yield f"The check of the data left out {counted(len(skipped), 'faulty clip')}."
    channels = {clip.channel for clip in outcome.dataset.clips if clip.path}
    if channels and (rate := outcome.config.get("sample_rate")):
        ways = ["mixed to mono"] * (None in channels)
        ways += ["taken from the clip's own channel"] * bool(channels - {None})
        yield f"Audio was {listing(ways, 'or')} and resampled to {rate / 1000:g} kHz."


def _evaluation(tasks: list[TaskResults]) -> Iterator[str]:
    yield (
        "In each fold, every setting of a trained system was fitted on the training clips and "
        "scored on the development clips. The chosen one was refitted on both, and met any test "
        "clips once."
    )
    classified = [task for task in tasks if not task.regression]
    measures = ["the unweighted average recall (UAR)"] * bool(classified)
    if any(task.rows.has_auc for task in tasks):
        measures.append("the area under the ROC curve (AUC)")
    if any(task.regression for task in tasks):
        measures.append("the concordance correlation, CCC (Lin 1989)")
    yield (
        f"We report {listing(measures)}, pooled over folds, with 95 % intervals from a jackknife "
        "over speakers."
    )
    if classified:
        yield (
            "Shares got a score interval (Wilson 1927) for the number of independent cases that "
            "the jackknife implies. Probabilities were calibrated on the development clips by "
            "temperature scaling (Guo et al. 2017)."
        )
    crossed = [task for task in classified if len(task.task.folds) > 1]
    widened = ["1 + 2 (1 - AUC) for an AUC"] * any(task.rows.has_auc for task in crossed)
    widened += ["2 - UAR for a UAR of decisions"] * any(t.task.scoring.score_by for t in crossed)
    if widened:
        yield (
            "Since folds train on each other's speakers, the variance was multiplied by "
            f"{listing(widened)}, with a score below 0.5 taken as 0.5."
        )
    if any(task.repeats > 1 for task in tasks):
        yield (
            "Where the folds were drawn several times, a score is the mean over the draws, and "
            "has the standard error of a single draw, since further draws add no speaker."
        )
    if count := sum(len(task.comparisons) for task in tasks):
        references = _quoted([*dict.fromkeys(task.outcome.compare_to for task in tasks)], "or")
        yield (
            f"Differences from {references} were tested by a paired jackknife t-test over "
            f"speakers, corrected for {counted(count, 'comparison')} (Holm 1979)."
        )


def _software(outcome: RunOutcome) -> str:
    def named(package: str) -> str:
        return f"{package} {outcome.versions.get(package, '')}".strip()

    libraries = [named(name) for name in outcome.versions if name not in _NOT_LISTED]
    return (
        f"The experiments ran with seed {outcome.config['seed']} in {named('paraling')}, on "
        f"{named('snakemake')} (Mölder et al. 2021)"
        f"{f', with {listing(libraries)}' if libraries else ''}."
    )


def _systems(outcome: RunOutcome) -> Iterator[list[str]]:
    """A paragraph for each system, or several where it differs between tasks."""
    recipes: dict[str, dict[str, list[str]]] = {}
    for task in outcome.tasks:
        for system in task.systems:
            tasks = recipes.setdefault(system.name, {}).setdefault(_recipe(system), [])
            tasks += [task.task.name] * (task.task.name not in tasks)
    for name, variants in recipes.items():
        for recipe, tasks in variants.items():
            where = f", on {_quoted(tasks)}" * (len(variants) > 1)
            yield [f"The system “{name}”{where}: {recipe}".strip(": ")]


def _recipe(system: SystemOutcome) -> str:
    sentences = [system.methods]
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
