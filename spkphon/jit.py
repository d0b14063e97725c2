"""Numba compilation, cached outside the package so that an installed copy is never written to."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import platformdirs

os.environ.setdefault("NUMBA_CACHE_DIR", str(platformdirs.user_cache_path("spkphon") / "numba"))

import numba

numba.config.reload_config()  # in case something imported Numba before the setting above

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop that releases the GIL. Infinities keep their meaning; sums may be reordered."""
    options = {"nogil": True, "cache": True, "error_model": "numpy", "fastmath": {"contract", "reassoc"}}
    return cast(Function, numba.njit(**options)(function))
