"""Cosine scoring (Yao et al., Eq. 2), directly or after LDA (Eqs. 3 and 4)."""

from dataclasses import dataclass

import numpy as np

from spkphon.arrays import Array, unit_length
from spkphon.backend.scatter import Scatter
from spkphon.discriminants import discriminants
from spkphon.tags import stored


@stored("cosine")
@dataclass
class Cosine:
    projection: Array | None = None

    def embed(self, vectors: Array) -> Array:
        vectors = unit_length(vectors)
        return vectors if self.projection is None else unit_length(vectors @ self.projection)

    def model_side(self, means: Array) -> Array:
        return unit_length(means)

    def test_side(self, embedded: Array) -> Array:
        return embedded


def train_lda(vectors: Array, classes: Array, dimension: int, shrinkage: float) -> Cosine:
    scatter = Scatter.of(unit_length(vectors), classes)
    directions = discriminants(*scatter.shrunk(scatter.between, scatter.within, shrinkage))[1]
    return Cosine(directions[:, :dimension].astype(np.float32))
