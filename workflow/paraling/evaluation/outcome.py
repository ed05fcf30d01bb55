"""What a run's systems gave, as the tables and the report receive it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from paraling.corpus.dataset import Dataset, Task
from paraling.evaluation.control_model import Control
from paraling.evaluation.differences import Effect


@dataclass(frozen=True)
class Outputs:
    """What a system gave for one partition, in all folds. A devel clip may occur in several."""

    clips: np.ndarray  # (n,) positions in Dataset.clips
    folds: np.ndarray  # (n,) fold names
    values: np.ndarray  # (n, classes), -inf for a class the fold never saw; (n, 1) for regression
    probabilities: np.ndarray | None = None  # (n, classes), calibrated on the fold's devel clips
    thresholds: np.ndarray | None = None  # (n,) the probability from which `positive` is predicted


@dataclass(frozen=True)
class Trial:
    """One setting of a system, fitted on train and scored on devel."""

    setting: dict[str, Any]  # flat, as sweep.csv shows it: {"clusters": 500, "threshold": 0.7}
    devel: Outputs  # all trials of a system have the same rows, each with a label
    pruned: bool = False
    dropped: float = 0.0  # share of devel frames, from 0 to 1
    dropped_train: float = 0.0
    emptied: float = 0.0  # share of devel clips left whole because too little would remain


class Mask(NamedTuple):
    keep: np.ndarray  # true for each frame that is kept
    offset: float = 0.0  # the second of the clip at which the frames start


@dataclass(frozen=True)
class PruningExhibit:
    """The best pruned setting on devel, in the first fold."""

    setting: dict[str, Any]
    centres: np.ndarray  # (clusters, 2), the first two Fisher axes
    cluster_class: np.ndarray  # (clusters,) class name where homogeneous, else ""
    hop: float
    devel_masks: dict[int, Mask]  # by clip
    test_masks: dict[int, Mask]  # of each fold's chosen setting, where that prunes


@dataclass(frozen=True)
class HmmExhibit:
    """The final model of the first fold."""

    curves: dict[str, list[float]]  # by what they show, one value per iteration
    clip: int
    classes: list[str]
    ratios: np.ndarray  # (frames, classes) log-likelihood ratios against the background model
    path: np.ndarray  # (frames,) state from 0, or -1 in silence
    hop: float
    offset: float = 0.0  # the second of the clip at which the frames start


@dataclass(frozen=True)
class Vectors:
    """An unpruned system's functionals."""

    names: list[str]
    read: Callable[[list[int]], np.ndarray]  # clips -> (clips, names)


@dataclass(frozen=True)
class SystemOutcome:
    name: str
    config: dict[str, Any]  # the system's keys with defaults filled in; "type" is among them
    trials: list[Trial]  # a fusion has none
    chosen: dict[str, dict[str, Any]]  # each fold's setting; for a fusion, its weights
    devel: Outputs  # each fold's chosen setting
    test: Outputs  # has no rows where the corpus has no test clips
    optimistic: bool  # devel scores chose among settings or set weights
    marks: list[str] = field(default_factory=list)  # caveats that go wherever the scores go
    # As `test`, under each condition of `robustness` and with each number of training speakers.
    variations: dict[str | int, Outputs] = field(default_factory=dict)
    methods: str = ""  # its parts' sentences
    pruning: PruningExhibit | None = None
    hmm: HmmExhibit | None = None
    weights: dict[str, float] | None = None  # a linear SVM's squared weight on each feature
    vectors: Vectors | None = None


@dataclass(frozen=True)
class TaskOutcome:
    task: Task
    classes: list[str]  # the columns of every `Outputs`, sorted; empty for regression
    systems: list[SystemOutcome]
    compare_to: str
    controls: list[Control] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)  # what differs between the classes


@dataclass(frozen=True)
class RunOutcome:
    dataset: Dataset
    tasks: list[TaskOutcome]
    config: dict[str, Any]  # the whole config with defaults filled in, `seed` and `report` too
    versions: dict[str, str]
    cpu_seconds: dict[str, float]  # by rule
