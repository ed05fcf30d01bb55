"""Matrix products whose last bits do not depend on the number of cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (loads scipy's BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # searching the loaded libraries takes milliseconds


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS splits its sums by thread, so a block or function that must repeat runs on one."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
