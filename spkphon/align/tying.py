"""State tying by phonetic decision trees."""

import heapq

import numpy as np

from spkphon.align.lexicon import SILENCE, Lexicon
from spkphon.arrays import Array, groups, sum_by, unit_length

_LEAST_FRAMES = 100
_LEAST_GAIN = 300.0


def _log_likelihood(moments: Array) -> Array:
    """Of frames with these moments under their own diagonal Gaussian, up to a constant a frame."""
    count = np.maximum(moments[..., :1], 1e-10)
    mean, square = np.split(moments[..., 1:] / count, 2, axis=-1)
    return np.asarray(-0.5 * count[..., 0] * np.log(np.maximum(square - mean**2, 1e-3)).sum(axis=-1))


def _questions(moments: Array) -> Array:
    """Sets of units, (questions, units): each alone, and each merger of a bottom-up clustering."""
    means = unit_length(np.split(moments[:, 1:], 2, axis=1)[0])
    sets = list(np.eye(len(means), dtype=bool))
    live = list(range(len(sets)))
    while len(live) > 2:
        centres = unit_length(np.array([means[sets[cluster]].sum(axis=0) for cluster in live]))
        likeness = centres @ centres.T - 3 * np.eye(len(live))  # a cluster must not pair with itself
        pair = [live[place] for place in np.unravel_index(likeness.argmax(), likeness.shape)]
        live = [cluster for cluster in live if cluster not in pair] + [len(sets)]
        sets.append(sets[pair[0]] | sets[pair[1]])
    return np.array(sets)


def tie_states(lexicon: Lexicon, contexts: Array, moments: Array, most: int) -> Array:
    """The mixture of every context, seen or not, given the moments (seen, 1 + 2 dim) of those seen.

    Each state of each phone is the root of a tree. The leaf whose best question about a neighbour gains most
    log-likelihood is split, until there are `most` leaves or no split is worth while.
    """
    tying = lexicon.untied()
    left, unit, right, _ = np.unravel_index(np.arange(len(tying)), lexicon.shape)
    questions = _questions(sum_by(unit[contexts], moments, len(lexicon.states)))
    candidates: list[tuple[float, int, int]] = []

    def answers(asked: Array) -> Array:
        """(2 x questions, asked): whether the left, and then the right, neighbour is in each set."""
        return np.concatenate([questions[:, left[asked]], questions[:, right[asked]]])

    def propose(leaf: int) -> None:
        """Queue the leaf's best split, if it is good enough."""
        mine = tying[contexts] == leaf
        total = moments[mine].sum(axis=0)
        yes = answers(contexts[mine]) @ moments[mine]
        gains = _log_likelihood(yes) + _log_likelihood(total - yes) - _log_likelihood(total)
        smaller_side = np.minimum(yes[:, 0], total[0] - yes[:, 0])
        gains[smaller_side < _LEAST_FRAMES] = 0
        if gains.max() > _LEAST_GAIN:
            heapq.heappush(candidates, (-gains.max(), leaf, int(gains.argmax())))

    members = dict(groups(tying))
    for leaf in members:
        if unit[members[leaf][0]] != SILENCE:
            propose(leaf)
    while candidates and len(members) < most:
        _, leaf, question = heapq.heappop(candidates)
        yes = answers(members[leaf])[question]
        new = len(members)
        members[new], members[leaf] = members[leaf][yes], members[leaf][~yes]
        tying[members[new]] = new
        propose(leaf)
        propose(new)
    return tying
