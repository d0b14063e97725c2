"""The factor model M = m + T w (Yao et al., Eqs. 1 and 9; Novoselov et al., Eq. 2) and its posteriors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkphon.arrays import Array
from spkphon.speaker import packed
from spkphon.speaker.statistics import Statistics
from spkphon.tags import stored

_BATCH = 128


@stored("subspace")
@dataclass
class Subspace:
    matrix: Array
    """T, (components, dim, rank), in units of each Gaussian's deviation."""

    @property
    def rank(self) -> int:
        return int(self.matrix.shape[2])

    @cached_property
    def grams(self) -> Array:
        """T_c' T_c for each component, packed."""
        grams = np.zeros((len(self.matrix), packed.length(self.rank)), np.float32)
        for gram, block in zip(grams, self.matrix):
            packed.add_gram(gram, block)
        return grams

    def project(self, statistics: Statistics) -> Array:
        """T' F for each take."""
        out = np.zeros((statistics.takes, self.rank), np.float32)
        for component, takes, entries in statistics.by_component():
            out[takes] += statistics.sums[entries] @ self.matrix[component]
        return out

    def factored_precisions(self, counts: Array) -> Iterator[tuple[slice, Array]]:
        """Batches of rows of `counts`, with the Cholesky factors of I + sum_c N_c T_c' T_c, packed."""
        room = np.empty((min(_BATCH, len(counts)), packed.length(self.rank)), np.float32)
        for start in range(0, len(counts), _BATCH):
            batch = slice(start, start + _BATCH)
            precisions = room[: len(counts[batch])]
            precisions.fill(0)
            precisions[:, packed.diagonal(self.rank)] = 1
            packed.add_weighted(counts[batch], self.grams, precisions)
            for precision in precisions:
                packed.factor(precision, self.rank)
            yield batch, precisions

    def posterior_means(self, statistics: Statistics) -> Array:
        means = self.project(statistics)
        for batch, factors in self.factored_precisions(statistics.dense(statistics.counts)):
            for factor, mean in zip(factors, means[batch, None]):
                packed.solve(factor, mean)
        return means
