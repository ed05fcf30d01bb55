"""Linear algebra on one thread, because the order of a threaded sum follows the thread count."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (loads scipy's BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """A context or a decorator, cheap enough to enter for every clip."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
