"""What training code is given besides its data: workers, room on disk, and a way to tell the user."""

import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from spkphon.arrays import Array
from spkphon.formats import storage
from spkphon.formats.archives import ArchivedTakes

log = logging.getLogger(__name__)


class Pool(Protocol):
    """A sharding.Mapper with the further ways of pipeline.workers.Workers."""

    def __call__[Item, Outcome](
        self, task: Callable[[Item], Outcome], shards: Sequence[Item], /
    ) -> Iterator[Outcome]: ...

    def in_processes[Item, Outcome](
        self, task: Callable[[Item], Outcome], shards: Sequence[Item], /
    ) -> Iterator[Outcome]: ...

    def here[Item, Outcome](self, task: Callable[[Item], Outcome], shards: Sequence[Item], /) -> Iterator[Outcome]: ...

    def within_memory(self, bytes_per_task: int) -> Pool: ...


@dataclass
class Shelf:
    """Where values wait on disk between passes, so that memory does not grow with the corpus."""

    folder: Path

    def put[Item](self, value: Item) -> Callable[[], Item]:
        path = self.folder / f"{secrets.token_hex(8)}.npz"
        storage.save(path, value)
        return partial(storage.load, path)


@dataclass
class Work:
    workers: Pool
    shelf: Shelf
    facts: dict[str, Any] = field(default_factory=dict)
    """Figures about the output, from which the report and sizes.json are made."""
    sources: list[Path] = field(default_factory=list)
    """Files that were found and read on the way, and whose change makes the output stale."""
    times: dict[str, float] = field(default_factory=dict)
    """The seconds that the stages so far took."""

    def note(self, message: str) -> None:
        """Tell the user now, and again in the report."""
        log.warning("%s", message)
        self.facts.setdefault("notes", []).append(message)

    def size(self, name: str, wanted: int, supported: int | None = None) -> int:
        """Record a model's size, cut down to what the data supports."""
        size = wanted if supported is None else min(wanted, max(1, int(supported)))
        if size < wanted:
            self.note(f"{name} is capped from {wanted} to {size}, which is what the training data supports.")
        self.facts.setdefault("sizes", {})[name] = size
        return size


@dataclass
class TrainingSet:
    takes: ArchivedTakes
    """Calling it, or any part of it, reads the frames or vectors."""
    speakers: Array
    """(takes): a number for each speaker, counted from 0."""
    speaker_ids: Array
    """(speakers): numbers that stand for the same speakers in every step."""
    vocabulary: list[str]
    seed: int

    @property
    def classes(self) -> Array:
        """(takes): one for each speaker and word (Yao et al., Section 3.3), numbered in the order of the speakers."""
        return np.asarray(self.speakers * len(self.vocabulary) + self.takes.cuts.word)
