"""Which arcs exist (sections 2.2.2 and 2.3).

A network has the speech states first. With silence, the leading and the trailing silence follow.
"""

import numpy as np

SILENCES = ("edges", "anywhere", "none")
MOST_STATES = 120  # paths are stored in one signed byte

_LONGEST_JUMP = 3
_DOORS = 2  # entries at the front, and exits at the back


def least_frames(states: int) -> int:
    """The length of the shortest path: 11 for 32 states."""
    last_entry, first_exit = _DOORS - 1, states - _DOORS
    return 1 + max(0, -(-(first_exit - last_entry) // _LONGEST_JUMP))


def allowed(states: int, silence: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Masks of the states that may start a clip, of the arcs, and of the states that may end it."""
    size = states if silence == "none" else states + 2
    index = np.arange(size)
    speech = index < states
    entries, exits = speech & (index < _DOORS), speech & (index >= states - _DOORS)
    arcs = np.outer(speech, speech) & (index <= index[:, None] + _LONGEST_JUMP)
    if silence == "none":
        return entries, arcs, exits
    leading, trailing = index == states, index == states + 1
    arcs |= np.outer(leading, leading | entries) | np.outer(exits | trailing, trailing)
    if silence == "anywhere":
        arcs |= np.outer(trailing, entries)
    return entries | leading, arcs, exits | trailing
