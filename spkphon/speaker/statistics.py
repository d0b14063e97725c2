"""Baum-Welch statistics, kept only for the few Gaussians that each take touches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spkphon.arrays import Array
from spkphon.tags import stored


@stored("statistics")
@dataclass
class Statistics:
    """Entries are (component, take) pairs; those of component c lie from bounds[c] to bounds[c + 1]."""

    takes: int
    """How many there are."""
    bounds: Array
    """(components + 1)."""
    take: Array
    """(entries): the take of each."""
    counts: Array
    """Zero-order statistics, (entries)."""
    sums: Array
    """First-order statistics (entries, dim), centred on the Gaussian's mean and divided by its deviation."""

    @property
    def components(self) -> int:
        """The Gaussians of one word's model, visited or not."""
        return len(self.bounds) - 1

    def by_component(self) -> Iterator[tuple[int, Array, slice]]:
        """Each visited component, with its takes and its entries."""
        bounds = self.bounds.tolist()
        for component, (start, end) in enumerate(zip(bounds, bounds[1:])):
            if end > start:
                yield component, self.take[start:end], slice(start, end)

    def dense(self, values: Array) -> Array:
        """Values (entries, ...) as (takes, components, ...), with zeros elsewhere."""
        out = np.zeros((self.takes, self.components, *values.shape[1:]), np.float32)
        component = np.repeat(np.arange(self.components), np.diff(self.bounds))
        out[self.take, component] = values
        return out
