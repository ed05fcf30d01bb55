"""The config that `paraling init` writes, as commented YAML."""

import json
import re
from collections.abc import Iterator
from typing import Any

from paraling.corpus import guess
from paraling.corpus.readers.table import Table, column_key
from paraling.wording import first_few

Keys = dict[str, Any]

_COMMENTS = {
    "pattern": "CHECK: a guess. Name the fields, above all `speaker`, after what they hold",
    "columns": "CHECK: our name, then the table's",
    "audio": "where the table's paths start",
    "speaker_per_clip": "CHECK: no speakers were found. If a voice recurs, scores will be too high",
    "protocol": "split | loso | {folds: 5} | {column: NAME}",
    "on_bad_clip": "CHECK: some rows are faulty; `paraling check` lists them",
}


def config_lines(
    name: str, keys: Keys, tasks: Keys, table: Table, fault: str | None
) -> Iterator[str]:
    yield f"# Written by `paraling init`, for {len(table.rows):,} clips. Paths start from here."
    yield f"# Read any line marked CHECK, then: paraling run {name}.yaml"
    if fault:
        yield "# CHECK: it does not run yet. `paraling check` lists all faults. The first:"
        yield _comment("", fault.split("\n")[1].strip().removeprefix("corpus: ")).strip()
    yield "corpora:"
    yield f"  {_yaml(name)}:"
    for key, value in keys.items():
        if key != "tasks":
            yield _comment(f"    {key}: {_yaml(value)}", _COMMENTS.get(key))
        if key == "pattern":
            for column, written in list(table.columns.items())[1:]:
                yield _comment("    ", f"  {written}: {_values(table, column)}")
    yield "    tasks:  # what to predict"
    for task, options in tasks.items():
        line = f"      {'' if task in keys['tasks'] else '# '}{_yaml(task)}: {_yaml(options)}"
        yield _comment(line, _values(table, column_key(task)))
    yield ""
    yield "# All built-in systems run, unless some are picked:"
    yield "# systems: [baseline, pruned]"
    yield f"results: {_yaml(f'results/{name}')}"
    yield "# seed: 0"
    yield "# sample_rate: 16000"


def _values(table: Table, key: str) -> str:
    return first_few(sorted(set(guess.cells_of(table, key)) - {""}), 8)


def _comment(line: str, comment: str | None) -> str:
    if not comment:
        return line
    printable = "".join(char if char.isprintable() else " " for char in comment[:300])
    return f"{line}{'  ' if line.strip() else ''}# {printable}"


def _yaml(value: Any) -> str:
    """A value on one line, quoted only where it has to be."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(k)}: {_yaml(v)}" for k, v in value.items()) + "}"
    if (
        isinstance(value, str)
        and re.fullmatch(r"[\w/.][\w/.-]*", value)
        and value.lower() != "null"
    ):
        return value
    return json.dumps(value, ensure_ascii=False)
