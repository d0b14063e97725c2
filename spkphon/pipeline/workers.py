"""Where shards run. Locally that is a pool of threads: most work is in BLAS and compiled loops, free of the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm

from spkphon.config.queues import ClusterSettings
from spkphon.errors import SpkphonError
from spkphon.pipeline.processes import can_fork, forked

ONE_THREAD = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
"""The environment in which shards run, here and in queue jobs."""
_MEMORY_FOR_TASKS = 2 << 30
_WARM: set[object] = set()
# By default tqdm takes a named semaphore, which starts another Python to watch over it.
tqdm.set_lock(threading.RLock())


class Pending(Protocol):
    def result(self) -> Any: ...


Submitter = Callable[[Callable[[Any], Any]], Callable[[Any], Pending]]
"""Given a task, returns the function that starts it on a shard."""


@dataclass
class Workers:
    """A Mapper that shows progress and keeps at most `window` shards under way."""

    submitter: Submitter
    window: int
    local_cores: int = 1
    remote: bool = False
    label: str = ""

    def __call__[Item, Outcome](self, task: Callable[[Item], Outcome], shards: Sequence[Item], /) -> Iterator[Outcome]:
        return self._in_order(self.submitter(task), shards)

    def _in_order[Item](self, start: Callable[[Item], Pending], shards: Sequence[Item]) -> Iterator[Any]:
        started = map(start, shards)
        pending = deque(islice(started, self.window))
        with tqdm(total=len(shards), desc=self.label, unit="shard", leave=False, disable=None) as bar:
            while pending:
                results = [pending.popleft().result()]
                pending.extend(islice(started, 1))
                bar.update()
                yield results.pop()

    def in_processes[Item, Outcome](
        self, task: Callable[[Item], Outcome], shards: Sequence[Item], /
    ) -> Iterator[Outcome]:
        """A Mapper for work on one recording after another, whose many short calls make threads queue for the GIL."""
        if self.remote or min(self.local_cores, len(shards) - 1) < 2 or not can_fork():
            yield from self(task, shards)
            return
        # A first shard is done here, so that the copies inherit its libraries and compiled code.
        function = getattr(task, "func", task)
        if function not in _WARM:
            _WARM.add(function)
            yield task(shards[0])
            shards = shards[1:]
        with forked(min(self.local_cores, len(shards)), task, shards) as start:
            yield from self._in_order(start, range(len(shards)))

    def here[Item, Outcome](self, task: Callable[[Item], Outcome], shards: Sequence[Item], /) -> Iterator[Outcome]:
        """A Mapper for work on data that is in this process's memory and not worth sending away."""
        with ThreadPoolExecutor(self.local_cores) as pool:
            yield from pool.map(task, shards)

    def within_memory(self, bytes_per_task: int) -> Workers:
        """For tasks so large that many cores would exhaust one machine."""
        fitting = self.window if self.remote else max(2, _MEMORY_FOR_TASKS // bytes_per_task)
        return replace(self, window=min(self.window, fitting))


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_workers(jobs: int) -> Iterator[Workers]:
    pool = ThreadPoolExecutor(jobs)
    try:
        yield Workers(lambda task: lambda shard: pool.submit(task, shard), 2 * jobs, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def chosen_workers(cmd: str, jobs: int, cluster: ClusterSettings, logs: Path) -> AbstractContextManager[Workers]:
    """Those that --cmd and --nj ask for."""
    if cmd == "local":
        return local_workers(jobs)
    try:
        from spkphon.pipeline.cluster import cluster_workers
    except ImportError:
        raise SpkphonError("--cmd needs Dask. In the checkout, run: .venv/bin/pip install -e '.[cluster]'") from None
    return cluster_workers(cmd, cluster, logs)
