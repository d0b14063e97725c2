"""Numba compilation: put off until a loop is first called, and cached outside the package.

Importing Numba takes longer than most commands do, and an installed copy must never be written to.
"""

import os
import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, cast

_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy", "fastmath": {"contract", "reassoc"}}
_LOCK = threading.Lock()


def configured_numba() -> Any:
    """The module, with its cache in the user's folder."""
    import platformdirs

    os.environ.setdefault("NUMBA_CACHE_DIR", str(platformdirs.user_cache_path("spkphon") / "numba"))
    import numba

    numba.config.reload_config()  # in case something imported Numba before the setting above
    return numba


class _LazyKernel:
    """Stands in for a function until it is needed, then for its compiled form."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self._function = function
        self._dispatcher: Any = None

    def _ready(self) -> Any:
        if self._dispatcher is None:
            with _LOCK:
                if self._dispatcher is None:
                    self._dispatcher = configured_numba().njit(**_OPTIONS)(self._function)
        return self._dispatcher

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._ready()(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        """Numba's own attributes, such as the type that it asks for when one kernel calls another."""
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._ready(), name)

    def __reduce__(self) -> str:
        """Pickled by name, as a plain function is."""
        return self._function.__qualname__


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop that releases the GIL. Infinities keep their meaning; sums may be reordered.

    A kernel may call those of its own module only: Numba's cache would not notice a change in another.
    """
    return cast(Function, _LazyKernel(function))
