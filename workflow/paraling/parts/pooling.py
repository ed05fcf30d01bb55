"""The parts that turn a clip's frames into one vector, and those that work on such vectors."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import pvariance
from typing import Any

from paraling.errors import ParalingError
from paraling.features.smile_sets import PRUNABLE_SETS
from paraling.parts.context import Candidate, TaskContext
from paraling.parts.contract import Cost, Part, Settings
from paraling.parts.front_ends import ENCODER, LLDS, SMILE_FUNCTIONALS
from paraling.parts.stage import Stage

_LEAST_SHARE_WITHIN_SPEAKERS = 0.25  # of the labels' variance
_FEWEST_CLIPS_OF_CORPUS = 10


def _functionals(_: Settings, frames: Stage, context: TaskContext) -> Iterator[Candidate]:
    """From the frames where we can, which is faster and shares their extraction. A plain system on
    unprepared audio gets openSMILE's own, since published baselines have those.
    """
    if frames.part is ENCODER:
        raise ParalingError("An encoder's `pooling` is moments or fisher_vectors.")
    name = frames.parameters["feature_set"] if frames.part is LLDS else None
    if context.pruned and name not in (None, *PRUNABLE_SETS):
        raise ParalingError(f"{name} cannot be pruned. Allowed: {', '.join(PRUNABLE_SETS)}.")
    as_published = not (context.prepare or context.pruned or len(context.poolings) > 1)
    if name is None or (name in PRUNABLE_SETS and not as_published):
        yield Candidate({}, context.stage(FUNCTIONALS, frames, {"feature_set": name}))
    else:
        yield Candidate({}, replace(frames, part=SMILE_FUNCTIONALS, wider=None))


FUNCTIONALS = Part(
    "functionals",
    "paraling.features.functionals.estimator:Functionals",
    takes="frames",
    gives="vectors",
    sentence="Functionals summarised each clip's frames",
    libraries=("opensmile",),
    cost=lambda stage: Cost(0.4, clip_ms=0.5, columns=48 * stage.sources[0].cost.columns),
    recipe=_functionals,
)
MOMENTS = Part(
    "moments",
    "paraling.features.moments:Moments",
    takes="frames",
    gives="vectors",
    sentence="Means and standard deviations summarised each clip's frames",
    cost=lambda stage: Cost(0.1, columns=2 * stage.sources[0].cost.columns),
    by_column=True,
)
FISHER_VECTORS = Part(
    "fisher_vectors",
    "paraling.features.fisher_vectors:FisherVectors",
    takes="frames",
    gives="vectors",
    learns_from="labels",
    given=("seed",),
    sentence="Fisher vectors summarised each clip's frames",
    citation="Sánchez et al. 2013",
    cost=Cost(1.2, fit_ms=7, most_seconds=400, model_kb=280),
    rule="fit_fisher_vectors",
)
JOIN = Part(
    "join", "paraling.features.joins:JoinVectors", "vectors", "vectors", offered=False, rule=None
)


def _check_labels_vary_within_speakers(context: TaskContext) -> None:
    by_speaker = defaultdict(list)
    for clip, label in context.clips:
        if label is not None:
            by_speaker[clip.corpus, clip.speaker].append(label)
    within = sum(map(_scatter, by_speaker.values()))
    if within < _LEAST_SHARE_WITHIN_SPEAKERS * _scatter(
        [y for v in by_speaker.values() for y in v]
    ):
        raise ParalingError(
            "`speaker_normalisation` removes what is constant within a speaker, as this label "
            "all but is, and so would score at chance. Remove the key."
        )


def _scatter(labels: Sequence[Any]) -> float:
    """The sum of squares about the mean, with classes taken as one-hot vectors."""
    if isinstance(labels[0], str):
        return len(labels) - sum(count**2 for count in Counter(labels).values()) / len(labels)
    return len(labels) * pvariance(labels)


def _check_clips_per_speaker(context: TaskContext) -> None:
    counts = Counter((clip.corpus, clip.speaker) for clip, _ in context.clips)
    if lone := sorted(speaker for (_, speaker), count in counts.items() if count == 1):
        raise ParalingError(
            "`speaker_normalisation` needs two clips or more of every speaker, but "
            f"{len(lone):,} have one, such as `{lone[0]}`."
        )
    _check_labels_vary_within_speakers(context)


SPEAKER_VECTORS = Part(
    "speaker_vectors",
    "paraling.features.speaker_norm:SpeakerNormalisation",
    takes="vectors",
    gives="vectors",
    sentence="Features were standardised per speaker, test speakers included",
    mark="speaker normalisation",
    check=_check_clips_per_speaker,
    by_speaker=True,
    rule=None,
)
SPEAKER_FRAMES = replace(
    SPEAKER_VECTORS,
    name="speaker_frames",
    takes="frames",
    gives="frames",
    check=_check_labels_vary_within_speakers,
)


def _check_clips_per_corpus(context: TaskContext) -> None:
    for corpus, count in Counter(clip.corpus for clip, _ in context.clips).items():
        if count < _FEWEST_CLIPS_OF_CORPUS:
            raise ParalingError(
                f"`corpus_normalisation` needs {_FEWEST_CLIPS_OF_CORPUS} clips or more of every "
                f"corpus, but `{corpus}` has {count}."
            )


CORPUS_VECTORS = Part(
    "corpus_vectors",
    "paraling.features.corpus_norm:CorpusNormalisation",
    takes="vectors",
    gives="vectors",
    learns_from="audio",
    sentence="Features were standardised per corpus, test clips included",
    mark="corpus normalisation",
    check=_check_clips_per_corpus,
    rule=None,
)
