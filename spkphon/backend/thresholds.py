"""The threshold that the verifier uses unless it is given another."""

import numpy as np

from spkphon.arrays import Array
from spkphon.backend.calibration import FLOOR

DEFAULT_FALSE_ACCEPT = 0.01
BOUNDING_LLR = float(-np.log(DEFAULT_FALSE_ACCEPT))
"""No more than the default share of impostors can reach this, if the scores are true log-likelihood ratios."""
LEAST_FALSE_ACCEPTS = 10
"""A rate is taken from the trials themselves only if they show this many false accepts at it."""
_TRIALS_PER_PAIR = 4  # trials of the same two speakers say much the same


def supports(rate: float, nontargets: int) -> bool:
    return rate * nontargets >= LEAST_FALSE_ACCEPTS


def counted_threshold(rate: float, impostors: Array) -> float:
    """The lowest threshold that accepts at most this share of the scores (trials)."""
    return float(np.nextafter(np.sort(impostors)[len(impostors) - 1 - int(rate * len(impostors))], np.inf))


def fitted_threshold(rate: float, impostors: Array) -> float:
    """Student's prediction limit for this share of further scores: the fewer the trials, the higher it lies."""
    from scipy.special import stdtrit

    pairs = max(2, len(impostors) / _TRIALS_PER_PAIR)
    return float(impostors.mean() + stdtrit(pairs - 1, 1 - rate) * impostors.std() * np.sqrt(1 + 1 / pairs))


def default_threshold(llrs: Array, target: Array) -> float:
    """From calibrated trials (trials) of speakers whom the models never heard.

    It is never below 0, which lies midway between the two kinds of trial if they are separable.
    """
    impostors = llrs[~target & (llrs > FLOOR)].astype(np.float64)
    if len(impostors) < 2 * _TRIALS_PER_PAIR:
        return BOUNDING_LLR
    if supports(DEFAULT_FALSE_ACCEPT, len(impostors)):
        return max(0.0, counted_threshold(DEFAULT_FALSE_ACCEPT, impostors))
    # The highest one or two scores are chance, so counting serves only to guard against a heavy tail.
    fitted = min(fitted_threshold(DEFAULT_FALSE_ACCEPT, impostors), BOUNDING_LLR)
    return max(0.0, fitted, counted_threshold(2 * DEFAULT_FALSE_ACCEPT, impostors))
