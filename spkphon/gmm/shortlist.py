"""Gaussian selection for a large bank: a state's mixture is evaluated only where one Gaussian says it may fit."""

import numpy as np

from spkphon.arrays import Array
from spkphon.gmm.bank import Gmm, expanded
from spkphon.jit import kernel

_BEAM = 5.0


@kernel
def _refine(scores: Array, terms: Array, coefficients: Array, limits: Array, first: int, end: int) -> None:
    """Replace the scores of states first to end - 1 that reach their frame's limit by their mixture's."""
    size, width = coefficients.shape[1], coefficients.shape[2]
    parts = np.empty(size, np.float32)
    for state in range(first, end):
        own = coefficients[state]
        for t in range(len(scores)):
            if scores[t, state] < limits[t]:
                continue
            frame, best = terms[t], np.float32(-1e30)
            for k in range(0, size, 4):  # four Gaussians for each load of the frame
                a = b = c = d = np.float32(0)
                for i in range(width):
                    a += own[k, i] * frame[i]
                    b += own[k + 1, i] * frame[i]
                    c += own[k + 2, i] * frame[i]
                    d += own[k + 3, i] * frame[i]
                parts[k], parts[k + 1], parts[k + 2], parts[k + 3] = a, b, c, d
                best = max(best, a, b, c, d)
            total = np.float32(0)
            for k in range(size):
                # (1 + x/64)^64 is within 1% of the largest term of exp(x), and vectorises.
                term = max(np.float32(0), np.float32(1) + (parts[k] - best) * np.float32(1 / 64))
                for _ in range(6):
                    term *= term
                total += term
            scores[t, state] = best + np.log(total)


def _as_one_gaussian(gmm: Gmm) -> Gmm:
    """For each state, the Gaussian that has its mixture's mean and variance."""
    means = np.einsum("sk,skd->sd", gmm.weights, gmm.means)[:, None]
    variances = np.einsum("sk,skd->sd", gmm.weights, gmm.variances + (gmm.means - means) ** 2)[:, None]
    return Gmm(np.ones((len(means), 1)), means, variances)


class Shortlist:
    """A bank's log-likelihoods: coarse for all states, and fine for those near the best."""

    def __init__(self, gmm: Gmm, always: int) -> None:
        """The first `always` states are evaluated in every frame: one Gaussian says little about silence."""
        self._always = always
        self._coarse = np.ascontiguousarray(_as_one_gaussian(gmm).coefficients[:, 0].T)
        size, width = gmm.coefficients.shape[1:]
        self._mixed = size > 1
        # Padded to whole groups of four Gaussians and to whole vector registers. The added Gaussians never fit.
        self._fine = np.pad(gmm.coefficients, ((0, 0), (0, -size % 4), (0, -width % 32)))
        self._fine[:, size:, 0] = -1e30

    def __call__(self, frames: Array) -> Array:
        """From (frames, dim) to (frames, states). States far below a frame's best keep their one Gaussian's score."""
        terms = np.zeros((len(frames), self._fine.shape[2]), np.float32)
        terms[:, : len(self._coarse)] = expanded(frames)
        scores: Array = terms[:, : len(self._coarse)] @ self._coarse
        if self._mixed:
            no_limits = np.full(len(scores), -np.inf, np.float32)
            _refine(scores, terms, self._fine, no_limits, 0, self._always)
            limits = scores.max(axis=1) - _BEAM
            _refine(scores, terms, self._fine, limits, self._always, len(self._fine))
        return scores
