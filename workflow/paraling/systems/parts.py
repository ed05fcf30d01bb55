"""The register of parts. A new front end, pooling or classifier is one module and one line here."""

import importlib
from dataclasses import dataclass
from typing import Any, Literal

Output = Literal["frames", "masks", "vectors", "scores", "nothing"]


@dataclass(frozen=True)
class Part:
    estimator: str  # module below `paraling`, and class
    output: Output
    rule: str | None = None  # None: cheap enough to apply wherever its output is needed
    fitted: bool = False
    per_fold: bool = False  # heavy enough for a job per fold; otherwise a job holds all folds
    streamed: bool = False  # its output is too large to store, and is made again on reading
    needs_classes: bool = False  # learns from the binned target in regression
    cross_fitted: bool = False  # training clips get the output of `fit_transform`
    by_speaker: bool = False  # a clip's output depends on the speaker's other clips

    @property
    def module(self) -> str:
        return "paraling." + self.estimator.split(":")[0]

    @property
    def class_name(self) -> str:
        return self.estimator.split(":")[1]

    def load(self) -> Any:
        return getattr(importlib.import_module(self.module), self.class_name)


def _learnt(estimator: str, output: Output, rule: str, **traits: bool) -> Part:
    """A part that is fitted on classes, in a job for each fold."""
    traits = {"fitted": True, "per_fold": True, "needs_classes": True} | traits
    return Part(estimator, output, rule, **traits)


# Saved models name parts by these keys, so a key is never renamed.
PARTS = {
    # Front ends
    "lld": Part("features.smile:LldExtractor", "frames", "extract_lld"),
    "smile_functionals": Part("features.smile:SmileFunctionals", "vectors", "extract_functionals"),
    "encoder": Part("features.encoder:Encoder", "frames", "extract_encoder"),
    # Pruning
    "fisher": _learnt("pruning.fisher:FisherProjection", "frames", "fit_fisher"),
    "kmeans": _learnt("pruning.kmeans:FrameClusters", "frames", "fit_kmeans"),
    "masks": _learnt("pruning.homogeneity:HomogeneityMask", "masks", "make_masks", per_fold=False),
    "interpolation": Part("pruning.interpolation:InterpolateCuts", "frames"),
    # Poolings
    "functionals": Part(
        "features.functionals.estimator:Functionals", "vectors", "compute_functionals"
    ),
    "moments": Part("features.moments:Moments", "vectors", "compute_functionals"),
    "fisher_vectors": _learnt(
        "features.fisher_vectors:FisherVectors", "vectors", "fit_fisher_vectors"
    ),
    "join": Part("systems.joins:JoinVectors", "vectors"),
    "speaker_vectors": Part(
        "features.speaker_norm:SpeakerNormalisation", "vectors", by_speaker=True
    ),
    "speaker_frames": Part("features.speaker_norm:SpeakerNormalisation", "frames", by_speaker=True),
    # Classifiers
    "svm": Part("classifiers.svm:Svm", "scores", "train_svm", fitted=True),
    "svr": Part("classifiers.svr:Svr", "scores", "train_svm", fitted=True),
    "mean_scores": Part("systems.joins:MeanScores", "scores", "train_svm"),
    "fusion": Part("evaluation.fusion:Fusion", "scores", fitted=True),
    # Sequence models
    "window_functionals": Part("hmm.window_functionals:WindowFunctionals", "frames"),
    "first_codebook": _learnt("hmm.first_codebook:FirstCodebook", "nothing", "fit_codebook"),
    "projection": _learnt(
        "hmm.projection:StackedProjection", "frames", "fit_projection", streamed=True
    ),
    "quantiser": _learnt("hmm.quantiser:Quantiser", "frames", "fit_codebook"),
    "background": _learnt("hmm.background:BackgroundModel", "nothing", "train_ubm"),
    "class_models": _learnt("hmm.class_models:ClassModels", "scores", "train_hmm"),
    "gaussian_hmm": _learnt("hmm.gaussian:GaussianHmm", "scores", "train_hmm"),
    "frame_ratios": _learnt(
        "hmm.frame_ratios:FrameRatios", "frames", "fit_frame_ratios", cross_fitted=True
    ),
}

# Estimators that are no stage themselves.
_NESTED = [
    Part("evaluation.calibration:Calibration", "nothing"),
    Part("classifiers.scaling:Scaling", "nothing"),
    Part("hmm.classifier:HmmClassifier", "nothing"),
    Part("hmm.codebook:Codebook", "nothing"),
    Part("hmm.descriptors:Descriptors", "nothing"),
    Part("hmm.scaling:Scaler", "nothing"),
    Part("pruning.pruner:FramePruner", "nothing"),
]

# All that a saved file may name: loading one builds no other object.
ESTIMATORS = {part.class_name: part for part in [*PARTS.values(), *_NESTED]}
