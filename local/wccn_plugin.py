"""A plug-in to copy: a back end in one file. conf/variants/plugin.yaml uses it, and docs/extending.md explains it."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from spkphon.arrays import Array, unit_length
from spkphon.backend.scatter import Scatter
from spkphon.backend.vectors import VectorKind
from spkphon.tags import stored


@stored("example_wccn")
@dataclass
class Wccn:
    """What training gives, and what a model stores: plain arrays under a tag of its own."""

    whitening: Array

    def embed(self, vectors: Array) -> Array:
        return unit_length(vectors @ self.whitening)

    def model_side(self, means: Array) -> Array:
        return unit_length(means)

    def test_side(self, embedded: Array) -> Array:
        return embedded


class WccnKind(VectorKind):
    """Within-class covariance normalisation, then the cosine."""

    kind: str = "wccn"
    smoothing: float = Field(0.5, gt=0, le=1)
    """How far the within-class covariance is pulled towards a sphere."""

    def fit(self, vectors: Array, classes: Array) -> Wccn:
        variances, axes = np.linalg.eigh(Scatter.of(vectors, classes).within)
        smoothed = (1 - self.smoothing) * variances + self.smoothing * variances.mean()
        return Wccn((axes / np.sqrt(smoothed)).astype(np.float32))
