"""Class statistics of training vectors, and covariance shrinkage."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import field_validator

from spkphon.arrays import Array, sum_by
from spkphon.backend.back_end_kind import BackEndData
from spkphon.backend.vectors import VectorKind, VectorScorer
from spkphon.discriminants import class_covariances
from spkphon.work import Work

_BLOCK = 4096
_MOST_AUTOMATIC = 8
_LEAST_REPEATS = 2  # a dimension, for an unshrunk within-class covariance

Shrinkage = float | Literal["auto"]


def share_of_sphere(sample: Array, examples: float, shrinkage: Shrinkage) -> float:
    """From 0 to 1, for a sample covariance (dim, dim). A number is the sphere's weight, in examples a dimension.

    `auto` is the oracle-approximating shrinkage of Chen, Wiesel, Eldar and Hero (2010): the part of the sample's
    squared distance from a sphere that sampling noise explains. That noise falls as 1 / examples.
    """
    size = len(sample)
    if shrinkage != "auto":
        return shrinkage * size / max(shrinkage * size + examples, 1)
    squares, squared_trace = np.vdot(sample, sample), np.trace(sample) ** 2
    noise, distance = (squares + squared_trace) / (examples + 1), squares - squared_trace / size
    # Never a perfect sphere, in which LDA could not tell one direction from another.
    most = share_of_sphere(sample, examples, _MOST_AUTOMATIC)
    return float(noise / distance) if noise < most * distance else most


@dataclass
class Scatter:
    counts: Array
    means: Array
    """Class means, less the overall mean."""
    mean: Array
    between: Array
    within: Array

    @staticmethod
    def of(vectors: Array, classes: Array) -> Scatter:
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

    def shrunk(self, between: Array, within: Array, shrinkage: Shrinkage) -> tuple[Array, Array]:
        """Pull both covariances, (dim, dim), towards spheres.

        With no repeated class there is no within-class evidence at all, and that covariance is a sphere in any case.
        """
        size, repeats = len(within), self.counts.sum() - len(self.counts)
        sphere = np.eye(size) / size
        if not repeats:
            within = np.trace(between) * sphere

        def pulled(covariance: Array, sample: Array, examples: float) -> Array:
            share = share_of_sphere(sample, examples, shrinkage)
            return np.asarray((1 - share) * covariance + share * np.trace(covariance) * sphere)

        return pulled(between, self.between, len(self.counts) - 1), pulled(within, self.within, repeats)


class ScatterKind(VectorKind):
    """A back end that is built from between- and within-class covariances."""

    shrinkage: Shrinkage = 0
    """Pulls LDA and PLDA covariances towards spheres. `auto` goes as far as their sampling noise calls for; a
    number is the sphere's weight, in examples a dimension. 0 is the paper's."""

    @field_validator("shrinkage", mode="before")
    @classmethod
    def _number_or_auto(cls, value: Any) -> Shrinkage:
        if str(value).casefold() == "auto":
            return "auto"
        with suppress(ValueError, TypeError):
            if 0 <= float(value) < np.inf:
                return float(value)
        raise ValueError("Input should be auto, or a number from 0 up")

    def between_rank(self, dimension: int, classes: int) -> int:
        """Shrinkage gives the between-class covariance full rank, however few the classes."""
        return dimension if self.shrinkage else min(dimension, classes - 1)

    def train(self, data: BackEndData, work: Work) -> VectorScorer:
        classes, dimension = data.classes, data.takes.dimension
        repeats = min(len(rows) - len(np.unique(classes[rows])) for rows in data.spaces())
        if self.shrinkage or repeats >= _LEAST_REPEATS * dimension:
            return super().train(data, work)
        cause = f"{repeats} repeated takes are too few to invert a covariance of {dimension} dimensions"
        work.note(f"backend.shrinkage is auto in place of 0: {cause}.")
        return self.model_copy(update={"shrinkage": "auto"}).train(data, work)
