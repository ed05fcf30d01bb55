"""The config that `paraling init` writes, as commented YAML."""

import json
import re
from collections.abc import Iterator
from typing import Any

from paraling.corpus.readers.sources import column_summaries
from paraling.corpus.readers.table import FILL_IN, Table

Keys = dict[str, Any]

_COMMENTS = {
    "pattern": "each {field} is a column that is read from the file names",
    "columns": "our name, then the column's",
    "audio": "where the table's paths start",
    "join": "adds its columns to each speaker's clips",
    "protocol": "split | loso | {folds: 5} | {column: NAME}",
}


def config_lines(
    name: str,
    keys: Keys,
    table: Table,
    known_corpus: str | None,
    fault: str | None,
    advice: list[str],
) -> Iterator[str]:
    """Yield the config of the corpus `name`. `fault` is the first that the check found.

    `advice` has the comments on its tasks.
    """
    yield f"# Written by `paraling init`, for {len(table.rows):,} clips. Paths start from here."
    if known_corpus:
        yield f"# The files are named as in {known_corpus}."
    if FILL_IN in (*keys["tasks"], *keys.get("columns", {}).values()):
        yield "# Each blank in capitals needs the name of a column. Nothing runs until it has one."
    elif fault:
        yield "# It does not run yet. `paraling check` lists all faults. The first:"
        yield _comment("", fault)
    yield "# The columns:"
    yield from (_comment("", f"  {line}") for line in column_summaries(table))
    yield "corpora:"
    yield f"  {_yaml(name)}:"
    for key, value in keys.items():
        if key == "tasks":
            yield "    tasks:  # what to predict; a column of amounts takes {kind: regression}"
            yield from (_comment("      ", line) for line in advice)
            yield from (f"      {_yaml(task)}: {_yaml(its)}" for task, its in value.items())
        else:
            yield _comment(f"    {key}: {_yaml(value)}", _COMMENTS.get(key))
    if "protocol" not in keys:
        yield _comment("    # protocol: {folds: 5}", _COMMENTS["protocol"])
    yield ""
    yield "# The default systems run, unless some are picked:"
    yield "# systems: [baseline, pruned]"
    yield f"results: {_yaml(f'results/{name}')}"
    yield "# seed: 0"
    yield "# sample_rate: 16000"


def _comment(line: str, comment: str | None) -> str:
    if not comment:
        return line
    printable = "".join(char if char.isprintable() else " " for char in comment[:300])
    return f"{line}{'  ' if line.strip() else ''}# {printable}"


def _yaml(value: Any) -> str:
    """Spell a value on one line, quoted only where it has to be."""
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(k)}: {_yaml(v)}" for k, v in value.items()) + "}"
    if (
        isinstance(value, str)
        and re.fullmatch(r"[\w/.][\w/.-]*", value)
        and value.lower() != "null"
    ):
        return value
    return json.dumps(value, ensure_ascii=False)
