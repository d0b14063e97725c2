"""Keeping Python's garbage collector from searching where it would find nothing."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def many_objects() -> Iterator[None]:
    """For work that makes many objects and no garbage, such as parsing a long list or loading libraries."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def end_quickly() -> None:
    """For commands: when the process ends, the libraries' objects need not be taken apart."""
    atexit.register(gc.freeze)
