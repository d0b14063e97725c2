"""Viterbi and forward-backward over a graph."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from spkphon.align.graph import Graph
from spkphon.arrays import Array
from spkphon.jit import kernel

ACOUSTIC_SCALE = 0.1
_IMPOSSIBLE = -1e30


class Weights(NamedTuple):
    """Of each way into a state: at the first frame, from itself, from the state before it, and by each arc."""

    start: Array
    stay: Array
    step: Array
    arc: Array


@kernel
def _viterbi(
    emissions: Array, mixtures: Array, weights: Weights, sources: Array, targets: Array, final: Array, path: Array
) -> float:
    """Write the best path to `path`, and return its log score."""
    frames, states = len(emissions), len(mixtures)
    start, stay, step, arc = weights
    # Scores are kept in place of back-pointers, which leaves the forward pass free of branches.
    # Column s + 1 is state s, so that even the first state has one before it.
    scores = np.empty((frames, states + 1), np.float32)
    scores[:, 0] = _IMPOSSIBLE
    offset = 0.0
    for t in range(frames):
        now, heard = scores[t, 1:], emissions[t]
        if t:
            past, behind = scores[t - 1, 1:], scores[t - 1]
            for s in range(states):
                now[s] = max(past[s] + stay[s], behind[s] + step[s])
            for a in range(len(arc)):
                now[targets[a]] = max(now[targets[a]], past[sources[a]] + arc[a])
        else:
            for s in range(states):
                now[s] = start[s]
        level = heard[0]  # taken out to keep float32 scores small
        offset += level
        for s in range(states):
            now[s] += heard[mixtures[s]] - level
    # Trace back from the best final state, working out again which way in was the best.
    state = final[0]
    for other in final:
        if scores[-1, other + 1] > scores[-1, state + 1]:
            state = other
    total = scores[-1, state + 1] + offset
    for t in range(frames - 1, 0, -1):
        path[t] = here = state
        best = scores[t - 1, here + 1] + stay[here]
        if scores[t - 1, here] + step[here] > best:
            state = here - 1
        heads_a_chain = step[here] <= _IMPOSSIBLE / 2  # arcs lead to no other state
        for a in range(len(arc) if heads_a_chain else 0):
            if targets[a] == here and scores[t - 1, sources[a] + 1] + arc[a] > best:
                best, state = scores[t - 1, sources[a] + 1] + arc[a], sources[a]
    path[0] = state
    return float(total)


@kernel
def _viterbi_each(
    emissions: Array,
    bounds: Array,
    mixtures: Array,
    weights: Weights,
    sources: Array,
    targets: Array,
    final: Array,
    paths: Array,
) -> None:
    for start, end in zip(bounds[:-1], bounds[1:]):
        path = np.empty(end - start, np.int64)
        if _viterbi(emissions[start:end], mixtures, weights, sources, targets, final, path) > _IMPOSSIBLE / 2:
            paths[start:end] = path


@kernel
def _word_posteriors(
    likelihoods: Array,
    mixtures: Array,
    weights: Weights,
    sources: Array,
    targets: Array,
    final: Array,
    words: Array,
    wanted: Array,
) -> Array:
    """Forward-backward on probabilities, which are rescaled to add up to 1 in each frame. Columns are as above."""
    frames, states = len(likelihoods), len(mixtures)
    start, stay, step, arc = weights
    tiny = np.float32(1e-18)  # a floor whose square is still a normal float32
    forward, heard = np.zeros((frames, states + 1), np.float32), np.empty((frames, states), np.float32)
    for t in range(frames):
        now, own, row, total = forward[t, 1:], heard[t], likelihoods[t], np.float32(0)
        for s in range(states):
            own[s] = row[mixtures[s]]
        if t:
            past, behind = forward[t - 1, 1:], forward[t - 1]
            for s in range(states):
                now[s] = past[s] * stay[s] + behind[s] * step[s]
            for a in range(len(arc)):
                now[targets[a]] += past[sources[a]] * arc[a]
        else:
            for s in range(states):
                now[s] = start[s]
        for s in range(states):
            now[s] *= own[s]
            total += now[s]
        scale = np.float32(1) / total
        for s in range(states):
            now[s] = now[s] * scale + tiny
    backward, posterior = np.full(states, tiny), np.empty(frames)
    ahead = np.zeros(states + 1, np.float32)  # backward times the frame's likelihood
    for state in final:
        backward[state] = 1
    beyond, onward = ahead[1:], np.append(step[1:], np.float32(0))  # `ahead` and `step` of state s + 1
    for t in range(frames - 1, -1, -1):
        now, own, word = forward[t, 1:], heard[t], wanted[t]
        total = mass = within = np.float32(0)
        for s in range(states):
            joint = now[s] * backward[s]
            total += joint
            within += joint if words[s] == word else np.float32(0)
            ahead[s] = backward[s] * own[s]
            mass += ahead[s]
        posterior[t], scale = within / total, np.float32(1) / mass
        for s in range(states):
            backward[s] = (ahead[s] * stay[s] + beyond[s] * onward[s]) * scale + tiny
        for a in range(len(arc)):
            backward[sources[a]] += ahead[targets[a]] * arc[a] * scale
    return posterior


class Search:
    """A graph with each state's mixture and its log weights for staying, leaving and being entered; all (states)."""

    def __init__(self, graph: Graph, mixtures: Array, stay: Array, leave: Array, enter: Array) -> None:
        self.graph, self.mixtures = graph, mixtures.astype(np.uint32)
        start, step = np.full((2, len(mixtures)), _IMPOSSIBLE, np.float32)
        start[graph.initial] = enter[graph.initial]
        step[1:] = leave[:-1] + enter[1:]
        step[graph.heads] = _IMPOSSIBLE
        arc = leave[graph.arc_sources] + enter[graph.arc_targets]
        self.weights = Weights(start, stay.astype(np.float32), step, arc.astype(np.float32))

    def best_path(self, emissions: Array) -> tuple[Array, float] | None:
        """From emissions (frames, mixtures): the states (frames) and their log score; None if frames are too few."""
        graph, path = self.graph, np.empty(len(emissions), np.int64)
        score = _viterbi(
            emissions, self.mixtures, self.weights, graph.arc_sources, graph.arc_targets, graph.final, path
        )
        return (path, score) if score > _IMPOSSIBLE / 2 else None

    def best_paths(self, emissions: Array, bounds: Array, otherwise: Array) -> Array:
        """The states (frames) of many short pieces, which start at `bounds`; those of `otherwise` where none fit."""
        graph, paths = self.graph, otherwise.copy()
        _viterbi_each(
            emissions, bounds, self.mixtures, self.weights, graph.arc_sources, graph.arc_targets, graph.final, paths
        )
        return paths

    @cached_property
    def _probabilities(self) -> Weights:
        return Weights(*(np.exp(np.float32(ACOUSTIC_SCALE) * weights) for weights in self.weights))

    def word_posteriors(self, emissions: Array, wanted: Array) -> Array:
        """The posterior probability that frame t lies in word wanted[t], with all log scores scaled.

        emissions is (frames, mixtures); wanted and the result are (frames).
        """
        graph = self.graph
        relative = np.float32(ACOUSTIC_SCALE) * (emissions - emissions.max(axis=1, keepdims=True))
        likelihoods = np.exp(np.maximum(relative, np.float32(-25), out=relative), out=relative)
        return _word_posteriors(
            likelihoods,
            self.mixtures,
            self._probabilities,
            graph.arc_sources,
            graph.arc_targets,
            graph.final,
            graph.words,
            wanted,
        )


def chain_scores(emissions: Array) -> Array:
    """Viterbi scores (states, frames, ...) of a plain left-to-right chain, from emissions of that shape.

    A path that enters a state after frame u has the state before's score at u, plus this state's running sum since u.
    So the best entry up to each frame is a running maximum.
    """
    scores = np.cumsum(emissions, axis=1)
    for state in range(1, len(scores)):
        best_entry = np.maximum.accumulate(scores[state - 1] - scores[state], axis=0)
        scores[state, 1:] += best_entry[:-1]
        scores[state, 0] = _IMPOSSIBLE
    return scores
