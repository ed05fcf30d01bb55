"""Quantised speech: for each frame, its best codewords and their relative densities."""

from typing import NamedTuple

import numpy as np


def packed(codewords: np.ndarray, densities: np.ndarray, quiet: np.ndarray) -> np.ndarray:
    """One clip as a structured array: 37 bytes a frame with six codewords."""
    top = codewords.shape[1]
    codes = np.empty(
        len(quiet), [("codewords", "<u2", (top,)), ("densities", "<f4", (top,)), ("quiet", "?")]
    )
    codes["codewords"], codes["densities"], codes["quiet"] = codewords, densities, quiet
    return codes


class Utterance(NamedTuple):
    """One clip's codes, laid out for the kernels."""

    codewords: np.ndarray
    densities: np.ndarray
    quiet: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, least_frames: int) -> "Utterance":
        """A clip that is too short for any path has each of its frames repeated."""
        if len(codes) < least_frames:
            codes = np.repeat(codes, -(-least_frames // len(codes)))
        return cls(*(np.array(codes[field], order="C") for field in cls._fields))

    @property
    def frames(self) -> int:
        return len(self.quiet)
