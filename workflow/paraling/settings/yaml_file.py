"""YAML as people save it. Scalars stay text, so `no`, `03` and `1e-2` keep their meaning."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from paraling.corpus.readers.text import read_text
from paraling.errors import ParalingError

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000  # counted with aliases expanded

_NOTHING = {"", "~", "null", "Null", "NULL"}
_ESCAPED = re.compile("[\x00-\x1f\x85\xa0\u2028\u2029]")
_QUOTE_PATHS = "A backslash in double quotes is an escape: use forward slashes or single quotes."


def read_yaml(path: Path) -> dict[str, Any]:
    """Nested dicts and lists whose leaves are text, or None where a value is empty."""
    text = "\n".join(map(str.rstrip, read_text(path, max_bytes=MAX_BYTES).split("\n")))
    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
        content = None if root is None else _plain(root, itertools.count())
    except yaml.MarkedYAMLError as error:
        raise ParalingError(f"{path}, {_explained(error, text)}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ParalingError(f"{path}, line {line}: Remove the control character.") from None
    except RecursionError:
        raise ParalingError(f"{path}: The values are nested too deeply.") from None
    if not isinstance(content, dict):
        raise ParalingError(f"{path}: Expected `key: value` lines, but the file has none on top.")
    return content


def _plain(node: yaml.Node, seen: Iterator[int]) -> Any:
    if next(seen) > MAX_VALUES:
        raise _fault(node, f"The file holds more than the limit of {MAX_VALUES:,} values")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, seen) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, seen)
    style = getattr(node, "style", None)
    if style == '"' and _ESCAPED.search(node.value):
        raise _fault(node, f"Found an escape in {node.value!r}")
    return None if style is None and node.value in _NOTHING else node.value


def _mapping(node: yaml.MappingNode, seen: Iterator[int]) -> dict[str, Any]:
    own: dict[str, Any] = {}
    inherited: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _fault(key, "A key must be a name")
        if key.value in own:
            raise _fault(key, f"The key `{key.value}` is given twice. Keep one")
        content = _plain(value, seen)
        if key.value != "<<":
            own[key.value] = content
            continue
        for merged in content if isinstance(content, list) else [content]:
            if not isinstance(merged, dict):
                raise _fault(key, "`<<` takes `key: value` pairs")
            inherited = merged | inherited
    return inherited | own


def _fault(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _explained(error: yaml.MarkedYAMLError, text: str) -> str:
    number = error.problem_mark.line if error.problem_mark else 0
    line = "".join(text.split("\n")[number : number + 1])
    problem = f"{error.problem}."
    if error.context and error.context_mark and error.context_mark.line != number:
        problem = f"{error.problem}, {error.context} from line {error.context_mark.line + 1}."
    if "'\\t'" in problem:
        problem = "YAML does not allow a tab here. Use spaces."
    elif "\xa0" in text:
        number = text.count("\n", 0, text.index("\xa0"))
        problem = "YAML does not take a no-break space for a space. Type it again."
    elif "escape" in problem:
        problem += f" {_QUOTE_PATHS}"
    elif re.search(r":\s+(\*|\{\w+(:\d+)?\})", line):
        problem += " Put a pattern in single quotes."
    return f"line {number + 1}: {problem[0].upper()}{problem[1:]}"
