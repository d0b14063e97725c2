"""How work is cut into shards and added up again.

Shards depend on the data alone and are added in order, so results do not depend on the number of workers.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from spkphon.arrays import Array


class Mapper(Protocol):
    """Applies a picklable task to each shard, yielding results in order."""

    def __call__[Item, Outcome](
        self, task: Callable[[Item], Outcome], shards: Sequence[Item], /
    ) -> Iterator[Outcome]: ...


def in_series[Item, Outcome](task: Callable[[Item], Outcome], shards: Sequence[Item], /) -> Iterator[Outcome]:
    """The Mapper that runs each task here and now."""
    return map(task, shards)


def shard_count(work: float, work_per_shard: float) -> int:
    """One shard for little work; otherwise an even number, which keeps pairs of cores busy."""
    return 1 if work <= work_per_shard / 4 else 2 * int(np.ceil(work / work_per_shard / 2))


def split(items: Array, size: int) -> list[Array]:
    """Consecutive, non-empty shards of at most `size` items."""
    return [part for part in np.array_split(items, shard_count(len(items), size)) if len(part)]


def added(statistics: Iterable[Sequence[Array]]) -> list[Any]:
    """Add tuples of arrays position by position, in place in the first."""
    parts = iter(statistics)
    total = [np.require(part, requirements="W") for part in next(parts)]
    for shard in parts:
        for running, part in zip(total, shard):
            running += part
    return total
