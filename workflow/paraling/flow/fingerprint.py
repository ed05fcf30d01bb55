"""A digest of the code that a job uses, so that an edit reruns just the jobs that it can change."""

import hashlib
import re
from functools import cache
from pathlib import Path

from paraling.systems.stage import digest
from paraling.versions import LIBRARIES, version_of

PACKAGE = Path(__file__).parents[1]

# Parsing every module would cost more than the rest of an unchanged run.
_FROM_OURS = re.compile(rb"^\s*from (paraling[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_LIBRARY = re.compile(rb"""(?:import |from |["'])(%s)\b""" % "|".join(LIBRARIES).encode())
# A job's own line of this register is in its spec, so a new part reruns nothing.
_REGISTER = "paraling.systems.parts"


@cache
def code_digest(module: str) -> str:
    """Of the module, all of ours that it imports, their templates, and the libraries' versions."""
    closure, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in closure and name != _REGISTER:
            closure.add(name)
            waiting += _read(name)[1]
    return digest([_read(name)[0] for name in sorted(closure)])


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """One module's digest, and the modules of ours that it imports."""
    path = _path(module)
    source = path.read_bytes()
    imported = []
    for parent, names in _FROM_OURS.findall(source):
        imported.append(parent.decode())
        if _path(imported[-1]).name == "__init__.py":
            children = [f"{parent.decode()}.{name.decode()}" for name in re.findall(rb"\w+", names)]
            imported += [child for child in children if _path(child).exists()]
    libraries = sorted({LIBRARIES[name.decode()] for name in _LIBRARY.findall(source)})
    templates = [path.with_suffix(suffix) for suffix in (".html", ".css")]
    source += b"".join(template.read_bytes() for template in templates if template.exists())
    return digest(hashlib.sha256(source).hexdigest(), [*map(version_of, libraries)]), imported


def _path(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
