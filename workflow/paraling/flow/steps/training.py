"""The setting that is best on all devel clips, fitted on every labelled clip and saved."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from paraling.flow.plan import Plan
from paraling.flow.steps.choice import read_choices
from paraling.flow.steps.refit import chosen_chain
from paraling.parts.contract import SYSTEM
from paraling.parts.stage import Stage
from paraling.systems.experiment import Experiment
from paraling.systems.model import Model
from paraling.versions import library_versions


def train_model(plan: Plan, outputs: list[Path], experiment: Experiment) -> None:
    task, choice = experiment.task, read_choices(plan, experiment)[None]
    about = {
        "corpus": task.corpus,
        "task": task.name,
        "system": experiment.name,
        "setting": choice["setting"],
        "clips": len(task.labels),
        "versions": plan.versions | library_versions(*plan.versions),
    }
    estimators: dict[Stage, Any] = {}
    _add_fitted(plan, experiment, estimators)
    Model(estimators, task.classes, choice["calibration"], about).save(outputs[0])


def _add_fitted(plan: Plan, experiment: Experiment, estimators: dict[Stage, Any]) -> Stage:
    """Add each stage that audio passes through after its sources, and return the last."""
    chain, last = chosen_chain(plan, experiment, "all", "all", read_choices(plan, experiment)[None])

    def add(stage: Any) -> Any:
        if isinstance(stage, list):
            return [*map(add, stage)]
        if stage.part is SYSTEM:
            return _add_fitted(plan, experiment.members[stage.parameters["name"]], estimators)
        saved = replace(stage, inputs={name: add(given) for name, given in stage.inputs.items()})
        estimators[saved] = chain.estimator(stage)
        return saved

    return add(last)
