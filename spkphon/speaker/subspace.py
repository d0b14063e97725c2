"""The factor model M = m + T w (Yao et al., Eqs. 1 and 9; Novoselov et al., Eq. 2) and its posteriors.

Frames are centred and scaled by their Gaussian, so a frame of component c is N(T_c w, I), and w is N(0, I).
A take has counts N_c and first-order sums F_c. The terms of its log-density that hold w are

    sum_c (F_c' T_c w - N_c w' T_c' T_c w / 2) - w'w / 2  =  b'w - w'L w / 2,

where b = sum_c T_c' F_c and L = I + sum_c N_c T_c' T_c. So the posterior of w is a Gaussian of precision L,
and its mean, L^-1 b, is the i-vector.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkphon.arrays import Array
from spkphon.speaker import packed
from spkphon.speaker.sparse import add_to_rows, weighted_sums
from spkphon.speaker.statistics import Statistics
from spkphon.tags import stored

_BATCH = 128


def counts_and_one(statistics: Statistics) -> Array:
    """(takes, components + 1): N_c, and then a 1, which weighs a term that every take has once."""
    return np.column_stack([statistics.dense(statistics.counts), np.ones(statistics.takes, np.float32)])


@stored("subspace")
@dataclass
class Subspace:
    matrix: Array
    """T, (components, dim, rank), in units of each Gaussian's deviation."""

    @property
    def rank(self) -> int:
        """The length of w."""
        return int(self.matrix.shape[2])

    @cached_property
    def _terms(self) -> Array:
        """The terms of L, packed, (components + 1, length): each T_c' T_c, and then I."""
        terms = np.zeros((len(self.matrix) + 1, packed.length(self.rank)), np.float32)
        for term, block in zip(terms, self.matrix):
            packed.add_gram(term, block)
        terms[-1, packed.diagonal(self.rank)] = 1
        return terms

    def project(self, statistics: Statistics) -> Array:
        """b for each take, (takes, rank)."""
        linear = np.zeros((statistics.takes, self.rank), np.float32)
        for component, takes, entries in statistics.by_component():
            add_to_rows(linear, takes, statistics.sums[entries] @ self.matrix[component])
        return linear

    def precisions(self, weights: Array) -> Iterator[tuple[slice, Array]]:
        """Batches of the rows of `counts_and_one`, each with its L, packed: (batch, length).

        A batch's array is the caller's to change, and is overwritten by the next.
        """
        room = np.empty((min(_BATCH, len(weights)), packed.length(self.rank)), np.float32)
        for start in range(0, len(weights), _BATCH):
            batch = slice(start, start + _BATCH)
            precisions = room[: len(weights[batch])]
            weighted_sums(weights[batch], self._terms, precisions, False)
            yield batch, precisions

    def posterior_means(self, statistics: Statistics) -> Array:
        """L^-1 b for each take, (takes, rank)."""
        means = self.project(statistics)
        for batch, precisions in self.precisions(counts_and_one(statistics)):
            packed.solve(precisions, means[batch, None])
        return means
