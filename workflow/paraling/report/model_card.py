"""The page beside each saved model: what it learnt from, how well it does, and its terms."""

import re
from collections.abc import Iterator
from math import isnan

from paraling.evaluation.results import TaskResults
from paraling.parts.front_ends import ENCODER
from paraling.report.text import one_line
from paraling.report.verdicts import PERCENT, extent, measure_of
from paraling.systems.model import Model
from paraling.wording import counted, listing, setting_text


def model_card(model: Model, results: TaskResults, methods: str) -> str:
    """As Markdown. `results` has the model's system alone."""
    about = model.about
    title = f"{about['corpus']}, {about['task']}: {about['system']}"
    sections = {
        "Training": _training(model, results, methods),
        "Score": _score(model, results),
        "Limits": _limits(model),
        "Licences": _licences(model),
    }
    lines = [f"# {_plain(title)}"]
    for heading, items in sections.items():
        lines += ["", f"## {heading}", "", *(f"- {_plain(item)}" for item in items)]
    return "\n".join(lines) + "\n"


def _plain(text: str) -> str:
    """Markdown that shows the text as it is."""
    return re.sub(r"[\\`*\[\]<>&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", one_line(text))


def _training(model: Model, results: TaskResults, methods: str) -> Iterator[str]:
    about, labels = model.about, [*results.task.labels.values()]
    yield (
        f"{counted(about['clips'], 'clip')} of {counted(about['speakers'], 'speaker')}, from "
        f"{listing(about['trained_on'])}. A clip's sound typically lasts "
        f"{about['typical_seconds']:.1f} s, and the longest clip {about['longest_seconds']:.1f} s."
    )
    if model.classes:
        yield f"The classes are {listing(model.classes)}."
    else:
        yield f"It predicts a number. The labels run from {min(labels):g} to {max(labels):g}."
    if methods:
        yield methods
    if about["setting"]:
        yield f"The setting, chosen on devel: {setting_text(about['setting'])}."
    if about["threshold"] is not None:
        yield f"It predicts {about['positive']} from a probability of {about['threshold']:.3f}."
    yield f"It was made by paraling {about['versions'].get('paraling', '')}".rstrip() + "."


def _score(model: Model, results: TaskResults) -> Iterator[str]:
    (answer,), measure = results.answers, measure_of(results)
    speakers = "heard and unheard" if results.task.speaker_overlap else "unheard"
    interval = "" if isnan(answer.rows.estimate.low) else ", with its 95 % interval"
    yield (
        f"{measure.heading} on {speakers} speakers{interval}: "
        f"{measure.whole(answer.rows.estimate)}. Chance is {measure.text(answer.rows.chance)}."
    )
    if answer.rows.positive is not None:
        for name in ("sensitivity", "specificity"):
            share = PERCENT.whole(answer.rows.two_class_estimates[name])
            yield f"{name.capitalize()} % for {model.about['positive']}: {share}."
    yield f"This rests on {extent(results)}."
    yield from (f"Caveat: {mark}." for mark in answer.marks)
    yield (
        "The score is the recipe's. This model was then fitted on all labelled clips, so they "
        "cannot test it. The run's report shows whether the recordings alone give the label away."
    )


def _limits(model: Model) -> Iterator[str]:
    yield (
        "Expect a lower score on other microphones, rooms, languages and groups of people. "
        "It has not been validated for decisions about a person, such as a diagnosis."
    )
    doubt = "its probabilities move towards chance" if model.classes else "its number is in doubt"
    yield (
        "Silence and other kinds of sound are rejected. A clip that is further from the training "
        f"clips than nearly all held-out ones is unfamiliar, and {doubt}."
    )
    yield "Cut recordings that are much longer than the training clips with --segment."
    if model.classes:
        yield "A clip of a class that it never learnt is still given one of its own."
    if model.needs_speakers:
        yield "It normalises by speaker, and so needs several clips of each, and their names."
    if (unit := model.about["score_by"]) is not None:
        yield f"The score holds for one decision for each {unit}: predict with --by {unit}."


def _licences(model: Model) -> Iterator[str]:
    yield f"The terms of the training data, {listing(model.about['trained_on'])}, may bind it."
    if any("opensmile" in stage.part.libraries for stage in model.estimators):
        yield "Its features are openSMILE's, whose licence allows no commercial use."
    else:
        yield "It runs no openSMILE code, and is free of that licence."
    encoders = (each for stage, each in model.estimators.items() if stage.part is ENCODER)
    for name in dict.fromkeys(each.model for each in encoders):
        yield f"It needs the encoder {name}, under that model's own licence."
    yield "paraling's code is under the MIT licence."
