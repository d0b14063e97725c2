"""PLDA (Yao et al., Eqs. 5 and 6).

Eq. 6 writes a vector as mu + U y + e. A class's centre thus varies with covariance B = U U', and its members vary
about it with covariance W. One projection makes W the identity and B diagonal, diag(b), so that each dimension
can be treated alone.

The score. In one dimension, let m be the model's value and t the test's. Each has variance b + 1. If they are of
one class they also have covariance b, and the determinant of the pair's covariance is (b + 1)^2 - b^2 = 2b + 1.
The logarithm of Eq. 5 is the difference between the two Gaussian log densities:

    b / (2b + 1) m t  -  b^2 / (2 (b + 1)(2b + 1)) (m^2 + t^2)  +  log(b + 1) - log(2b + 1) / 2

Training. Given the mean x of a class's n members, its centre has variance v = b / (1 + n b) and mean c = n v x.
That is the E-step. The M-step sets

    B = the mean over classes of c c' + v
    W = (the scatter about the class means + the sum over classes of n ((x - c)(x - c)' + v)) / the number of vectors
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field

from spkphon.arrays import Array, unit_length
from spkphon.backend.scatter import Scatter, ScatterKind
from spkphon.discriminants import discriminants
from spkphon.tags import stored
from spkphon.work import Work

_ITERATIONS = 10


@stored("plda")
@dataclass
class Plda:
    """The two sides are laid out so that their dot product is the score above."""

    mean: Array
    projection: Array
    """(dim, dim or fewer)."""
    between: Array
    """b, for each column of the projection; 0 beyond the rank of U."""

    def embed(self, vectors: Array) -> Array:
        return unit_length(vectors)

    def _terms(self, vectors: Array) -> tuple[Array, Array]:
        """The projected vectors, and the part of the score that depends on each alone."""
        b = self.between
        projected = (vectors - self.mean) @ self.projection
        return projected, -0.5 * projected**2 @ (b**2 / ((b + 1) * (2 * b + 1)))

    def model_side(self, means: Array) -> Array:
        """From (models, dim) to (models, columns + 2)."""
        b = self.between
        projected, own = self._terms(unit_length(means))
        constant = np.sum(np.log1p(b) - 0.5 * np.log1p(2 * b))
        return np.column_stack([projected * b / (2 * b + 1), own + constant, np.ones_like(own)])

    def test_side(self, embedded: Array) -> Array:
        """From (tests, dim) to (tests, columns + 2)."""
        projected, own = self._terms(embedded)
        return np.column_stack([projected, np.ones_like(own), own])


def fit_covariances(scatter: Scatter, iterations: int) -> tuple[Array, Array, list[float]]:
    """B and W, each (dim, dim), and the log-likelihood of a vector before each iteration, up to a constant."""
    n, total = scatter.counts[:, None], scatter.counts.sum()
    between, within = scatter.shrunk(scatter.between, scatter.within, 0)
    objectives = []
    for _ in range(iterations):
        b, projection = discriminants(between, within)
        means = scatter.means @ projection
        residual = total * projection.T @ scatter.within @ projection

        variances = b / (1 + n * b)
        centres = n * variances * means
        misfit = np.trace(residual) + np.sum(np.log1p(n * b) + n * means**2 / (1 + n * b))
        objectives.append(float(np.linalg.slogdet(projection)[1] - 0.5 * misfit / total))

        gaps = np.sqrt(n) * (means - centres)
        of_centres = centres.T @ centres + np.diag(variances.sum(axis=0))
        about_centres = residual + gaps.T @ gaps + np.diag((n * variances).sum(axis=0))
        back = np.linalg.inv(projection)
        between = back.T @ of_centres @ back / len(n)
        within = back.T @ about_centres @ back / total
    return between, within, objectives


class PldaKind(ScatterKind):
    """PLDA on speaker-digit classes."""

    kind: str = "plda"
    plda_rank: int = Field(400, ge=1)
    """Columns of U in Eq. 6."""

    def sized(self, dimension: int, classes: int, work: Work) -> Self:
        rank = work.size("plda_rank", self.plda_rank, self.between_rank(dimension, classes))
        return self.model_copy(update={"plda_rank": rank})

    def fit(self, vectors: Array, classes: Array) -> Plda:
        """From vectors (count, dim) and their classes (count)."""
        scatter = Scatter.of(unit_length(vectors), classes)
        between, within, _ = fit_covariances(scatter, _ITERATIONS)
        b, projection = discriminants(*scatter.shrunk(between, within, self.shrinkage))
        b[self.plda_rank :] = 0  # the projection stays square, as Kaldi needs it
        return Plda(scatter.mean.astype(np.float32), projection.astype(np.float32), b.astype(np.float32))
