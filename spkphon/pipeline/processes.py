"""Shards in copies of this process, for work that is mostly short calls from Python, which threads cannot share."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from spkphon.errors import EXIT_INTERRUPTED
from spkphon.parts import loaded_plugins

_inherited: dict[str, Any] = {}
"""In a copy: the task and its shards, which thus need no pickling."""


def can_fork() -> bool:
    """The libraries of macOS do not survive a fork, and nor may those of a plug-in, if they run threads."""
    has_semaphores = os.access("/dev/shm", os.W_OK)  # some containers lack it
    return sys.platform == "linux" and has_semaphores and not loaded_plugins()


def end_with_parent(parent: int) -> None:
    """If the parent is killed outright, do not go on unseen and keep the experiment locked."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(EXIT_INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def _start(parent: int, task: Callable[[Any], Any], shards: Sequence[Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it, and stops us
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    end_with_parent(parent)
    _inherited.update(task=task, shards=shards)


def _run(number: int) -> Any:
    return _inherited["task"](_inherited["shards"][number])


@contextmanager
def forked(count: int, task: Callable[[Any], Any], shards: Sequence[Any]) -> Iterator[Callable[[int], Future[Any]]]:
    """Gives the function that starts the task on the shard of some number."""
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start, (os.getpid(), task, shards))
    try:
        yield lambda number: pool.submit(_run, number)
    except BrokenExecutor:
        raise MemoryError from None  # by far the likeliest reason for a worker to be killed
    finally:
        pool.shutdown(cancel_futures=True)
