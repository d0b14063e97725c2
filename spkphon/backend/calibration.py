"""Logistic calibration and fusion: from one or more scores to a log-likelihood ratio."""

from dataclasses import dataclass

import numpy as np

from spkphon.arrays import Array
from spkphon.tags import stored

FLOOR = -1000.0
"""The score of a trial that cannot be scored; every other score is higher."""


@stored("calibration")
@dataclass
class Calibration:
    weights: Array
    offset: float
    trained: bool

    def __call__(self, scores: Array) -> Array:
        """From (trials, systems); NaN in any system gives the floor."""
        combined = scores.astype(np.float64) @ self.weights + self.offset
        return np.where(np.isnan(combined), FLOOR, np.maximum(combined, FLOOR + 1))


def uncalibrated(systems: int) -> Calibration:
    return Calibration(np.full(systems, 1 / systems), 0.0, False)


def train_calibration(scores: Array, target: Array, freedom: float = 0.5) -> Calibration:
    """Fit to scores (trials, systems) at equal priors.

    A small dev set is often all but separable, so labels are softened as Platt does, and the weights of a
    fusion have a prior of deviation `freedom` about equal ones.
    """
    from sklearn.linear_model import LogisticRegression

    usable = ~np.isnan(scores).any(axis=1)
    scores, target = scores[usable].astype(np.float64), target[usable]
    systems, sizes = scores.shape[1], np.bincount(target, minlength=2)
    if not sizes.all():
        return uncalibrated(systems)
    scale = 1 / np.maximum(scores[~target if sizes[0] > 1 else slice(None)].std(axis=0), 1e-6)
    # Column 0 is the plain mean, which is barely penalised; the others are departures from it.
    departures = freedom * (np.eye(systems) - 1 / systems)
    basis = scale[:, None] * np.column_stack([np.full(systems, 30 / systems), departures])
    inputs, own_size = scores @ basis, sizes[target.astype(int)]
    sure, weight = (own_size + 1) / (own_size + 2), sizes[1] / own_size
    fit = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(
        np.tile(inputs, (2, 1)), np.concatenate([target, ~target]), np.concatenate([sure * weight, (1 - sure) * weight])
    )
    if fit.coef_[0, 0] <= 0:  # no better than chance: never turn the scores upside down
        return uncalibrated(systems)
    return Calibration(basis @ fit.coef_[0], float(fit.intercept_[0]), True)
