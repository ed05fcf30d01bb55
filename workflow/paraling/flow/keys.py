"""A digest of the code that a job uses, so that an edit reruns just the jobs that it can change."""

import ast
import hashlib
import importlib.util
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from paraling.parts.stage import digest
from paraling.versions import COMMON_LIBRARIES, version_of

PACKAGE = Path(__file__).parents[1]

# Parsing all of our modules would cost more than the rest of an unchanged run.
_FROM_OURS = re.compile(rb"^\s*from (paraling[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_LIBRARY = re.compile(rb"(?:import|from) (%s)\b" % "|".join(COMMON_LIBRARIES).encode())
# These modules only describe jobs, and all that they decide about a job is in its key.
_PLANNING = re.compile(
    r"paraling\.(flow\.(plan|store\.(paths|stamps))|parts\.(contract|context|stage|register)|settings\..*"
    r"|systems\.experiment|errors|sections|versions)"
)


@cache
def code_digest(module: str) -> str:
    """Of the module, all that it imports from its package, their templates, and the libraries."""
    closure, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in closure and not _PLANNING.fullmatch(name):
            closure.add(name)
            waiting += _read(name)[1]
    return digest([_read(name)[0] for name in sorted(closure)])


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """One module's digest, and the modules that it imports from its own package or from ours."""
    path = _path(module)
    source = path.read_bytes() if path.is_file() else b""
    imported = []
    for parent, names in _FROM_OURS.findall(source):
        imported.append(parent.decode())
        if _path(imported[-1]).name == "__init__.py":
            imported += [
                f"{parent.decode()}.{name.decode()}" for name in re.findall(rb"\w+", names)
            ]
    if module.partition(".")[0] != "paraling":
        imported += _from_own_package(module, path, source)
    libraries = sorted({COMMON_LIBRARIES[name.decode()] for name in _LIBRARY.findall(source)})
    templates = [path.with_suffix(suffix) for suffix in (".html", ".css")]
    source += b"".join(template.read_bytes() for template in templates if template.exists())
    own = digest(hashlib.sha256(source).hexdigest(), [*map(version_of, libraries)])
    return own, [name for name in imported if _path(name).is_file()]


def _from_own_package(module: str, path: Path, source: bytes) -> Iterator[str]:
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(source)):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            parent = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
        yield from (name for name in names if name.split(".")[0] == module.split(".")[0])


@cache
def _path(module: str) -> Path:
    top, *below = module.split(".")
    spec = None if top == "paraling" else importlib.util.find_spec(top)
    root = PACKAGE
    if spec:
        root = Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))
    path = root.joinpath(*below)
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
