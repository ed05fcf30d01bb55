"""The decorator for numba kernels, with a disk cache that cannot go stale."""

import hashlib
import logging
import pickle
import platform
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import platformdirs
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator

_FILE_ERRORS = (OSError, EOFError, pickle.UnpicklingError)  # a full disk can leave files cut off


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`numba.njit` with no GIL, numpy's rules for division, and a disk cache where one works."""

    def compile_lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        if (disk_cache := _disk_cache(function)) is not None:
            compiled._cache = disk_cache  # `cache=True` would set one that raises on a full disk
        return compiled

    return compile_lazily


def _disk_cache(function: Callable[..., Any]) -> "_OptionalCache | None":
    """A cache in the user's cache folder or else beside the code, if either can be written."""
    package, users_choice = Path(function.__code__.co_filename).parent, numba.config.CACHE_DIR
    roots = [package / "__pycache__"]
    with suppress(RuntimeError):  # raised for a user who has no home
        roots.insert(0, Path(users_choice or platformdirs.user_cache_dir("paraling")).expanduser())
    for root in roots:
        numba.config.CACHE_DIR = str(root / _cache_name(package))
        try:
            return _OptionalCache(function)
        except RuntimeError:  # numba cannot write there
            continue
        finally:
            numba.config.CACHE_DIR = users_choice
    _warn_of_no_cache()
    return None


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        "No cache folder can be written, so each process compiles its code anew. "
        "To save that time, set NUMBA_CACHE_DIR to a folder that you can write to."
    )


class _OptionalCache(FunctionCache):
    """numba's cache, where a file that cannot be read or written only costs a compilation."""

    class _impl_class(CompileResultCacheImpl):
        # numba's other folders are not named by `_cache_name`, so they could give stale code.
        _locator_classes = (UserProvidedCacheLocator,)

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except _FILE_ERRORS:
            with suppress(OSError):
                self.flush()  # an empty index, so that the kernel can be saved anew
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(*_FILE_ERRORS):
            super().save_overload(*arguments)


@cache
def _cache_name(package: Path) -> str:
    """A folder name that changes with the CPU and with any edit to the package's kernels.

    numba notices no edit to a kernel that is called from another file, and unlike CPUs that
    share a disk could take each other's file names.
    """
    digest = hashlib.sha256(llvmlite.binding.get_host_cpu_features().flatten().encode())
    for module in sorted(package.glob("*.py")):
        if b"@kernel(" in (source := module.read_bytes()):
            digest.update(source)
    return f"{package.name}-{platform.machine()}-{digest.hexdigest()[:16]}"
