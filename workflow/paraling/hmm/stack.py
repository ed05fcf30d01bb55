"""The moments of stacked frames, gathered without ever building the stack.

A frame's stack is the `context` frames around it, followed by the mean of its clip.
"""

import numpy as np

from paraling.compiled import kernel

_CLIPS_PER_PRODUCT = 256


def padded_for(statics: np.ndarray, context: int) -> np.ndarray:
    """The clip with its edge frames repeated: rows t to t + context are frame t's window."""
    reach = context // 2
    return statics.take(np.arange(-reach, len(statics) + reach), axis=0, mode="clip")


class StackMoments:
    """The sum of the stacks in each class, and the sum of all stacks' outer products."""

    def __init__(self, *, width: int, context: int, classes: int) -> None:
        self.width, self.context = width, context
        window, overlap = context * width, (context - 1) * width
        self.counts = np.zeros(classes)
        self.sums = np.zeros((classes, window + width))
        self._first_row = np.zeros((context, width, width))
        self._edge_change = np.zeros((overlap, overlap))
        self._with_mean = np.zeros((window + width, width))
        self._pending: list[tuple[np.ndarray, ...]] = []

    def add(self, statics: np.ndarray, classes: np.ndarray) -> None:
        """One clip, and the class of each of its frames."""
        frames = len(statics)
        padded = padded_for(statics, self.context).astype(np.float64)
        mean = statics.mean(axis=0, dtype=np.float64)
        total = np.zeros(self.sums.shape[1])
        _add_stacks(padded, mean, classes, self.sums, total)
        self.counts += np.bincount(classes, minlength=len(self.counts))
        for lag in range(self.context):
            self._first_row[lag] += padded[:frames].T @ padded[lag : lag + frames]
        head, tail = padded[: self.context - 1].flatten(), padded[frames:].flatten()
        self._pending.append((head, tail, total, mean))
        if len(self._pending) == _CLIPS_PER_PRODUCT:
            self._flush()

    def products(self) -> np.ndarray:
        """The sum over all frames of stack x stack.

        The windows' part is block Toeplitz but for the clips' edges: one step down a diagonal
        drops each clip's first pair of frames and gains its last. So one row of blocks is enough.
        """
        self._flush()
        width, window = self.width, self.context * self.width
        products = np.empty((window + width, window + width))
        products[:width, :window] = np.hstack(list(self._first_row))
        products[:window, :width] = products[:width, :window].T
        for first in range(0, window - width, width):
            above = slice(first, first + width)
            products[first + width : first + 2 * width, width:window] = (
                products[above, : window - width] + self._edge_change[above]
            )
        products[:, window:] = self._with_mean
        products[window:] = self._with_mean.T
        return products

    def _flush(self) -> None:
        if self._pending:
            heads, tails, totals, means = map(np.array, zip(*self._pending, strict=True))
            self._edge_change += tails.T @ tails - heads.T @ heads
            self._with_mean += totals.T @ means
            self._pending.clear()


@kernel(fastmath=True)
def _add_stacks(
    padded: np.ndarray, mean: np.ndarray, classes: np.ndarray, sums: np.ndarray, total: np.ndarray
) -> None:
    width = len(mean)
    for t in range(len(classes)):
        for block in range(len(total) // width):
            part = padded[t + block] if (block + 1) * width < len(total) else mean
            in_class, in_clip = sums[classes[t], block * width :], total[block * width :]
            for d in range(width):
                in_class[d] += part[d]
                in_clip[d] += part[d]
