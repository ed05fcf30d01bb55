"""How the clips of one unit, such as a speaker or a session, give one decision."""

import numpy as np


def unit_means(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The (units, columns) means of (clips, columns) values. `units` counts from 0, with no gap."""
    sums = np.column_stack([np.bincount(units, column) for column in values.T])
    return sums / np.bincount(units)[:, None]


def unit_probabilities(probabilities: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The geometric means of each unit's (clips, classes) probabilities, scaled to sum to 1.

    They are the calibrated probabilities of the unit's mean scores.
    """
    means = np.exp(unit_means(np.log(np.maximum(probabilities, np.finfo(float).tiny)), units))
    return means / means.sum(axis=1, keepdims=True)


def linked_speakers(speakers: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each clip's speaker, where speakers who share a unit count as one. Both count from 0."""
    linked = np.arange(speakers.max(initial=0) + 1)
    while True:
        lowest = np.full(units.max(initial=0) + 1, len(linked))
        np.minimum.at(lowest, units, linked[speakers])
        if np.array_equal(lowest[units], linked[speakers]):
            return linked[speakers]
        np.minimum.at(linked, speakers, lowest[units])
