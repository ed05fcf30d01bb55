"""The second paper's system, and the plain Gaussian HMM that shares its front end."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from paraling.errors import ParalingError
from paraling.settings.systems import GaussianHmmSettings, HmmSettings, SequenceSettings
from paraling.systems.candidates import Brief, Candidate, cells
from paraling.systems.stage import Stage

PAPER_CODEWORDS = 2000


def hmm_candidates(system: HmmSettings, brief: Brief) -> Iterator[Candidate]:
    for cell in cells(
        codewords=system.codewords or [PAPER_CODEWORDS if system.preset == "paper" else None],
        dimensions=system.dimensions,
        top=system.top,
        states=system.states,
        silence=system.silence,
        training=system.training,
        path=system.path or ["free" if system.preset == "paper" else "shared"],
        iterations=system.iterations,
        eta=system.eta,
    ):
        llds, projected = _front_end(system, cell, brief)
        seed = {"seed": brief.seed}
        codes = brief.fitted("quantiser", projected, _pick(cell, "codewords top") | seed, llds=llds)
        background = brief.fitted("background", codes, _pick(cell, "states silence") | seed)
        background = replace(background, models={"quantiser": codes})
        keys = "training path" if cell["training"] == "map" else "training path iterations eta"
        last = brief.fitted("class_models", codes, _pick(cell, keys))
        yield Candidate(_shown(cell), replace(last, models={"background": background}))


def gaussian_hmm_candidates(system: GaussianHmmSettings, brief: Brief) -> Iterator[Candidate]:
    for cell in cells(dimensions=system.dimensions, states=system.states):
        _, projected = _front_end(system, cell, brief)
        settings = {"states": cell["states"], "seed": brief.seed}
        yield Candidate(cell, brief.fitted("gaussian_hmm", projected, settings))


def _front_end(system: SequenceSettings, cell: dict[str, Any], brief: Brief) -> tuple[Stage, Stage]:
    """The LLDs, and their projection."""
    if brief.kind == "regression":
        raise ParalingError("An HMM needs classes. Give regression tasks a config of their own.")
    llds = frames = brief.llds("IS11")
    if system.window_functionals:
        frames = Stage("window_functionals", {}, {"X": frames})
    if system.speaker_normalisation:
        frames = Stage("speaker_frames", {}, {"X": frames})
    teacher = replace(brief, task=system.projection_from or brief.task)
    is_paper = system.preset == "paper"
    first = {"codewords": PAPER_CODEWORDS if is_paper else None, "compress": not is_paper}
    codebook = teacher.fitted("first_codebook", frames, first | {"seed": brief.seed})
    projected = teacher.fitted("projection", frames, _pick(cell, "dimensions"))
    return llds, replace(projected, models={"codebook": codebook})


def _pick(cell: dict[str, Any], keys: str) -> dict[str, Any]:
    return {key: cell[key] for key in keys.split()}


def _shown(cell: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in cell.items() if value is not None}
