"""Cosine scoring (Yao et al., Eq. 2)."""

from dataclasses import dataclass

from spkphon.arrays import Array, unit_length
from spkphon.backend.back_end_kind import BackEndData
from spkphon.backend.vectors import VectorKind, VectorScorer
from spkphon.tags import stored
from spkphon.work import Work


@stored("cosine")
@dataclass
class Cosine:
    projection: Array | None = None
    """(dim, fewer), applied first if it is given."""

    def embed(self, vectors: Array) -> Array:
        vectors = unit_length(vectors)
        return vectors if self.projection is None else unit_length(vectors @ self.projection)

    def model_side(self, means: Array) -> Array:
        return unit_length(means)

    def test_side(self, embedded: Array) -> Array:
        return embedded


class CosineKind(VectorKind):
    """The cosine of the centred vectors."""

    kind: str = "cosine"

    def train(self, data: BackEndData, work: Work) -> VectorScorer:
        return VectorScorer(self.centres(data, work), [Cosine()], self.backoff)
