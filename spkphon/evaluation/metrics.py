"""Detection metrics as BOSARIS defines them. A trial is accepted if its score is at least the threshold."""

from dataclasses import dataclass

import numpy as np

from spkphon.arrays import Array
from spkphon.backend.thresholds import LEAST_FALSE_ACCEPTS, counted_threshold
from spkphon.backend.thresholds import supports as supports
from spkphon.errors import SpkphonError, plural

# Effective priors P C_miss / (P C_miss + (1 - P) C_fa) of NIST SRE08 (0.01, 10, 1) and SRE10 (0.001, 1, 1).
PRIORS = {"dcf08": 0.1 / (0.1 + 0.99), "dcf10": 0.001}


@dataclass
class Roc:
    """Miss and false-accept rates along the last axis; any leading axes are separate curves."""

    miss: Array
    false_accept: Array

    def costs(self, prior: float) -> Array:
        """The normalised DCF at each threshold, in the shape of the rates."""
        return np.asarray((prior * self.miss + (1 - prior) * self.false_accept) / min(prior, 1 - prior))

    def eer(self) -> Array:
        """The EER of the convex hull, found by pushing a chord across the diagonal down onto the hull."""
        gap = self.miss - self.false_accept
        left, right = np.zeros((*gap.shape[:-1], 1), int), np.full((*gap.shape[:-1], 1), gap.shape[-1] - 1)
        while True:
            (miss_l, miss_r), (gap_l, gap_r) = (
                [np.take_along_axis(values, end, -1) for end in (left, right)] for values in (self.miss, gap)
            )
            slope = (miss_r - miss_l) / np.maximum(gap_r - gap_l, 1e-300)
            heights = self.miss - slope * gap
            lowest, crossing = heights.argmin(axis=-1, keepdims=True), miss_l - slope * gap_l
            below = np.take_along_axis(heights, lowest, -1) < crossing - 1e-12
            if not below.any():
                return np.asarray(np.maximum(crossing[..., 0], 0))
            past = np.take_along_axis(gap, lowest, -1) > 0
            left, right = np.where(below & ~past, lowest, left), np.where(below & past, lowest, right)

    def summary(self) -> dict[str, Array]:
        """eer (percent), min_dcf08 and min_dcf10 of each curve."""
        return {"eer": 100 * self.eer()} | {f"min_{n}": self.costs(p).min(axis=-1) for n, p in PRIORS.items()}


def rates_at(thresholds: Array, scores: Array, target: Array) -> Roc:
    """Rates (thresholds), from scores and labels (trials)."""
    targets, others = np.sort(scores[target]), np.sort(scores[~target])
    if not len(targets) or not len(others):
        found = f"{plural(len(targets), 'target')} and {plural(len(others), 'nontarget')}"
        raise SpkphonError(f"the trials hold {found}. An error rate needs both kinds.")
    return Roc(
        np.searchsorted(targets, thresholds) / len(targets), 1 - np.searchsorted(others, thresholds) / len(others)
    )


def roc(scores: Array, target: Array) -> Roc:
    """From accepting all to rejecting all, by way of each target score: no other threshold can be best."""
    return rates_at(np.concatenate([[-np.inf], np.unique(scores[target]), [np.inf]]), scores, target)


def detection(scores: Array, target: Array) -> dict[str, float]:
    """eer (percent), min_dcf08 and min_dcf10."""
    return {name: float(value) for name, value in roc(scores, target).summary().items()}


def actual_costs(llrs: Array, target: Array) -> dict[str, float]:
    """Normalised DCF at the Bayes thresholds."""
    costs = {}
    for name, prior in PRIORS.items():
        accepted = llrs >= np.log((1 - prior) / prior)
        costs[f"act_{name}"] = float(Roc(1 - accepted[target].mean(), accepted[~target].mean()).costs(prior))
    return costs


def cllr(llrs: Array, target: Array) -> float:
    """In bits, from log-likelihood ratios and labels (trials)."""
    return float((np.logaddexp(0, -llrs[target]).mean() + np.logaddexp(0, llrs[~target]).mean()) / np.log(4))


def min_cllr(scores: Array, target: Array) -> float:
    """Cllr after the best monotonic calibration."""
    from scipy.optimize import isotonic_regression

    place = np.unique(scores, return_inverse=True)[1]
    counts = np.bincount(place)
    posterior = isotonic_regression(np.bincount(place, target) / counts, weights=counts).x
    with np.errstate(divide="ignore"):
        llrs = np.log(posterior) - np.log1p(-posterior) - np.log(target.sum() / (~target).sum())
    return cllr(llrs[place], target)


def threshold_at(rate: float, nontarget_scores: Array) -> float:
    """The lowest threshold that accepts at most this share of the scores."""
    count = len(nontarget_scores)
    if not 0 < rate < 1:
        raise SpkphonError(f"{rate:g} is not a false-accept rate. Give a share between 0 and 1, such as 0.01.")
    if not supports(rate, count):
        raise SpkphonError(
            f"a false-accept rate of {rate:g} needs {np.ceil(LEAST_FALSE_ACCEPTS / rate):,.0f} nontarget dev trials,"
            f" and there are {count:,}. Ask for a higher rate, or train with a larger dev set."
        )
    return counted_threshold(rate, nontarget_scores)
