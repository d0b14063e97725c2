"""LDA, then cosine scoring (Yao et al., Eqs. 3 and 4)."""

from typing import Self

import numpy as np
from pydantic import Field

from spkphon.arrays import Array, unit_length
from spkphon.backend.cosine import Cosine
from spkphon.backend.scatter import Scatter, ScatterKind
from spkphon.discriminants import discriminants
from spkphon.work import Work


class LdaKind(ScatterKind):
    """LDA on speaker-digit classes, then the cosine."""

    kind: str = "lda"
    lda_dim: int = Field(200, ge=1)
    """Dimensions after LDA."""

    def sized(self, dimension: int, classes: int, work: Work) -> Self:
        size = work.size("lda_dim", self.lda_dim, self.between_rank(dimension, classes))
        return self.model_copy(update={"lda_dim": size})

    def fit(self, vectors: Array, classes: Array) -> Cosine:
        """From vectors (count, dim) and their classes (count), a projection (dim, lda_dim)."""
        scatter = Scatter.of(unit_length(vectors), classes)
        between, within = scatter.shrunk(scatter.between, scatter.within, self.shrinkage)
        _, directions = discriminants(between, within)
        return Cosine(directions[:, : self.lda_dim].astype(np.float32))
