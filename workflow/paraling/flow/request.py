"""From a config to a plan: validate it, check the corpora, and plan the jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from paraling.corpus.dataset import Dataset
from paraling.corpus.loading import load_dataset
from paraling.corpus.readers.text import read_text
from paraling.errors import ParalingError
from paraling.files import users_path
from paraling.flow.keys import PACKAGE, code_digest
from paraling.flow.plan import PRIVATE, Plan
from paraling.flow.planner import check_fewest_jobs, plan_jobs
from paraling.settings.config import Config, validated
from paraling.settings.yaml_file import read_yaml
from paraling.systems.experiment import list_experiments
from paraling.versions import library_versions

# A wheel carries the workflow inside the package; a checkout has it at its top.
WORKFLOW = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]


@dataclass(frozen=True)
class Request:
    config: Config
    base: Path  # the folder that the config's paths start from
    origin: str  # names the config in errors
    text: str  # the config as YAML, with the comments of a single file

    @classmethod
    def read(cls, files: Sequence[Path], overrides: Mapping[str, Any] = {}) -> "Request":
        """Later files and then the overrides extend the first. With no file, this is the demo."""
        given: dict[str, Any] = {}
        if not files and "corpora" not in overrides:
            given = read_yaml(WORKFLOW / "config.yaml")
        for layer in [*map(read_yaml, files), overrides]:
            given = _merged(given, layer)
        origin = " and ".join(map(str, files)) or "the config"
        base = files[0].absolute().parent if files else Path.cwd()
        config, is_one_file = validated(given, origin), len(files) == 1 and not overrides
        text = read_text(files[0]) if is_one_file else yaml.safe_dump(given, sort_keys=False)
        return cls(config, base, origin, text)

    @property
    def results(self) -> Path:
        return users_path(self.config.results, self.base).resolve()

    def dataset(self, folder: Path) -> Dataset:
        """Check the corpora, and raise all their faults at once. `folder` holds the results."""
        config, systems = self.config, self.config.needed_systems().values()
        try:
            (folder / PRIVATE).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ParalingError(
                f"Cannot write to {folder}: {error.strerror}. Name another folder with `results`."
            ) from None
        corpora = {
            name: corpus.model_copy(
                update={"manifest": str(_demo(folder))} if corpus.synthetic else {}
            )
            for name, corpus in config.corpora.items()
        }
        return load_dataset(
            corpora,
            base=self.base,
            cache=folder / PRIVATE,
            seed=config.seed,
            sample_rate=config.sample_rate,
            audio=any(system.reads_audio for system in systems),
            teachers=[name for system in systems for name in system.own.teachers()],
            check_size=self._check_size,
        )

    def _check_size(self, outline: Dataset) -> None:
        try:
            experiments = list_experiments(self.config, outline, self.base, self.origin)
        except ParalingError:
            return  # the real dataset will show whether these are faults
        check_fewest_jobs(Plan(Path(), outline, self.config, self.text, experiments, {}))

    def plan(self, folder: Path | None = None) -> Plan:
        """The jobs that would fill `folder`, which by default is the config's `results`."""
        dataset = self.dataset(folder := folder or self.results)
        experiments = list_experiments(self.config, dataset, self.base, self.origin)
        plan = Plan(folder, dataset, self.config, self.text, experiments, {})
        plan_jobs(plan)
        plan.versions = library_versions(
            *{name for j in plan.jobs.values() for name in j.libraries}
        )
        return plan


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
