"""Soft nuisance projection, then cosine: within-class covariance normalisation for long vectors.

Supervectors have more dimensions than there are examples, so only the strongest directions of within-class
variation can be estimated. Those are shrunk, each by its own variance, and the rest are left alone.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from pydantic import Field

from spkphon.arrays import Array, seeded, sum_by, unit_length
from spkphon.backend.back_end_kind import BackEndData
from spkphon.backend.cosine import Cosine
from spkphon.backend.vectors import VectorKind, VectorScorer
from spkphon.tags import stored
from spkphon.work import Work

_POWER_STEPS = 2


@stored("soft_nap")
@dataclass
class SoftNap(Cosine):
    directions: Array = field(kw_only=True)
    removed: Array = field(kw_only=True)
    """The share of each direction that is taken out."""

    def embed(self, vectors: Array) -> Array:
        return unit_length(vectors - (vectors @ self.directions * self.removed) @ self.directions.T)


def soft_nap(vectors: Array, classes: Array, rank: int, seed: int) -> SoftNap:
    """From vectors (count, dim) and their classes (count), directions (dim, rank)."""
    numbers = np.unique(classes, return_inverse=True)[1]
    counts = np.bincount(numbers).astype(np.float32)
    residuals = unit_length(vectors)
    residuals -= (sum_by(numbers, residuals, len(counts)) / counts[:, None])[numbers]

    # The strongest directions of the residuals, by power iteration from a random start.
    basis = seeded("nap", seed=seed).standard_normal((vectors.shape[1], rank), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(residuals.T @ (residuals @ basis))[0]
    projected = residuals @ basis
    variances, rotation = np.linalg.eigh(projected.T @ projected)

    typical = np.vdot(residuals, residuals) / vectors.shape[1] + 1e-12
    kept = np.sqrt(typical / (np.maximum(variances, 0) + typical))
    return SoftNap(directions=basis @ rotation, removed=1 - kept)


class NapKind(VectorKind):
    """Soft NAP, then the cosine."""

    kind: str = "nap"
    nap: int = Field(50, ge=0)
    """Nuisance directions."""
    _seed: int = 0

    def train(self, data: BackEndData, work: Work) -> VectorScorer:
        with_seed = self.model_copy()
        with_seed._seed = data.seed
        return VectorKind.train(with_seed, data, work)

    def sized(self, dimension: int, classes: int, work: Work) -> Self:
        return self.model_copy(update={"nap": work.size("nap_dim", self.nap, dimension)})

    def fit(self, vectors: Array, classes: Array) -> SoftNap:
        return soft_nap(vectors, classes, self.nap, self._seed)
