"""Takes: the spoken digits of some utterances, as frames or as one vector each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import kaldiio
import numpy as np

from spkphon.arrays import Array, groups, offsets, ranges
from spkphon.errors import fault
from spkphon.sharding import shard_count
from spkphon.tags import stored


@stored("cuts")
@dataclass
class Cuts:
    """Segments in seconds, so that any front end can use them; ordered by utterance, then by time."""

    utterance: Array
    word: Array
    start: Array
    end: Array
    confidence: Array

    def __len__(self) -> int:
        return len(self.word)

    def __getitem__(self, chosen: Array) -> "Cuts":
        return Cuts(*(column[chosen] for column in vars(self).values()))

    @staticmethod
    def joined(parts: Iterable["Cuts"]) -> "Cuts":
        empty = np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0), np.zeros(0), np.zeros(0)
        return Cuts(*map(np.concatenate, zip(empty, *(vars(part).values() for part in parts))))

    def frames(self, shift: float, available: Array | int) -> tuple[Array, Array]:
        """The first frame of each segment, and how many it has: at least one."""
        first = np.minimum(np.rint(self.start / shift), available - 1).astype(np.int64)
        last = np.clip(np.rint(self.end / shift), first + 1, available).astype(np.int64)
        return first, last - first

    def spans(self, utterances: Array) -> tuple[Array, Array]:
        """Where each of these utterances' segments begin, and how many it has."""
        first, last = np.searchsorted(self.utterance, [utterances, utterances + 1])
        return first, last - first

    def firsts(self) -> Array:
        """Where each utterance's segments begin."""
        return np.flatnonzero(np.diff(self.utterance, prepend=-1))

    def ordinals(self) -> Array:
        """The utterance of each segment, counting those present from 0."""
        return np.asarray(np.cumsum(np.diff(self.utterance, prepend=-1) != 0) - 1)

    def whole(self) -> "Cuts":
        """One segment of word 0 for each utterance, as long as its speech."""
        first = self.firsts()
        zeros = np.zeros(len(first))
        spoken = np.add.reduceat(self.end - self.start, first)
        return Cuts(self.utterance[first], zeros.astype(np.int32), zeros, spoken, zeros + 1)

    def places(self) -> Array:
        """The position of each segment within its utterance."""
        return np.arange(len(self)) - np.searchsorted(self.utterance, self.utterance)


@stored("takes")
@dataclass
class Takes:
    """`values` holds `lengths[i]` rows for take i: its frames, or its one vector."""

    values: Array
    lengths: Array
    cuts: Cuts

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, chosen: Array) -> "Takes":
        rows = ranges(self.bounds[:-1][chosen], self.lengths[chosen])
        return Takes(self.values[rows], self.lengths[chosen], self.cuts[chosen])

    @cached_property
    def bounds(self) -> Array:
        return offsets(self.lengths)

    def __call__(self) -> "Takes":
        return self

    def of(self, utterances: Array) -> "Takes":
        return self[ranges(*self.cuts.spans(np.unique(utterances)))]

    def apart(self) -> list[Array]:
        """The rows of each take."""
        return np.split(self.values, self.bounds[1:-1])

    def by_row(self, labels: Array) -> Array:
        return np.repeat(labels, self.lengths)

    def as_vectors(self, vectors: Array) -> "Takes":
        return Takes(vectors, np.ones(len(self), np.int64), self.cuts)

    def whole(self) -> "Takes":
        """One take for each utterance."""
        return Takes(self.values, np.add.reduceat(self.lengths, self.cuts.firsts()), self.cuts.whole())

    @staticmethod
    def joined(parts: list["Takes"]) -> "Takes":
        values, lengths = (np.concatenate([getattr(p, name) for p in parts]) for name in ("values", "lengths"))
        return Takes(values, lengths, Cuts.joined(part.cuts for part in parts))


Loader = Callable[[], Takes]


