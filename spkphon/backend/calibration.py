"""Logistic calibration and fusion: from one or more scores to a log-likelihood ratio."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spkphon.arrays import Array, groups
from spkphon.tags import stored

FLOOR = -1000.0
"""The score of a trial that cannot be scored; every other score is higher."""
_FUSION_ODDS = 0.25  # at even odds, soft labels flatten the slope of so sharp a score, and thresholds come out strict
_SHRINKAGE = 0.5
_SPEAKER_GROUPS = 5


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


def _discriminant(scores: Array, target: Array) -> Array:
    """Fisher's weights for scores (trials, systems), none negative, adding up to 1.

    They rest on every trial and not on the few near the threshold, so even an easy dev set tells strong from weak.
    """
    from scipy.optimize import nnls

    systems = scores.shape[1]
    within = sum(np.atleast_2d(np.cov(scores[rows].T, bias=True)) for rows in (target, ~target))
    root = np.linalg.cholesky(within + np.diag(_SHRINKAGE * np.diag(within) + 1e-6))
    weights = nnls(root.T, np.linalg.solve(root, scores[target].mean(axis=0) - scores[~target].mean(axis=0)))[0]
    return np.asarray(weights / weights.sum()) if weights.any() else np.full(systems, 1 / systems)


def logistic_regression(inputs: Array, chance: Array, weight: Array) -> tuple[Array, float]:
    """Coefficients (columns), each with a standard normal prior, and the intercept.

    Each row of inputs (rows, columns) has a weight, and a soft label: the chance that it is a target. scikit-learn,
    which takes only hard labels, is the oracle in the tests.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    centre = np.average(inputs, axis=0, weights=weight)
    scale = 1 / np.maximum(inputs.std(axis=0), 1)  # both only make the problem better conditioned
    design, prior = np.vstack([((inputs - centre) * scale).T, np.ones(len(inputs))]), np.append(scale**2, 0)

    def loss(values: Array) -> tuple[float, Array]:
        odds = values @ design
        cross_entropy = np.log1p(np.exp(-np.abs(odds))) + np.maximum(odds, 0) - chance * odds
        gradient = design @ (weight * (expit(odds) - chance)) + prior * values
        return weight @ cross_entropy + prior @ values**2 / 2, gradient

    def curvature(values: Array) -> Array:
        fitted = expit(values @ design)
        return np.asarray(design * (weight * fitted * (1 - fitted)) @ design.T + np.diag(prior))

    options = {"initial_trust_radius": 10, "gtol": 1e-8 * weight.sum()}
    values = minimize(loss, np.zeros(len(design)), jac=True, hess=curvature, method="trust-exact", options=options).x
    return values[:-1] * scale, float(values[-1] - values[:-1] * scale @ centre)


def train_calibration(scores: Array, target: Array, freedom: float = 0.5) -> Calibration:
    """Fit to scores (trials, systems).

    A small dev set is often all but separable, so labels are softened as Platt does, and the weights of a
    fusion have a prior of deviation `freedom` about Fisher's.
    """
    usable = ~np.isnan(scores).any(axis=1)
    scores, target = scores[usable].astype(np.float64), target[usable]
    systems, sizes = scores.shape[1], np.bincount(target, minlength=2)
    if not sizes.all():
        return uncalibrated(systems)
    scale = 1 / np.maximum(scores[~target if sizes[0] > 1 else slice(None)].std(axis=0), 1e-6)
    # Column 0 is Fisher's sum, which is barely penalised; the others are departures from it.
    departures = freedom * (np.eye(systems) - 1 / systems)
    basis = scale[:, None] * np.column_stack([30 * _discriminant(scores * scale, target), departures])
    inputs, own_size = scores @ basis, sizes[target.astype(int)]
    sure, odds = (own_size + 1) / (own_size + 2), _FUSION_ODDS if systems > 1 else 1
    weight = sizes[1] / own_size * np.where(target, odds**0.5, odds**-0.5)
    coefficients, intercept = logistic_regression(inputs, np.where(target, sure, 1 - sure), weight)
    if coefficients[0] <= 0:  # no better than chance: never turn the scores upside down
        return uncalibrated(systems)
    return Calibration(basis @ coefficients, float(intercept - np.log(odds)), True)


@dataclass
class CrossFit:
    """Fuses trials among a calibration's own speakers, each by weights that saw neither of its two."""

    final: Calibration
    scores: Array
    """(trials, systems): with the next two, what `final` was trained on."""
    target: Array
    speakers: Array
    """(trials, 2): the numbers of the model's and the test's."""
    _fits: dict[tuple[int, int], Calibration] = field(default_factory=dict)

    @cached_property
    def _impostors(self) -> Array:
        return np.asarray(self.scores[~self.target & ~np.isnan(self.scores).any(axis=1)])

    def _without(self, left_out: tuple[int, int]) -> Calibration:
        """Only its scale is that of `final`: impostors get the same mean and deviation."""
        if left_out not in self._fits:
            seen = ~np.isin(self.speakers % _SPEAKER_GROUPS, left_out).any(axis=1)
            weights = train_calibration(self.scores[seen], self.target[seen]).weights
            own, wanted = self._impostors @ weights, self.final(self._impostors)
            stretch = wanted.std() / max(own.std(), 1e-6)
            self._fits[left_out] = Calibration(stretch * weights, float(wanted.mean() - stretch * own.mean()), True)
        return self._fits[left_out]

    def __call__(self, scores: Array, speakers: Array) -> Array:
        """(trials), from scores (trials, systems) and speakers (trials, 2)."""
        llrs = self.final(scores)
        if scores.shape[1] > 1 and self.final.trained:
            low, high = np.sort(speakers % _SPEAKER_GROUPS, axis=1).T
            # A trial within one group leaves out the next too, so that the size of a fit cannot betray a label.
            low, high = np.sort([low, np.where(low == high, (low + 1) % _SPEAKER_GROUPS, high)], axis=0)
            for pair, rows in groups(low * _SPEAKER_GROUPS + high):
                llrs[rows] = self._without(divmod(pair, _SPEAKER_GROUPS))(scores[rows])
        return llrs
