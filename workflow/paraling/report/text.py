"""Users' text as it may safely stand in CSV, LaTeX and ARFF files, and numbers as text."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from paraling.files import written_atomically

if TYPE_CHECKING:
    import pandas as pd

_NAMES = [
    "corpus",
    "task",
    "system",
    "compare_to",
    "fold",
    "file",
    "speaker",
    "unit",
    "positive",
    "control",
    "label",
    "prediction",
]
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: "{" + sign + "}" for sign in "[*"}  # the `\\` that ends a row would take them in
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_ARFF = str.maketrans(
    {sign: "\\" + sign for sign in "\\'\"%"} | {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
)


def csv_cell(value: object) -> str:
    """A value as a CSV cell. Text that a spreadsheet would run as a formula gains an apostrophe."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.10g}" if math.isfinite(value) else ""
    text = str(value)
    if text.startswith(("=", "+", "-", "@", "\t", "\r")) and not _NUMBER.fullmatch(text):
        return "'" + text
    return text


def write_csv(path: Path, rows: Iterable[Sequence[object]], *, verbatim: bool = False) -> None:
    """The first row is the header. `verbatim` is for files that a program will read."""
    with written_atomically(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as f:
        writer = csv.writer(f, lineterminator="\n")
        writer.writerows(rows if verbatim else (map(csv_cell, row) for row in rows))


def write_text(path: Path, text: str) -> None:
    with written_atomically(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def one_line(text: str) -> str:
    """Line breaks and other control characters become spaces."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def latex_text(text: str) -> str:
    return one_line(text).translate(_LATEX)


def arff_text(text: str) -> str:
    return f"'{text.translate(_ARFF)}'"


def fixed(value: float, digits: int = 1, *, signed: bool = False) -> str:
    if not math.isfinite(value):
        return "n/a"
    return f"{value:{'+' if signed else ''}z.{digits}f}"


def percent(share: float) -> str:
    return fixed(100 * share)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else fixed(p, 3)


def read_csv(path: Path) -> "pd.DataFrame":
    """One of our tables, with names as the text that they were: `03`, `NA` and `=a` stay so."""
    import pandas as pd

    table = pd.read_csv(path, dtype=dict.fromkeys(_NAMES, str), keep_default_na=False, na_values="")
    for column in table.columns.intersection(_NAMES):
        table[column] = table[column].str.replace(r"^'(?=[=+@\t\r-])", "", regex=True)
    if "label" in table and not table.columns.str.match("score_|probability_").any():  # regression
        table[["label", "prediction"]] = table[["label", "prediction"]].astype(float)
    return table
