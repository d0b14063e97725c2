"""Takes: the spoken digits of some utterances, as frames or as one vector each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from spkphon.arrays import Array, offsets, ranges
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

    def __getitem__(self, chosen: Array) -> Cuts:
        return Cuts(*(column[chosen] for column in vars(self).values()))

    @staticmethod
    def joined(parts: Iterable[Cuts]) -> Cuts:
        empty = np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0), np.zeros(0), np.zeros(0)
        return Cuts(*map(np.concatenate, zip(empty, *(vars(part).values() for part in parts))))

    @staticmethod
    def numbered(by_utterance: Iterable[Cuts | None]) -> Cuts:
        """From the cuts of utterances 0, 1 and so on, each of which calls its own utterance 0."""
        return Cuts.joined(replace(own, utterance=own.utterance + row) for row, own in enumerate(by_utterance) if own)

    def widened(self, margin_ms: float) -> Cuts:
        """Longer at both ends, but never by more than half the gap to a neighbour."""
        gaps = np.where(np.diff(self.utterance) == 0, np.maximum(self.start[1:] - self.end[:-1], 0), np.inf)
        room = np.minimum(np.concatenate([[np.inf], gaps / 2, [np.inf]]), margin_ms / 1000)
        return replace(self, start=np.maximum(self.start - room[:-1], 0), end=self.end + room[1:])

    def frames(self, shift: float, available: Array | int) -> tuple[Array, Array]:
        """The first frame of each segment, and how many it has: at least one."""
        # Another front end's boundary may lie midway between two frames, where rounding error must not decide.
        start, end = np.rint(np.round(np.array([self.start, self.end]) / shift, 4))
        first = np.minimum(start, available - 1).astype(np.int64)
        last = np.clip(end, first + 1, available).astype(np.int64)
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

    def whole(self) -> Cuts:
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

    def __getitem__(self, chosen: Array) -> Takes:
        rows = ranges(self.bounds[:-1][chosen], self.lengths[chosen])
        return Takes(self.values[rows], self.lengths[chosen], self.cuts[chosen])

    @cached_property
    def bounds(self) -> Array:
        """(takes + 1): where each take's rows begin, and where the last ends."""
        return offsets(self.lengths)

    def __call__(self) -> Takes:
        return self

    def of(self, utterances: Array) -> Takes:
        """The takes of these utterances."""
        return self[ranges(*self.cuts.spans(np.unique(utterances)))]

    def apart(self) -> list[Array]:
        """The rows of each take."""
        return np.split(self.values, self.bounds[1:-1])

    def by_row(self, labels: Array) -> Array:
        """From (takes) to (rows)."""
        return np.repeat(labels, self.lengths)

    def as_vectors(self, vectors: Array) -> Takes:
        """The same takes, as vectors (takes, dim)."""
        return Takes(vectors, np.ones(len(self), np.int64), self.cuts)

    def whole(self) -> Takes:
        """One take for each utterance."""
        return Takes(self.values, np.add.reduceat(self.lengths, self.cuts.firsts()), self.cuts.whole())

    @staticmethod
    def joined(parts: list[Takes]) -> Takes:
        parts = [part for part in parts if len(part)] or parts[:1]  # one with no takes may not know its width
        values, lengths = (np.concatenate([getattr(p, name) for p in parts]) for name in ("values", "lengths"))
        return Takes(values, lengths, Cuts.joined(part.cuts for part in parts))


Loader = Callable[[], Takes]


class LazyTakes(Protocol):
    """Takes that may stay on disk until they are called for."""

    @property
    def cuts(self) -> Cuts: ...

    def __len__(self) -> int: ...

    def __call__(self) -> Takes: ...

    def of(self, utterances: Array) -> LazyTakes: ...