class LazyTakes(Protocol):
    """Takes that may stay on disk until they are called for."""

    @property
    def cuts(self) -> Cuts: ...

    def __len__(self) -> int: ...

    def __call__(self) -> Takes: ...

    def of(self, utterances: Array) -> "LazyTakes": ...


@stored("archived_takes")
@dataclass
class ArchivedTakes:
    """Takes that stay in Kaldi archives until called, and so are cheap to hand to a worker."""

    folder: str
    dimension: int
    archive: Array
    position: Array
    """Where in its archive each take's first value lies, in bytes."""
    lengths: Array
    cuts: Cuts

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, chosen: Array) -> "ArchivedTakes":
        columns = self.archive[chosen], self.position[chosen], self.lengths[chosen], self.cuts[chosen]
        return ArchivedTakes(self.folder, self.dimension, *columns)

    def __call__(self) -> Takes:
        bounds = offsets(self.lengths)
        values = np.empty((bounds[-1], self.dimension), np.float32)
        for number, members in groups(self.archive):
            path = archive_path(Path(self.folder), number)
            with path.open("rb", buffering=0) as file:
                for take in members.tolist():
                    file.seek(self.position[take])
                    rows = values[bounds[take] : bounds[take + 1]]
                    if file.readinto(rows.data) != rows.nbytes:
                        raise fault(path, "is truncated", "Delete its folder and run again")
        return Takes(values, self.lengths, self.cuts)

    def of(self, utterances: Array) -> "ArchivedTakes":
        return self[ranges(*self.cuts.spans(np.unique(utterances)))]

    def cut(self, cuts: Cuts, shift: float) -> "ArchivedTakes":
        """The frames of segments, where this holds every utterance whole, in order."""
        whole = self[cuts.utterance]
        first, lengths = cuts.frames(shift, whole.lengths)
        return replace(whole, position=whole.position + 4 * self.dimension * first, lengths=lengths, cuts=cuts)

    def shards(self, rows: int) -> list["ArchivedTakes"]:
        """Shards of about this many rows. Utterances are dealt in turn, so each shard is a fair sample."""
        return [self[members] for _, members in groups(self.cuts.ordinals() % shard_count(self.lengths.sum(), rows))]

    def scp_lines(self, keys: Iterable[str], header_bytes: int) -> list[str]:
        places = zip(keys, self.archive.tolist(), self.position.tolist())
        paths = {number: str(archive_path(Path(self.folder), number)) for number in set(self.archive.tolist())}
        return [f"{key} {paths[number]}:{at - header_bytes}" for key, number, at in places]


MATRIX_HEADER_BYTES, VECTOR_HEADER_BYTES = 15, 10


def archive_path(folder: Path, number: int) -> Path:
    return folder / f"data.{number}.ark"


def write_archive(folder: Path, number: int, entries: Iterable[tuple[str, Array]]) -> tuple[Array, Array]:
    """Write float32 matrices or vectors; returns where each one's values start, and its number of rows."""
    positions, lengths = [], []
    with archive_path(folder, number).open("wb") as file:
        for key, values in entries:
            kaldiio.save_ark(file, {key: values})
            positions.append(file.tell() - values.nbytes)
            lengths.append(len(values) if values.ndim == 2 else 1)
    return np.array(positions, np.int64), np.array(lengths, np.int64)


def archived(folder: Path, dimension: int, written: list[tuple[Array, Array]], cuts: Cuts) -> ArchivedTakes:
    """From what write_archive returned for archives 0, 1, ..., whose takes are `cuts` in order."""
    numbers = np.repeat(np.arange(len(written)), [len(lengths) for _, lengths in written])
    positions, lengths = map(np.concatenate, zip(*written))
    return ArchivedTakes(str(folder), dimension, numbers, positions, lengths, cuts)


def segment_keys(cuts: Cuts, ids: Sequence[str] | Array) -> list[str]:
    return [f"{ids[row]}-{place:02d}" for row, place in zip(cuts.utterance.tolist(), cuts.places().tolist())]
