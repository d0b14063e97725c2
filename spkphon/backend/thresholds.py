"""The threshold that the verifier uses unless it is given another."""

import numpy as np

from spkphon.arrays import Array
from spkphon.backend.calibration import FLOOR

DEFAULT_FALSE_ACCEPT = 0.01


def default_threshold(llrs: Array, target: Array) -> float:
    """From calibrated trials (trials) of speakers whom the models never heard; never below 0."""
    impostors = llrs[~target & (llrs > FLOOR)]
    if not len(impostors):
        return float(-np.log(DEFAULT_FALSE_ACCEPT))
    return max(0.0, float(np.quantile(impostors, 1 - DEFAULT_FALSE_ACCEPT)))
