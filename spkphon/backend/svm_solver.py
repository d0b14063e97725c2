"""Training one SVM, of a few targets against many impostors, from their dot products.

The decision is f(x) = sum_i w_i K(x_i, x) + bias. With labels y of 1 for targets and -1 for impostors, the dual is

    maximise y'w - w'K w / 2,  where sum w = 0, a target's w lies in [0, C], and an impostor's in [-C, 0].

Its gradient is r = y - K w. Moving weight from j to i keeps the sum, and gains if r_i > r_j. So w is optimal when no
weight that can rise has a greater r than one that can fall, and the bias lies between those two.

Thousands of SVMs share one impostor matrix, and most impostors end with no weight. So the matrix is read in place,
and the dual is solved on a small working set that grows until no impostor outside it would gain. scikit-learn, which
would copy the matrix for each SVM, is the oracle in the tests.
"""

from typing import NamedTuple

import numpy as np

from spkphon.arrays import Array
from spkphon.jit import kernel

_TOLERANCE = 1e-5
_ROUGH_TOLERANCE = 1e-2  # will do while the working set still lacks impostors
_FLOAT32_ERROR = 2.0**-25  # typical, and relative
_NEWCOMERS = 32


class Hyperplane(NamedTuple):
    """An SVM as weights on its targets and on the impostors."""

    own: Array
    """(targets)."""
    impostors: Array
    """(impostors)."""
    bias: float
    on_impostors: Array
    """(impostors): its decisions on them."""


def train_svm(own: Array, across: Array, gram: Array, cost: float, allowed: Array | None = None) -> Hyperplane:
    """From the dot products own (targets, targets), across (targets, impostors) and gram (impostors, impostors).

    If `allowed` (impostors) is given, the SVM trains against the impostors that it marks, of which there must be one.
    """
    own, across, gram = (np.ascontiguousarray(part, np.float32) for part in (own, across, gram))
    allowed = np.ones(len(gram), bool) if allowed is None else allowed
    return Hyperplane(*_train(own, across, gram, float(cost), allowed))


@kernel
def _optimise(products: Array, weights: Array, targets: int, cost: float, tolerance: float) -> tuple[float, float]:
    """Sequential minimal optimisation, in place, choosing pairs as Fan, Chen and Lin (2005) do. Targets come first.

    Returns the greatest r of the weights that can rise, and the least of those that can fall.
    """
    size = len(weights)
    upper = np.where(np.arange(size) < targets, cost, 0.0)
    lower = upper - cost
    gradient = np.where(np.arange(size) < targets, 1.0, -1.0)
    for i in np.flatnonzero(weights):
        for k in range(size):
            gradient[k] -= weights[i] * products[i, k]
    norms, gains = np.diag(products).astype(np.float64), np.empty(size)
    largest = np.abs(norms).max()
    flattest = 1e-12 * largest + 1e-100  # two equal points have no curvature between them
    while True:
        rising, highest, lowest = 0, -np.inf, np.inf
        for k in range(size):
            if gradient[k] > highest and weights[k] < upper[k]:
                rising, highest = k, gradient[k]
            if gradient[k] < lowest and weights[k] > lower[k]:
                lowest = gradient[k]
        rounding = _FLOAT32_ERROR * largest * weights[:targets].sum()  # in K w, below which r means nothing
        if not highest - lowest >= max(tolerance, rounding):  # written so that a NaN ends the loop too
            return highest, lowest
        # A step s from k gains s * slope - s^2 * curvature / 2, which at best is slope^2 / curvature / 2.
        row, own_norm = products[rising], norms[rising]
        for k in range(size):
            slope = max(highest - gradient[k], 0.0) * (weights[k] > lower[k])
            gains[k] = slope * slope / max(own_norm + norms[k] - 2 * row[k], flattest)
        falling = gains.view(np.int64).argmax()  # no gain is negative, so their bits sort as they do, and faster
        curvature = max(own_norm + norms[falling] - 2 * row[falling], flattest)
        room_up, room_down = upper[rising] - weights[rising], weights[falling] - lower[falling]
        step = min((highest - gradient[falling]) / curvature, room_up, room_down)
        weights[rising] = upper[rising] if step == room_up else weights[rising] + step
        weights[falling] = lower[falling] if step == room_down else weights[falling] - step
        other = products[falling]
        for k in range(size):
            gradient[k] -= step * (np.float64(row[k]) - other[k])


@kernel
def _working_products(own: Array, across: Array, gram: Array, members: Array) -> Array:
    """K among the targets and these impostors, in that order. Exactly symmetric, or rounding could make steps cycle."""
    targets = len(own)
    products = np.empty((targets + len(members), targets + len(members)), np.float32)
    for i in range(targets):
        for j in range(i + 1):
            products[i, j] = products[j, i] = own[i, j]
    for place, member in enumerate(members):
        i, row = targets + place, gram[member]
        for j in range(targets):
            products[i, j] = products[j, i] = across[j, member]
        for j in range(targets, i + 1):
            products[i, j] = products[j, i] = row[members[j - targets]]
    return products


@kernel
def _on_impostors(across: Array, gram: Array, members: Array, weights: Array) -> Array:
    """K w for every impostor, in or out of the working set."""
    sums = np.zeros(len(gram))
    for place in np.flatnonzero(weights):
        row = across[place] if place < len(across) else gram[members[place - len(across)]]
        weight = weights[place]
        for k in range(len(sums)):
            sums[k] += weight * row[k]
    return sums


@kernel
def _greatest(values: Array, candidates: Array, count: int) -> Array:
    """The `count` candidates of greatest value, in no order."""
    if len(candidates) <= count:
        return candidates
    return candidates[np.argpartition(-values[candidates], count)[:count]]


@kernel
def _train(own: Array, across: Array, gram: Array, cost: float, allowed: Array) -> tuple[Array, Array, float, Array]:
    targets, outside = len(own), allowed.copy()
    members = _greatest(across[0].astype(np.float64), np.flatnonzero(outside), _NEWCOMERS)  # a first guess
    weights = np.zeros(targets + len(members))
    products, tolerance = _working_products(own, across, gram, members), _ROUGH_TOLERANCE
    while True:
        outside[members] = False
        highest, lowest = _optimise(products, weights, targets, cost, tolerance)
        sums = _on_impostors(across, gram, members, weights)
        # An impostor outside has r = -1 - K w, and its weight of 0 can only fall.
        gaining = np.flatnonzero(outside & (highest - (-1 - sums) >= tolerance))
        if len(gaining):
            newcomers = _greatest(sums, gaining, max(_NEWCOMERS, len(members) // 2))
            members = np.concatenate((members, newcomers))
            weights = np.concatenate((weights, np.zeros(len(newcomers))))
            products = _working_products(own, across, gram, members)
        elif tolerance > _TOLERANCE:
            tolerance = _TOLERANCE
        else:
            break
    on_each = np.zeros(len(gram))
    on_each[members] = weights[targets:]
    if outside.any():
        lowest = min(lowest, -1 - sums[outside].max())
    bias = (highest + lowest) / 2
    return weights[:targets], on_each, bias, sums + bias
