"""From a system's settings to the graphs of stages that are tried on devel."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from paraling.errors import ParalingError
from paraling.settings.systems import GaussianHmmSettings, HmmSettings, SvmSettings
from paraling.systems.candidates import Brief, Candidate
from paraling.systems.hmm_recipe import gaussian_hmm_candidates, hmm_candidates
from paraling.systems.svm_recipe import svm_candidates

MAX_SETTINGS = 500

RECIPES: dict[str, Callable[[Any, Brief], Iterator[Candidate]]] = {
    "svm": svm_candidates,
    "hmm": hmm_candidates,
    "gaussian_hmm": gaussian_hmm_candidates,
}


def candidates(
    system: SvmSettings | HmmSettings | GaussianHmmSettings, brief: Brief
) -> list[Candidate]:
    """The system's distinct settings, simplest first."""
    distinct: dict[str, Candidate] = {}
    tried = RECIPES[system.type](system, brief)
    for candidate in itertools.islice(tried, 2 * MAX_SETTINGS):
        distinct.setdefault(candidate.last.signature, candidate)
    if len(distinct) > MAX_SETTINGS or next(tried, None):
        raise ParalingError(
            f"The grid has over {MAX_SETTINGS} settings, which is the limit. "
            "Shorten its lists, or split it into several systems."
        )
    return list(distinct.values())
