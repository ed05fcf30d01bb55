"""The installed versions of the libraries that can change a result."""

from functools import cache
from importlib import metadata

# By the name that is imported.
LIBRARIES = {
    "hmmlearn": "hmmlearn",
    "matplotlib": "matplotlib",
    "numba": "numba",
    "numpy": "numpy",
    "opensmile": "opensmile",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "soundfile": "soundfile",
    "soxr": "soxr",
    "torch": "torch",
    "transformers": "transformers",
}


@cache
def version_of(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def library_versions() -> dict[str, str]:
    names = ["paraling", "snakemake", *LIBRARIES.values()]
    return {name: version for name in names if (version := version_of(name))}
