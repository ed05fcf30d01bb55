"""The decorator for numba kernels, with a disk cache that cannot go stale."""

import hashlib
import platform
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import platformdirs


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`numba.njit` with caching, no GIL, and numpy's rules for division."""

    def compile_lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        users_choice = numba.config.CACHE_DIR
        root = Path(users_choice or platformdirs.user_cache_dir("paraling"))
        numba.config.CACHE_DIR = str(root / _cache_name(Path(function.__code__.co_filename).parent))
        try:
            return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
        finally:
            numba.config.CACHE_DIR = users_choice

    return compile_lazily


@cache
def _cache_name(package: Path) -> str:
    """One folder per CPU and per state of a package's kernels.

    numba notices no edit to a kernel that is called from another file, and unlike CPUs that
    share a disk could take each other's file names.
    """
    digest = hashlib.sha256(llvmlite.binding.get_host_cpu_features().flatten().encode())
    for module in sorted(package.glob("*.py")):
        if b"@kernel(" in (source := module.read_bytes()):
            digest.update(source)
    return f"{package.name}-{platform.machine()}-{digest.hexdigest()[:16]}"
