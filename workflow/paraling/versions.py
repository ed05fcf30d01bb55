"""The installed versions of the libraries that can change a result."""

from functools import cache
from importlib import metadata
from pathlib import Path

# By the name that is imported. A job's key covers those that its code imports, and any others
# that its parts declare.
COMMON_LIBRARIES = {
    "av": "av",
    "matplotlib": "matplotlib",
    "numba": "numba",
    "numpy": "numpy",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "soundfile": "soundfile",
    "soxr": "soxr",
}


@cache
def version_of(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def library_versions(*others: str) -> dict[str, str]:
    names = ["paraling", "snakemake", *sorted({*COMMON_LIBRARIES.values(), *others})]
    return {name: version for name in names if (version := version_of(name))}


@cache
def cpu_description() -> str:
    """Linux's, which lists the instruction sets. Elsewhere it is empty."""
    return path.read_text() if (path := Path("/proc/cpuinfo")).exists() else ""
