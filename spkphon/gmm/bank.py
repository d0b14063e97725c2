"""A bank of diagonal GMMs, one for each state. A UBM is a bank of one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkphon.arrays import Array, groups
from spkphon.jit import kernel
from spkphon.tags import stored

_CACHED_VALUES = 1 << 17
_LEAST_EXPONENT = np.float32(-50)  # keeps denormal numbers, which are slow, out of later products
_UNUSED = -1e30


@kernel
def expanded(frames: Array) -> Array:
    """From (frames, dim) to (frames, 1 + 2 dim): [1, x, x^2], in which log-likelihoods and statistics are linear."""
    count, size = frames.shape
    terms = np.empty((count, 2 * size + 1), np.float32)
    for t in range(count):
        frame, linear, squared = frames[t], terms[t, 1:], terms[t, size + 1 :]
        terms[t, 0] = 1
        for d in range(size):
            linear[d] = frame[d]
            squared[d] = frame[d] * frame[d]
    return terms


@kernel
def _exp(x: np.float32) -> np.float32:
    """For x <= 0, to within float32's rounding of a log score. Unlike a call to exp, it vectorises."""
    one, y = np.float32(1), max(x, _LEAST_EXPONENT) * np.float32(1 / 64)
    tail = np.float32(1 / 6) + y * (np.float32(1 / 24) + y * np.float32(1 / 120))
    value = one + y * (one + y * (np.float32(1 / 2) + y * tail))
    for _ in range(6):  # exp(x) = exp(x / 64)^64
        value *= value
    return value


@kernel
def _softmax(scores: Array) -> tuple[Array, Array]:
    """Turn log scores (components, any) into posteriors in place.

    Returns each column's best score, and the sum of its likelihoods relative to that one.
    """
    components, columns = scores.shape
    best, total = scores[0].copy(), np.zeros(columns, np.float32)
    for k in range(1, components):
        for t in range(columns):
            best[t] = scores[k, t] if scores[k, t] > best[t] else best[t]
    for k in range(components):
        for t in range(columns):
            scores[k, t] = likelihood = _exp(scores[k, t] - best[t])
            total[t] += likelihood
    inverse = np.float32(1) / total
    for k in range(components):
        for t in range(columns):
            scores[k, t] *= inverse[t]
    return best, total


def _to_posteriors(scores: Array) -> Array:
    """As `_softmax`, for scores (components, ...); returns their log-sum, (...)."""
    best, total = _softmax(scores.reshape(len(scores), -1))
    return np.asarray(best + np.log(total)).reshape(scores.shape[1:])


@stored("gmm")
@dataclass
class Gmm:
    """weights (states, components); means and variances (states, components, dim). Unused slots weigh 0."""

    weights: Array
    means: Array
    variances: Array

    @cached_property
    def coefficients(self) -> Array:
        """(states, components, 1 + 2 dim): times an `expanded` frame, each gives log(weight x density)."""
        precisions = 1 / self.variances
        log_weights = np.log(np.maximum(self.weights, 1e-300))
        at_origin = -0.5 * np.sum(np.log(2 * np.pi * self.variances) + self.means**2 * precisions, axis=2)
        constants = log_weights + at_origin
        constants[self.weights == 0] = _UNUSED
        parts = constants[:, :, None], self.means * precisions, -0.5 * precisions
        return np.concatenate(parts, axis=2, dtype=np.float32)

    @cached_property
    def _by_component(self) -> Array:
        """(components x states, 1 + 2 dim)."""
        return np.concatenate(self.coefficients.swapaxes(0, 1))

    def __getitem__(self, states: slice | Array) -> Gmm:
        """The bank of just these states."""
        return Gmm(self.weights[states], self.means[states], self.variances[states])

    def log_likelihoods(self, frames: Array) -> Array:
        """Of frames (frames, dim) under each state's mixture: (frames, states)."""
        out = np.empty((len(frames), len(self.weights)), np.float32)
        step = max(128, _CACHED_VALUES // self.weights.size)
        for start in range(0, len(frames), step):
            scores = self._by_component @ expanded(frames[start : start + step]).T
            out[start : start + step] = _to_posteriors(scores.reshape(*self.weights.T.shape, -1)).T
        return out

    def posteriors(self, terms: Array, state: int) -> tuple[Array, Array]:
        """For `expanded` frames in one state: posteriors (components, frames) and log-likelihoods (frames)."""
        scores = self.coefficients[state] @ terms.T
        return scores, _to_posteriors(scores)

    def blocks(self, states: Array) -> list[tuple[int, Array]]:
        """From the state of each frame, (frames): each state with its frames, in blocks that fit the cache."""
        step = min(2048, max(128, _CACHED_VALUES // self.weights.shape[1]))
        return [
            (state, rows[start : start + step]) for state, rows in groups(states) for start in range(0, len(rows), step)
        ]

    def accumulate(self, frames: Array, states: Array) -> tuple[Array, Array]:
        """Moments of order 0, 1 and 2 side by side, (states, components, 1 + 2 dim), and the log-likelihood.

        Each of the frames (frames, dim) counts in its own one of the states (frames).
        """
        moments, objective = np.zeros(self.coefficients.shape), np.zeros(())
        for state, rows in self.blocks(states):
            terms = expanded(frames[rows])
            posteriors, log_likelihood = self.posteriors(terms, state)
            moments[state] += posteriors @ terms
            objective += log_likelihood.sum(dtype=np.float64)
        return moments, objective


def flat(states: int, dimension: int) -> Gmm:
    """One standard Gaussian for each state."""
    return Gmm(np.ones((states, 1)), np.zeros((states, 1, dimension)), np.ones((states, 1, dimension)))


def map_offsets(counts: Array, centred_sums: Array, relevance: float) -> Array:
    """How far MAP adaptation moves each mean (Novoselov et al., Eq. 1, less the prior mean).

    counts is (...), and centred_sums and the result are (..., dim).
    """
    return np.asarray(centred_sums / (counts[..., None] + relevance))
