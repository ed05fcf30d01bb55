"""Files for a paper and for other tools, under `exports/`."""

from collections.abc import Iterable
from pathlib import Path

from paraling.evaluation.outcome import PruningExhibit, SystemOutcome
from paraling.evaluation.results import TaskResults
from paraling.files import slug, written_atomically
from paraling.report import latex, masks, references
from paraling.report.blocks import Block, Picture, Table
from paraling.report.examples import clip_name, example_clips
from paraling.report.text import latex_text, write_csv, write_text

_MASK_FORMATS = {
    "textgrid": (".TextGrid", masks.textgrid),
    "audacity": (".txt", masks.audacity_labels),
}


def write_blocks(
    blocks: Iterable[Block], tasks: list[TaskResults], formats: list[str], folder: Path
) -> None:
    for block in blocks:
        if isinstance(block, Table):
            stem = folder / "tables" / block.place
            write_csv(stem.with_suffix(".csv"), _with_footnotes(block))
            write_text(stem.with_suffix(".tex"), latex.floats(block, latex.caption(block, tasks)))
        elif isinstance(block, Picture):
            for name in formats:
                path = (folder / "figures" / block.place).with_suffix(f".{name}")
                with written_atomically(path) as scratch:
                    scratch.write_bytes(block.files[name])


def write_methods(paragraphs: list[str], folder: Path) -> None:
    text = "\n\n".join(paragraphs) + "\n"
    write_text(folder / "methods.txt", text)
    write_text(folder / "references.bib", references.bibtex(text))
    escaped = "\n\n".join(map(latex_text, paragraphs)) + "\n"
    write_text(folder / "methods.tex", references.with_cite_commands(escaped))


def _with_footnotes(table: Table) -> list[list[str]]:
    """A note that explains marks such as [1] travels with them, in a column of its own."""
    if "[1]" not in table.note:
        return [table.header, *table.rows]
    first, *others = table.rows
    return [[*table.header, "Note"], [*first, table.note], *([*row, ""] for row in others)]


def write_masks(task: TaskResults, exhibit: PruningExhibit, asked: list[str], folder: Path) -> None:
    """Every clip in the formats asked for, and the page's examples in all."""
    examples = example_clips(task, exhibit)
    for partition, by_clip in (("devel", exhibit.devel_masks), ("test", exhibit.test_masks)):
        for position, mask in by_clip.items():
            clip = task.dataset.clips[position]
            shown = partition == "devel" and position in examples
            for name in _MASK_FORMATS if shown else asked:
                suffix, as_text = _MASK_FORMATS[name]
                stem = slug(f"{clip.corpus} " * (clip.corpus != task.task.corpus) + clip_name(clip))
                text = as_text(masks.stretches_in_file(clip, mask, exhibit.hop))
                write_text(folder / partition / (stem + suffix), text)


def write_submission(task: TaskResults, system: SystemOutcome, folder: Path) -> None:
    """Predictions for the test clips that have no label, as the challenges take them."""
    test = task.predictions(system)
    rows = [
        [clip_name(task.dataset.clips[clip]), test.label_of(test.predicted[row])]
        for row, clip in enumerate(test.clips.tolist())
        if clip not in task.task.labels
    ]
    if rows:
        write_csv(folder / "submission.csv", [["file_name", "prediction"], *rows], verbatim=True)
