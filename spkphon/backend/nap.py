"""Soft nuisance projection, then cosine: within-class covariance normalisation for long vectors.

Supervectors have more dimensions than there are examples, so only the strongest directions of within-class
variation can be estimated. Those are shrunk, each by its own variance, and the rest are left alone.
"""

from dataclasses import dataclass, field

import numpy as np

from spkphon.arrays import Array, seeded, sum_by, unit_length
from spkphon.backend.cosine import Cosine
from spkphon.tags import stored

_POWER_STEPS = 2


@stored("soft_nap")
@dataclass
class SoftNap(Cosine):
    directions: Array = field(kw_only=True)
    removed: Array = field(kw_only=True)
    """The share of each direction that is taken out."""

    def embed(self, vectors: Array) -> Array:
        return unit_length(vectors - (vectors @ self.directions * self.removed) @ self.directions.T)


def train_nap(vectors: Array, classes: Array, rank: int) -> SoftNap:
    residuals, numbers = unit_length(vectors), np.unique(classes, return_inverse=True)[1]
    counts = np.bincount(numbers).astype(np.float32)
    residuals -= (sum_by(numbers, residuals, len(counts)) / counts[:, None])[numbers]
    basis = seeded("nap").standard_normal((vectors.shape[1], rank), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(residuals.T @ (residuals @ basis))[0]
    projected = residuals @ basis
    variances, rotation = np.linalg.eigh(projected.T @ projected)
    typical = np.vdot(residuals, residuals) / vectors.shape[1] + 1e-12
    return SoftNap(directions=basis @ rotation, removed=1 - np.sqrt(typical / (np.maximum(variances, 0) + typical)))
