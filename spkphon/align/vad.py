"""Voice detection by a two-Gaussian mixture on each utterance's log energy."""

import numpy as np

from spkphon.arrays import Array
from spkphon.gmm.bank import Gmm, expanded
from spkphon.gmm.em import train_gmm
from spkphon.takes import Cuts


def is_speech(log_energy: Array) -> Array:
    """Whether each frame is louder than the level at which the louder Gaussian takes over."""
    levels = ((log_energy - log_energy.mean()) / max(log_energy.std(), 1e-6))[:, None]
    start = Gmm(np.full((1, 2), 0.5), np.array([[[-1.0], [1.0]]]), np.full((1, 2, 1), 0.3))
    states = np.zeros(len(levels), np.int64)
    gmm, _ = train_gmm(start, lambda gmm, _: gmm.accumulate(levels, states), size=2, iterations=3)
    grid = np.linspace(gmm.means.min(), gmm.means.max(), 50)
    louder = gmm.posteriors(expanded(grid[:, None]), 0)[0][gmm.means.argmax()]
    return np.asarray(levels[:, 0] >= min(grid[np.argmax(louder >= 0.5)], levels.max()))


def speech_cuts(frames: Array, shift: float) -> Cuts:
    """Runs of speech, all of word 0."""
    edges = np.flatnonzero(np.diff(is_speech(frames[:, 0]), prepend=False, append=False)) * shift
    zeros = np.zeros(len(edges) // 2, np.int32)
    return Cuts(zeros, zeros, edges[::2], edges[1::2], zeros + 1.0)
