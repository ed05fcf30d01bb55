"""report.html, one file that opens offline, and the exports that go with it."""

import base64
import json
from pathlib import Path

import jinja2

from paraling.evaluation.outcome import RunOutcome
from paraling.evaluation.results import TaskResults, assess
from paraling.report import (
    calibration_chapter,
    differences_chapter,
    error_chapter,
    exports,
    figures,
    hmm_chapter,
    methods,
    participants,
    provenance,
    pruning_chapter,
    score_chapter,
    variation_chapter,
    verdicts,
)
from paraling.report.blocks import place
from paraling.report.functionals import write_functionals
from paraling.report.text import write_text
from paraling.wording import counted

_MOST_ROWS = 100  # of a table on the page; its export has all


def write_report(outcome: RunOutcome, folder: Path) -> None:
    tasks = assess(outcome.dataset, outcome.tasks)
    settings = outcome.config["report"]
    formats = settings["figures"]
    facts = provenance.record(outcome)
    paragraphs = methods.paragraphs(outcome, tasks)
    with figures.drawing():
        answers = [(task, score_chapter.answer(task, formats)) for task in tasks]
        chapters = [
            score_chapter.chapter(tasks, formats),
            participants.chapter(tasks),
            differences_chapter.chapter(tasks),
            variation_chapter.chapter(tasks, outcome.config),
            pruning_chapter.chapter(tasks, outcome.config),
            hmm_chapter.chapter(tasks, formats),
            error_chapter.chapter(tasks, formats),
            calibration_chapter.chapter(tasks, formats),
            provenance.chapter(outcome, facts),
        ]

    exported = folder / "exports"
    overview = score_chapter.overview(tasks)
    blocks = [overview, *(block for _, answer in answers for block in answer)]
    blocks += [block for chapter in chapters for group in chapter.groups for block in group.blocks]
    exports.write_blocks(blocks, tasks, formats, exported)
    exports.write_methods(paragraphs, exported)
    write_text(exported / "provenance.json", json.dumps(facts, indent=2, ensure_ascii=False) + "\n")
    for task in tasks:
        _export_data(task, settings, exported)

    page = _template().render(
        corpora=list(facts["corpora"]),
        synthetic=[
            name for name, keys in outcome.config["corpora"].items() if keys.get("synthetic")
        ],
        dataset=outcome.dataset,
        overview=overview,
        answers=answers,
        chapters=[chapter for chapter in chapters if chapter.groups],
        methods=paragraphs,
        most_rows=_MOST_ROWS,
    )
    write_text(folder / "report.html", page)


def _export_data(task: TaskResults, settings: dict[str, list[str]], folder: Path) -> None:
    differences_chapter.write_effects(task, folder / "differences")
    for system in task.outcome.systems:
        own = place("", *task.owners, system.name)
        exports.write_submission(task, system, folder / "submissions" / own)
        if system.pruning:
            exports.write_masks(task, system.pruning, settings["masks"], folder / "masks" / own)
        if system.vectors:
            formats = settings["functionals"]
            write_functionals(task, system.vectors, formats, folder / "functionals" / own)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("paraling.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["counted"] = counted
    environment.globals["verdicts"] = verdicts
    return environment.get_template("page.html")
