"""The chosen setting, fitted on train and devel, meets the test clips."""

from pathlib import Path
from typing import Any

import numpy as np

from paraling.errors import ParalingError
from paraling.flow.plan import Phase, Plan, Scope
from paraling.flow.steps.choice import read_choices
from paraling.flow.steps.stages import table_of
from paraling.flow.store.clip_tables import to_column, writing
from paraling.flow.store.paths import scores_column
from paraling.flow.store.stored_chain import StoredChain
from paraling.parts.stage import Stage, lineage, masks_below
from paraling.systems.experiment import Experiment
from paraling.systems.state import save_state


def chosen_chain(
    plan: Plan, experiment: Experiment, phase: Phase, fold: str, choice: dict[str, Any]
) -> tuple[StoredChain, Stage]:
    """A chain that fits what waited for the choice, and the stage that gives its scores."""
    last = experiment.candidates[choice["number"]].last
    chain = StoredChain(plan, Scope.of(experiment, phase), fold, experiment.refitted)
    if choice["learnt"]:
        chain.estimators[last] = choice["learnt"]
    return chain, last


def refit(plan: Plan, outputs: list[Path], experiment: Experiment, fold: str) -> None:
    choice = read_choices(plan, experiment)[fold]
    chain, last = chosen_chain(plan, experiment, "final", fold, choice)
    table = table_of(chain, last, described=True)
    for scope in plan.variations(experiment):
        table[scores_column(scope)] = to_column(_varied_scores(chain, last, scope, experiment))
    for masks in masks_below(last)[:1]:
        table["keep"] = to_column(chain.output(masks).take(chain.held_rows))
    if table.keys() & {"keep", "path"}:  # columns with a value for each frame
        table["offset"] = chain.timing(last)[0][chain.held_rows]
    with writing(outputs[0]) as writer:
        writer.write(table)

    # For the report: a linear classifier's weights, if all have a name, and training curves.
    estimator = chain.estimator(last)
    insight: dict[str, Any] = {}
    weights: Any = getattr(estimator, "feature_weights_", None)
    names = None if weights is None else chain.feature_names(last.sources[0])
    if names and np.shape(weights) == (len(names),):
        insight["weights"] = {"names": names, "values": weights}
    if hasattr(estimator, "curves_"):
        fitted = [chain.estimator(stage) for stage in lineage(last) if stage.part.fitted]
        insight["hop"] = getattr(chain.output(last.sources[0]), "hop", None)
        insight["curves"] = {k: v for e in fitted for k, v in getattr(e, "curves_", {}).items()}
    save_state(outputs[1], insight=insight)


def _varied_scores(
    fitted: StoredChain, last: Stage, scope: Scope, experiment: Experiment
) -> np.ndarray:
    """Changed clips meet the estimators of `fitted`. Fewer speakers keep only what devel taught."""
    chain = StoredChain(fitted.plan, scope, fitted.fold, experiment.per_fold)
    for stage in lineage(last):
        if stage.part.learns_from == "devel" or (stage.part.fitted and not len(chain.labels)):
            chain.estimators[stage] = fitted.estimator(stage)
    try:
        return chain.output(last)
    except ParalingError as error:
        if not len(chain.labels):
            raise
        print(f"{scope.variation} speakers are too few: {error}")
        return np.full(fitted.output(last).shape, np.nan)
