"""PLDA (Yao et al., Eqs. 5 and 6), as between- and within-class covariances made diagonal together."""

from dataclasses import dataclass

import numpy as np

from spkphon.arrays import Array, unit_length
from spkphon.backend.scatter import Scatter
from spkphon.discriminants import discriminants
from spkphon.tags import stored


@stored("plda")
@dataclass
class Plda:
    mean: Array
    projection: Array
    """To the space in which the residual covariance is I and U U' is diag(between)."""
    between: Array

    def embed(self, vectors: Array) -> Array:
        return unit_length(vectors)

    def _terms(self, vectors: Array) -> tuple[Array, Array]:
        projected = (vectors - self.mean) @ self.projection
        own = -0.5 * projected**2 @ (self.between**2 / ((self.between + 1) * (2 * self.between + 1)))
        return projected, own

    # The two sides are laid out so that their dot product is the log-likelihood ratio of Eq. 5.
    def model_side(self, means: Array) -> Array:
        projected, own = self._terms(unit_length(means))
        constant = np.sum(np.log1p(self.between) - 0.5 * np.log1p(2 * self.between))
        return np.column_stack([projected * self.between / (2 * self.between + 1), own + constant, np.ones_like(own)])

    def test_side(self, embedded: Array) -> Array:
        projected, own = self._terms(embedded)
        return np.column_stack([projected, np.ones_like(own), own])


def fit_covariances(scatter: Scatter, iterations: int) -> tuple[Array, Array, list[float]]:
    """EM for the between- and within-class covariances, and the log-likelihood before each iteration."""
    counts, total = scatter.counts[:, None], scatter.counts.sum()
    between, within = scatter.shrunk(scatter.between, scatter.within, 0)
    objectives = []
    for _ in range(iterations):
        spread, projection = discriminants(between, within)
        means, back = scatter.means @ projection, np.linalg.inv(projection)
        residual = total * projection.T @ scatter.within @ projection
        variances = spread / (1 + counts * spread)
        centres = counts * variances * means
        misfit = np.trace(residual) + np.sum(np.log1p(counts * spread) + counts * means**2 / (1 + counts * spread))
        objectives.append(float(np.linalg.slogdet(projection)[1] - 0.5 * misfit / total))
        gaps = np.sqrt(counts) * (means - centres)
        between = back.T @ (centres.T @ centres + np.diag(variances.sum(axis=0))) @ back / len(counts)
        within = back.T @ (residual + gaps.T @ gaps + np.diag((counts * variances).sum(axis=0))) @ back / total
    return between, within, objectives


def train_plda(vectors: Array, classes: Array, rank: int, shrinkage: float, iterations: int = 10) -> Plda:
    scatter = Scatter.of(unit_length(vectors), classes)
    between, within, _ = fit_covariances(scatter, iterations)
    spread, projection = discriminants(*scatter.shrunk(between, within, shrinkage))
    return Plda(*(part.astype(np.float32) for part in (scatter.mean, projection[:, :rank], spread[:rank])))
