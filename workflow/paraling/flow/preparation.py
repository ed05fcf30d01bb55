"""From a config to a worksheet: validate it, check the corpora, and plan the jobs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paraling.corpus.loading import load_dataset
from paraling.errors import ParalingError
from paraling.flow.entries import list_entries
from paraling.flow.fingerprint import PACKAGE, code_digest
from paraling.flow.plan import plan_jobs
from paraling.settings.config import Config, validated
from paraling.settings.yaml_file import read_yaml
from paraling.steps.worksheet import PRIVATE, Worksheet
from paraling.versions import library_versions

# A wheel carries the workflow inside the package; a checkout has it at its top.
WORKFLOW = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]


@dataclass(frozen=True)
class Request:
    config: Config
    base: Path  # the folder that the config's paths start from
    origin: str  # names the config in errors

    @classmethod
    def read(cls, files: Sequence[Path], overrides: Mapping[str, Any] = {}) -> "Request":
        """Later files and then the overrides extend the first. With no file, this is the demo."""
        given: dict[str, Any] = {}
        if not files and "corpora" not in overrides:
            given = read_yaml(WORKFLOW / "config.yaml")
        for layer in [*map(read_yaml, files), overrides]:
            given = _merged(given, layer)
        origin = " and ".join(map(str, files)) or "the config"
        return cls(
            validated(given, origin), files[0].absolute().parent if files else Path.cwd(), origin
        )

    @property
    def results(self) -> Path:
        return (self.base / os.path.expanduser(self.config.results)).resolve()  # noqa: PTH111  (never raises)


def prepare(request: Request, folder: Path) -> Worksheet:
    """Raises every fault of the corpora at once, before anything is trained."""
    config = request.config
    try:
        (folder / PRIVATE).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ParalingError(
            f"Cannot write to {folder}: {error.strerror}. Name another folder with `results`."
        ) from None
    corpora = {
        name: corpus.model_copy(update={"manifest": str(_demo(folder))})
        if corpus.synthetic
        else corpus
        for name, corpus in config.corpora.items()
    }
    dataset = load_dataset(
        corpora,
        base=request.base,
        cache=folder / PRIVATE,
        seed=config.seed,
        sample_rate=config.sample_rate,
    )
    entries = list_entries(config, dataset, request.base, request.origin)
    sheet = Worksheet(folder, dataset, config.as_json(), entries, library_versions())
    plan_jobs(sheet)
    return sheet


def _demo(folder: Path) -> Path:
    """The demo's manifest, which is written last and so shows that the clips are whole."""
    corpus = folder / "work" / "demo" / code_digest("paraling.corpus.synthetic")[:8]
    if not (corpus / "manifest.csv").exists():
        from paraling.corpus.synthetic import write_demo

        write_demo(corpus)
    return corpus / "manifest.csv"


def _merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    nested = {
        key: _merged(below[key], value)
        for key, value in above.items()
        if isinstance(value, Mapping) and isinstance(below.get(key), Mapping)
    }
    return {**below, **above, **nested}
