"""Class statistics of training vectors, and covariance shrinkage."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from spkphon.arrays import Array, sum_by
from spkphon.backend.vectors import VectorKind
from spkphon.discriminants import class_covariances

_BLOCK = 4096


@dataclass
class Scatter:
    counts: Array
    means: Array
    """Class means, less the overall mean."""
    mean: Array
    between: Array
    within: Array

    @staticmethod
    def of(vectors: Array, classes: Array) -> "Scatter":
        """From vectors (count, dim) and their classes (count)."""
        numbers = np.unique(classes, return_inverse=True)[1]
        counts = np.bincount(numbers).astype(np.float64)
        sums, total = np.zeros((len(counts), vectors.shape[1])), np.zeros((vectors.shape[1],) * 2)
        for start in range(0, len(vectors), _BLOCK):
            block = vectors[start : start + _BLOCK].astype(np.float64)
            sums += sum_by(numbers[start : start + _BLOCK], block, len(counts))
            total += block.T @ block
        mean, between, within = class_covariances(counts, sums, total)
        return Scatter(counts, sums / counts[:, None] - mean, mean, between, within)

    def shrunk(self, between: Array, within: Array, strength: float) -> tuple[Array, Array]:
        """Pull both covariances towards spheres, as if `strength` x dim more examples had shown one.

        The pull thus fades as real examples grow. With no repeated class there is no within-class
        evidence at all, and that covariance is a sphere whatever the strength.
        """
        size, repeats = len(within), self.counts.sum() - len(self.counts)
        sphere = np.eye(size) / size
        if not repeats:
            within = np.trace(between) * sphere

        def pulled(covariance: Array, examples: float) -> Array:
            share = strength * size / max(strength * size + examples, 1)
            return np.asarray((1 - share) * covariance + share * np.trace(covariance) * sphere)

        return pulled(between, len(self.counts) - 1), pulled(within, repeats)


class ScatterKind(VectorKind):
    """A back end that is built from between- and within-class covariances."""

    shrinkage: float = Field(0, ge=0)
    """Pulls LDA and PLDA covariances towards spheres, with the weight of this many examples a dimension."""

    def between_rank(self, dimension: int, classes: int) -> int:
        """Shrinkage gives the between-class covariance full rank, however few the classes."""
        return dimension if self.shrinkage else min(dimension, classes - 1)
