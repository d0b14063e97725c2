"""Keeps a run's queue jobs going: replaces those that end, and reports those that fail."""

import itertools
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import distributed

from spkphon.errors import SpkphonError
from spkphon.pipeline.batch_queue import LAST_LINE, BatchQueue

_LISTING_SECONDS = 15
_SOUND_AFTER_SECONDS = 30
_FAILURES_IN_A_ROW = 3

log = logging.getLogger(__name__)


@dataclass
class _QueueJob:
    log: Path
    failures: int
    """Of the jobs that it replaces, in a row."""
    id: str = ""
    joined: float | None = None
    left: float | None = None
    finished_a_shard: bool = False

    def was_sound(self) -> bool:
        stayed = (self.left or time.monotonic()) - self.joined if self.joined else 0
        return self.finished_a_shard or stayed >= _SOUND_AFTER_SECONDS

    def lines(self) -> list[str]:
        try:
            return self.log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
        except OSError:
            return []

    def has_ended(self, live: set[str] | None) -> bool:
        if self.joined:
            return self.left is not None
        return LAST_LINE in self.lines() or (live is not None and self.id not in live)

    def why_it_failed(self) -> str:
        if self.joined:
            return f"job {self.id} died soon after it started. See {self.log}, or raise cluster.memory."
        if said := [line for line in self.lines() if line != LAST_LINE]:
            return f"job {self.id} failed: {said[-1].removeprefix('error: ').rstrip('.')}. See {self.log}."
        return f"job {self.id} ended and wrote nothing to {self.log}. Check that the nodes can write to that folder."


class JobKeeper(distributed.SchedulerPlugin):
    """The scheduler tells it of workers; the logs and the queue tell it of jobs that never became one."""

    def __init__(self, queue: BatchQueue, worker_arguments: list[str], logs: Path) -> None:
        self._queue, self._worker_arguments, self._logs = queue, worker_arguments, logs
        self._names = (f"job-{number}" for number in itertools.count(1))
        self._jobs: dict[str, _QueueJob] = {}
        self._by_address: dict[str, _QueueJob] = {}
        self._last_failure = ""
        self._given_up = False

    def add_worker(self, scheduler: distributed.Scheduler, worker: str) -> None:
        if job := self._jobs.get(str(scheduler.workers[worker].name)):
            job.joined = time.monotonic()
            self._by_address[worker] = job

    def remove_worker(self, scheduler: distributed.Scheduler, worker: str, **details: Any) -> None:
        if job := self._by_address.get(worker):
            job.left = time.monotonic()

    def transition(self, key: Any, start: str, finish: str, *arguments: Any, **details: Any) -> None:
        if finish == "memory" and (job := self._by_address.get(details.get("worker", ""))):
            job.finished_a_shard = True

    def require_jobs(self) -> None:
        if self._given_up:
            raise SpkphonError(f"--cmd {self._queue.kind}: no job is left; {self._last_failure} Finished work is kept.")

    @contextmanager
    def keeping(self, count: int) -> Iterator[None]:
        stop = threading.Event()
        watcher = threading.Thread(target=self._watch, args=[stop], daemon=True)
        try:
            for _ in range(count):
                self._submit(failures=0)
            watcher.start()
            yield
        finally:
            stop.set()
            if watcher.is_alive():
                watcher.join()
            self._queue.cancel([job.id for job in self._jobs.values() if job.id])

    def _submit(self, failures: int) -> None:
        name = next(self._names)
        # Known before it is submitted, since its worker may join before the queue has answered.
        job = self._jobs[name] = _QueueJob(self._logs / f"{name}.log", failures)
        try:
            job.log.touch(exist_ok=False)  # NFS can be slow to show a file that another node made
            job.id = self._queue.submit(self._queue.script([*self._worker_arguments, "--name", name], job.log))
        except SpkphonError, OSError:
            del self._jobs[name]
            raise

    def _watch(self, stop: threading.Event) -> None:
        owed: list[int] = []  # for each job still to be submitted, the failures before it
        listed = time.monotonic()
        while (self._jobs or owed) and not stop.wait(0.25):
            live = None
            if time.monotonic() - listed > _LISTING_SECONDS:
                if not all(job.joined for job in self._jobs.values()):
                    live = self._queue.live_jobs()
                listed = time.monotonic()
            for name, job in list(self._jobs.items()):
                if job.has_ended(live):
                    self._queue.cancel([self._jobs.pop(name).id])
                    owed += self._successor(job)
            if owed:
                try:
                    self._submit(failures := owed.pop())
                except (SpkphonError, OSError) as error:
                    owed += self._after_failure(f"a job could not be replaced: {error}", failures)
                    stop.wait(_LISTING_SECONDS if owed else 0)
        self._given_up = True

    def _successor(self, job: _QueueJob) -> list[int]:
        if job.was_sound():
            log.info("job %s has ended, and is being replaced", job.id)
            return [0]
        return self._after_failure(job.why_it_failed(), job.failures)

    def _after_failure(self, reason: str, earlier: int) -> list[int]:
        """Another try is worth making only once some worker has shown that the settings work."""
        self._last_failure = reason
        log.warning("warning: %s", reason)
        return [earlier + 1] if self._by_address and earlier + 1 < _FAILURES_IN_A_ROW else []
