"""Tables as LaTeX floats, with a label and a whole caption."""

import re

from paraling.evaluation.results import TaskResults
from paraling.files import slug
from paraling.report.blocks import Table
from paraling.report.text import latex_text
from paraling.report.verdicts import extent

_ROWS_PER_PAGE = 35
_ABBREVIATIONS = {
    "UAR": "unweighted average recall",
    "WA": "accuracy",
    "CCC": "concordance correlation coefficient",
    "MAE": "mean absolute error",
    "AUC": "area under the ROC curve",
    "PPV": "positive predictive value",
    "NPV": "negative predictive value",
    "LLD": "low-level descriptor",
    "SD": "standard deviation",
}


def caption(table: Table, tasks: list[TaskResults]) -> str:
    """The title and the note, with what the page says around the table: its task and system."""
    folders, title, scope = table.place.parts[:-1], table.title, ""
    for task in tasks:
        if folders[:2] == tuple(map(slug, task.owners)):
            systems = [s.name for s in task.outcome.systems if folders[2:] == (slug(s.name),)]
            scope = f"Task “{task.task.name}” of {task.task.corpus}"
            scope += "".join(f", system “{name}”" for name in systems) + f": {extent(task)}."
            break
        if folders[:1] == (slug(task.task.corpus),):
            scope = f"Corpus {task.task.corpus}."
    words = re.findall(r"\w+", " ".join([title, *table.header, *(row[0] for row in table.rows)]))
    spelt = "; ".join(
        f"{short}: {long}" for short, long in _ABBREVIATIONS.items() if short in words
    )
    return " ".join(filter(None, [f"{title}.", scope, table.note.strip(), spelt and f"{spelt}."]))


def floats(table: Table, caption: str) -> str:
    """A wide table shrinks to the line, and a long one goes on in further floats."""
    columns = ("l" * table.text_columns).ljust(len(table.header), "r")
    label = "tab:" + ":".join(table.place.parts)
    lines = [r"% Needs \usepackage{booktabs}, and \usepackage{graphicx} to fit wide tables."]
    for first in range(0, max(len(table.rows), 1), _ROWS_PER_PAGE):
        heading = rf"\caption{{{latex_text(caption)}}}\label{{{label}}}"
        lines += [
            *[r"\clearpage"] * bool(first),
            r"\begin{table}",
            r"  \centering",
            rf"  Table~\ref{{{label}}}, continued.\par\medskip" if first else f"  {heading}",
            r"  \providecommand{\resizebox}[3]{#3}%",
            r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"  \begin{{tabular}}{{{columns}}}",
            r"    \toprule",
            _line(table.header),
            r"    \midrule",
            *map(_line, table.rows[first : first + _ROWS_PER_PAGE]),
            r"    \bottomrule",
            r"  \end{tabular}}",
            r"\end{table}",
        ]
    text = "\n".join(lines) + "\n"
    if re.search("[^\x00-\u017f“”…]", text):
        text = "% Some letters are beyond pdfLaTeX: use XeLaTeX and a font that has them.\n" + text
    return text


def _line(cells: list[str]) -> str:
    minus = (re.sub(r"(^|(?<=[ (]))-(?=\d)", "$-$", latex_text(cell)) for cell in cells)
    return "    " + " & ".join(minus) + r" \\"
