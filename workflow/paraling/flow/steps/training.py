"""The setting that is best on all devel clips, fitted on every labelled clip and saved."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from paraling.audio.sound_profile import (
    PROFILE_RATE,
    altered_profile,
    sound_profile,
    sound_seconds,
)
from paraling.evaluation.outcome import TaskOutcome
from paraling.evaluation.results import TaskResults
from paraling.flow.plan import ClipVariant, FoldClips, Plan, Scope
from paraling.flow.results_folder import card_of
from paraling.flow.steps.choice import read_choices
from paraling.flow.steps.outcomes import system_outcome
from paraling.flow.steps.refit import chosen_chain
from paraling.flow.store.clip_audio import prepared_signals
from paraling.flow.store.paths import experiment_name, model_file
from paraling.flow.store.stamps import write_stamp
from paraling.flow.store.stored_chain import ShardChain
from paraling.parts.contract import AUDIO, SYSTEM
from paraling.parts.stage import Stage
from paraling.report.model_card import model_card
from paraling.report.text import write_text
from paraling.systems.experiment import Experiment
from paraling.systems.familiarity import Familiarity, SoundCheck, feature_rows, plain_features
from paraling.systems.model import Model
from paraling.versions import library_versions

MOST_CLIPS = 400  # that a model's knowledge of its training audio is learnt from


def train_model(plan: Plan, outputs: list[Path], experiment: Experiment) -> list[str]:
    """Returns the model's card, which is not among the rule's outputs."""
    task, choice = experiment.task, read_choices(plan, experiment)[None]
    estimators: dict[Stage, Any] = {}
    heard: set[int] = set()
    _add_fitted(plan, experiment, estimators, heard)
    given = plan.folds(Scope.of(experiment, "all"))["all"].fit
    variants = [variant for variant in given if variant.clip in heard] or given
    clips = [plan.dataset.clips[clip] for clip in {variant.clip for variant in variants}]
    sound_check, familiarity, seconds = _learn_the_audio(plan, variants, plain_features(estimators))
    outcome = TaskOutcome(task, task.classes, [system_outcome(plan, experiment, False)], "")
    results = TaskResults(plan.dataset, outcome, fewest_speakers=0)
    devel = results.result(experiment.name, "devel")
    about = {
        "corpus": task.corpus,
        "task": task.name,
        "system": experiment.name,
        "setting": choice["setting"],
        "devel_score": devel.rows.score if devel and devel.rows.scorable else None,
        "clips": len(clips),
        "speakers": len({(clip.corpus, clip.speaker) for clip in clips}),
        "trained_on": sorted(
            {c.corpus for c in clips} | {s.teacher for s in estimators if s.teacher}
        ),
        "typical_seconds": seconds,
        "longest_seconds": round(max(clip.seconds for clip in clips), 2),
        "score_by": task.scoring.score_by,
        "positive": task.scoring.positive,
        "threshold": choice["threshold"],
        "versions": plan.versions | library_versions(*plan.versions),
    }
    model = Model(estimators, task.classes, choice["calibration"], about, sound_check, familiarity)
    model.save(outputs[0])
    file = model_file(experiment)
    # The stamp lists the card first, so that a kill cannot leave it looking like the user's.
    write_stamp(plan.folder, f"train_model/{experiment_name(experiment)}", [file, card_of(file)])
    write_text(plan.folder / card_of(file), model_card(model, results, experiment.methods()))
    return [card_of(file)]


def _add_fitted(
    plan: Plan, experiment: Experiment, estimators: dict[Stage, Any], heard: set[int]
) -> Stage:
    """Add each stage that audio passes through after its sources, and return the last.

    `heard` gains the clips that its classifiers were fitted on.
    """
    chain, last = chosen_chain(plan, experiment, "all", "all", read_choices(plan, experiment)[None])

    def add(stage: Any) -> Any:
        if isinstance(stage, list):
            return [*map(add, stage)]
        if stage.part is SYSTEM:
            member = experiment.members[stage.parameters["name"]]
            return _add_fitted(plan, member, estimators, heard)
        if stage.part.gives == "scores" and stage.part.learns_from in ("labels", "classes"):
            heard.update(chain.variants[row].clip for row in chain.targets(stage)[0])
        saved = replace(stage, inputs={name: add(given) for name, given in stage.inputs.items()})
        estimators[saved] = chain.estimator(stage)
        return saved

    return add(last)


def _learn_the_audio(
    plan: Plan, variants: list[ClipVariant], features: list[Stage]
) -> tuple[SoundCheck, Familiarity, float]:
    """From a sample of the training clips. The number is the median length of their sound, in s."""
    originals = [*{variant.clip: variant for variant in variants[::-1]}.values()]
    originals.sort(key=lambda variant: plan.places[variant.clip])
    drawn = np.sort(np.random.default_rng(0).permutation(len(originals))[:MOST_CLIPS])
    sample = [originals[number] for number in drawn]
    as_recorded = Stage(AUDIO, {"sample_rate": PROFILE_RATE, "changes": []})
    measured = [
        (sound_profile(signal), altered_profile(signal, n), sound_seconds(signal))
        for n, (signal, _) in enumerate(prepared_signals(plan, as_recorded, sample))
    ]
    profiles, altered, seconds = map(np.array, zip(*measured, strict=True))

    kept = {*sample}
    clips = {variant.clip for variant in sample}
    copies = [v for v in variants if features and v.clip in clips and v not in kept][:MOST_CLIPS]
    chain = ShardChain(plan, FoldClips([], sample + copies))
    speakers = np.asarray(chain.speakers)
    rows = feature_rows(chain, features, profiles)
    return (
        SoundCheck().fit(profiles, altered, speakers[: len(sample)]),
        Familiarity().fit(rows, speakers, chain.all_rows >= len(sample)),
        round(float(np.median(seconds)), 2),
    )
