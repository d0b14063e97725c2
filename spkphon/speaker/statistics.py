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
    bounds: Array
    take: Array
    counts: Array
    sums: Array
    """First-order statistics (entries, dim), centred on the Gaussian's mean and divided by its deviation."""

    @property
    def components(self) -> int:
        return len(self.bounds) - 1

    def by_component(self) -> Iterator[tuple[int, Array, slice]]:
        """Each visited component, with its takes and its entries."""
        bounds = self.bounds.tolist()
        for component, (start, end) in enumerate(zip(bounds, bounds[1:])):
            if end > start:
                yield component, self.take[start:end], slice(start, end)

    def dense(self, values: Array) -> Array:
        """Values of the entries as (takes, components, ...), with zeros elsewhere."""
        out = np.zeros((self.takes, self.components, *values.shape[1:]), np.float32)
        out[self.take, np.repeat(np.arange(self.components), np.diff(self.bounds))] = values
        return out
