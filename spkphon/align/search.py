"""Viterbi and forward-backward over a graph."""

from dataclasses import dataclass

import numpy as np

from spkphon.align.graph import Graph
from spkphon.arrays import Array
from spkphon.jit import kernel

_IMPOSSIBLE = -1e30


@kernel
def _viterbi(
    emissions: Array,
    mixtures: Array,
    stay: Array,
    leave: Array,
    enter: Array,
    bounds: Array,
    arc_bounds: Array,
    arc_sources: Array,
    initial: Array,
    final: Array,
    path: Array,
) -> float:
    frames, states = len(emissions), len(mixtures)
    # Scores are kept in place of back-pointers, which leaves the forward pass free of branches.
    scores = np.empty((frames, states), np.float32)
    arriving = np.full(states + 1, _IMPOSSIBLE, np.float32)
    leaving = np.empty(states, np.float32)
    for state in initial:
        arriving[state] = 0
    offset = 0.0
    for t in range(frames):
        now, heard = scores[t], emissions[t]
        if t:
            past = scores[t - 1]
            for s in range(states):
                leaving[s] = past[s] + leave[s]
            for s in range(states):
                arriving[s + 1] = leaving[s]
            for chain in range(len(bounds) - 1):
                best = np.float32(_IMPOSSIBLE)
                for arc in range(arc_bounds[chain], arc_bounds[chain + 1]):
                    best = max(best, leaving[arc_sources[arc]])
                arriving[bounds[chain]] = best
            for s in range(states):
                now[s] = max(arriving[s] + enter[s], past[s] + stay[s])
        else:
            for s in range(states):
                now[s] = arriving[s] + enter[s]
        level = heard[0]  # taken out to keep float32 scores small
        offset += level
        for s in range(states):
            now[s] += heard[mixtures[s]] - level
    state = final[0]
    for other in final:
        if scores[-1, other] > scores[-1, state]:
            state = other
    total = scores[-1, state] + offset
    chain_of = np.zeros(states, np.int64)
    for chain in range(len(bounds) - 1):
        for s in range(bounds[chain], bounds[chain + 1]):
            chain_of[s] = chain
    for t in range(frames - 1, 0, -1):
        path[t] = state
        past, chain, here = scores[t - 1], chain_of[state], state
        best = past[here] + stay[here] - enter[here]
        if here > bounds[chain]:
            if past[here - 1] + leave[here - 1] > best:
                state = here - 1
        else:
            for arc in range(arc_bounds[chain], arc_bounds[chain + 1]):
                source = arc_sources[arc]
                if past[source] + leave[source] > best:
                    best, state = past[source] + leave[source], source
    path[0] = state
    return float(total)


@kernel
def _word_posteriors(
    likelihoods: Array,
    mixtures: Array,
    stay: Array,
    leave: Array,
    enter: Array,
    bounds: Array,
    arc_bounds: Array,
    arc_sources: Array,
    initial: Array,
    final: Array,
    words: Array,
    wanted: Array,
) -> Array:
    frames, states = len(likelihoods), len(mixtures)
    forward, flow, leaving = np.empty((frames, states)), np.zeros(states + 1), np.empty(states)
    for state in initial:
        flow[state] = 1
    past, scale = np.zeros(states), 1.0
    for t in range(frames):
        now, heard, total = forward[t], likelihoods[t], 0.0
        for s in range(states):
            now[s] = (flow[s] * enter[s] + past[s] * stay[s]) * scale * heard[mixtures[s]] + 1e-100
            total += now[s]
        past, scale = now, 1 / total
        for s in range(states):
            leaving[s] = now[s] * leave[s]
        for s in range(states):
            flow[s + 1] = leaving[s]
        for chain in range(len(bounds) - 1):
            total = 0.0
            for arc in range(arc_bounds[chain], arc_bounds[chain + 1]):
                total += leaving[arc_sources[arc]]
            flow[bounds[chain]] = total
    backward, posterior = np.zeros(states), np.empty(frames)
    for state in final:
        backward[state] = 1
    for t in range(frames - 1, -1, -1):
        now, heard, word, own, total, mass = forward[t], likelihoods[t], wanted[t], 0.0, 0.0, 0.0
        for s in range(states):
            joint = now[s] * backward[s]
            total += joint
            own += joint * (words[s] == word)
            mass += backward[s]
        posterior[t], scale = own / total, 1 / mass
        for s in range(states):
            backward[s] *= heard[mixtures[s]] * scale
            flow[s] = backward[s] * enter[s]
        for s in range(states):
            leaving[s] = flow[s + 1]
        for chain in range(len(bounds) - 1):
            leaving[bounds[chain + 1] - 1] = 0
        for chain in range(len(bounds) - 1):
            for arc in range(arc_bounds[chain], arc_bounds[chain + 1]):
                leaving[arc_sources[arc]] += flow[bounds[chain]]
        for s in range(states):
            backward[s] = backward[s] * stay[s] + leaving[s] * leave[s] + 1e-100
    return posterior


@dataclass
class Search:
    """A graph with each state's mixture and its log weights for staying, leaving and being entered."""

    graph: Graph
    mixtures: Array
    stay: Array
    leave: Array
    enter: Array

    def _topology(self) -> tuple[Array, Array, Array, Array, Array]:
        graph = self.graph
        arcs = (part.astype(np.uint32) for part in (graph.bounds, graph.arc_bounds, graph.arc_sources))
        return next(arcs), next(arcs), next(arcs), graph.initial, graph.final

    def best_path(self, emissions: Array) -> tuple[Array, float] | None:
        """The state of each frame and the path's log score, or None if the frames are too few."""
        path = np.empty(len(emissions), np.int64)
        score = _viterbi(emissions, self.mixtures, self.stay, self.leave, self.enter, *self._topology(), path)
        return (path, score) if score > _IMPOSSIBLE / 2 else None

    def word_posteriors(self, emissions: Array, wanted: Array, scale: float) -> Array:
        """The posterior probability that frame t lies in word wanted[t], with all log scores scaled."""
        relative = np.float32(scale) * (emissions - emissions.max(axis=1, keepdims=True))
        stay, leave, enter = (
            np.exp(scale * w, dtype=np.float64) for w in (self.stay, self.leave, self.enter)
        )
        likelihoods = np.exp(np.maximum(relative, np.float32(-60)))
        return _word_posteriors(
            likelihoods, self.mixtures, stay, leave, enter, *self._topology(), self.graph.words, wanted
        )


def chain_scores(emissions: Array) -> Array:
    """Viterbi scores (states, frames, ...) of a plain left-to-right chain, from emissions of that shape."""
    scores = np.cumsum(emissions, axis=1)
    for state in range(1, len(scores)):
        best_entry = np.maximum.accumulate(scores[state - 1] - scores[state], axis=0)
        scores[state, 1:] += best_entry[:-1]
        scores[state, 0] = _IMPOSSIBLE
    return scores
