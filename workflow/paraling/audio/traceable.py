"""A branch and a loop for numpy code that is also traced into an ONNX graph.

A traced array has no values yet, so Python's `if` and `for` cannot depend on it.
`features/onnx_trace.py` registers what these two functions do with such an array.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import Any


@singledispatch
def either(condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """The result of `then` or of `otherwise`. Both give an array or a number, of one type."""
    return then() if condition else otherwise()


@singledispatch
def repeat(count: Any, step: Callable[[Any, Any], Any], state: Any) -> Any:
    """The array `state` after `state = step(number, state)` for each number below `count`."""
    for number in range(count):
        state = step(number, state)
    return state
