"""Uncertainty by resampling speakers, since the trials of one speaker are far from independent, and seeds."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from spkphon.arrays import Array, seeded, spread_out
from spkphon.evaluation.metrics import Roc

_MOST_THRESHOLDS = 400
_AT_ONCE = 100


class Resampler:
    """The same draws of speakers for any system's scores of the same trials, so that results pair up."""

    def __init__(self, model_speakers: Array, test_speakers: Array, target: Array, replicates: int) -> None:
        speakers, numbers = np.unique(np.concatenate([model_speakers, test_speakers]), return_inverse=True)
        count, (model, test) = len(speakers), numbers.reshape(2, -1)
        pairs, self._pair = np.unique(model * count + test, return_inverse=True)
        self._first, self._second = np.divmod(pairs, count)
        self._draws = seeded("bootstrap").multinomial(count, np.full(count, 1 / count), replicates).T
        self._target = target

    def replicates(self, scores: Array) -> dict[str, Array]:
        """Each metric for each draw that holds both kinds of trial."""
        levels = np.unique(scores[self._target])
        thresholds = levels[spread_out(len(levels), _MOST_THRESHOLDS)]
        bins, shape = np.searchsorted(thresholds, scores, "right"), (len(thresholds) + 1, len(self._first))
        histograms = [
            csr_array((np.ones(kind.sum()), (bins[kind], self._pair[kind])), shape)
            for kind in (self._target, ~self._target)
        ]
        parts = []
        for start in range(0, self._draws.shape[1], _AT_ONCE):
            draws = self._draws[:, start : start + _AT_ONCE].astype(np.float64)
            # A trial counts once for each time its speaker, or its pair of speakers, was drawn.
            weights = draws[self._first] * np.where((self._first == self._second)[:, None], 1, draws[self._second])
            below = np.pad(np.cumsum([(h @ weights).T for h in histograms], axis=2), ((0, 0), (0, 0), (1, 0)))
            below = below[:, (below[:, :, -1] > 0).all(axis=0)]
            shares = below / below[:, :, -1:]
            parts.append(Roc(shares[0], 1 - shares[1]).summary())
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def over_seeds(values: Array, replicates: Array) -> Array:
    """Replicates (draws) of the mean of a figure's `values` (seeds), from each seed's `replicates` (seeds, draws).

    A wild bootstrap adds normal noise with the mean's variance, s^2 / n. Every system gets the same weights, so what a
    seed does to two systems alike cancels in their difference.
    """
    seeds, draws = replicates.shape
    if seeds == 1:
        return np.asarray(replicates[0])
    weights = seeded("seeds").standard_normal((seeds, draws)) / np.sqrt(seeds * (seeds - 1))
    return np.asarray(replicates.mean(axis=0) + (values - values.mean()) @ weights)


def interval(replicates: Array) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.percentile(replicates, [2.5, 97.5])
    return float(low), float(high)


@dataclass
class Difference:
    low: float
    high: float
    p_value: float


def paired_test(first: Array, second: Array) -> Difference:
    """The interval of first - second, and the two-sided bootstrap p-value for no difference."""
    differences = first - second
    rarer_side = min(np.sum(differences <= 0), np.sum(differences >= 0))
    return Difference(*interval(differences), min(1.0, 2 * float(rarer_side + 1) / (len(differences) + 1)))
