"""Search graphs: a prompt, or a loop over all words, with optional silence and cross-word contexts.

A graph is built in three steps. First comes a network of units, which says what may follow what. Then each node
becomes one chain for each pair of neighbours that it tells apart. Last, each chain is spelt out as its HMM states.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from spkphon.align.lexicon import SILENCE, Lexicon
from spkphon.arrays import Array, offsets, ranges

NO_WORD = -1
_LEFT, _RIGHT = 0, 1


@dataclass
class Graph:
    """Chains of states. Within a chain a path stays or steps on; arcs join one chain's end to another's start."""

    contexts: Array
    """(states): the context of each, as a flat index into Lexicon.shape."""
    words: Array
    """(states): the word of each, or NO_WORD in silence."""
    opens_word: Array
    """(states): whether entering each begins a word."""
    heads: Array
    """(chains): the first state of each."""
    arc_sources: Array
    arc_targets: Array
    initial: Array
    """The states in which a path may start."""
    final: Array
    """The states in which a path may end."""


@dataclass
class _Node:
    """One unit at one place in the network, with the numbers of the nodes that may come before and after it."""

    unit: int
    seen_as: int
    """What it is to its neighbours: its unit, or SILENCE if the lexicon has no contexts."""
    word: int
    opens_word: bool
    before: list[int] = field(default_factory=list)
    after: list[int] = field(default_factory=list)


class _Chain(NamedTuple):
    """A node between any of the units `lefts` and any of `rights`."""

    node: int
    lefts: list[int]
    rights: list[int]


class _Network:
    """Units and which may follow which, before contexts are told apart."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.nodes: list[_Node] = []

    def _add(self, unit: int, word: int, opens_word: bool) -> int:
        self.nodes.append(_Node(unit, unit if self.lexicon.contextual else SILENCE, word, opens_word))
        return len(self.nodes) - 1

    def join(self, sources: list[int], targets: list[int]) -> None:
        """Let any of the targets follow any of the sources."""
        for source in sources:
            self.nodes[source].after += targets
        for target in targets:
            self.nodes[target].before += sources

    def add_silence(self, sources: list[int]) -> list[int]:
        """Add a silence that may follow the sources or itself; returns its one node."""
        silence = [self._add(SILENCE, NO_WORD, False)]
        self.join(sources + silence, silence)
        return silence

    def add_word(self, word: int) -> tuple[list[int], list[int]]:
        """Add a word; returns the first and the last node of each pronunciation."""
        heads, tails = [], []
        for units in self.lexicon.pronunciations[word]:
            nodes = [self._add(unit, word, place == 0) for place, unit in enumerate(units)]
            for source, target in zip(nodes, nodes[1:]):
                self.join([source], [target])
            heads.append(nodes[0])
            tails.append(nodes[-1])
        return heads, tails

    def _neighbour_classes(self, node: _Node, side: int, tying: Array | None) -> list[list[int]]:
        """The units that may stand on one side of a node, grouped by what they make of it."""
        neighbours = node.before if side == _LEFT else node.after
        units = sorted({self.nodes[other].seen_as for other in neighbours})
        if node.seen_as == SILENCE:  # it heeds no context
            return [units]
        if tying is None:
            return [[unit] for unit in units]
        mixtures = tying.reshape(self.lexicon.shape)[:, node.unit]  # (left, right, state)
        with_same_mixtures = defaultdict(list)
        for unit in units:
            with_same_mixtures[mixtures.take(unit, axis=side).tobytes()].append(unit)
        return list(with_same_mixtures.values())

    def _chains(self, tying: Array | None) -> list[_Chain]:
        chains = []
        for number, node in enumerate(self.nodes):
            sides = self._neighbour_classes(node, _LEFT, tying), self._neighbour_classes(node, _RIGHT, tying)
            chains += [_Chain(number, lefts, rights) for lefts, rights in product(*sides)]
        return chains

    def _arcs(self, chains: list[_Chain]) -> list[tuple[int, int]]:
        """The pairs of chains whose nodes are joined, and of which each expects the other as its neighbour."""
        expecting = defaultdict(list)
        for number, chain in enumerate(chains):
            for right in chain.rights:
                expecting[chain.node, right].append(number)
        arcs = []
        for number, chain in enumerate(chains):
            node = self.nodes[chain.node]
            for earlier in node.before:
                if self.nodes[earlier].seen_as in chain.lefts:
                    arcs += [(source, number) for source in expecting[earlier, node.seen_as]]
        return arcs

    def graph(self, initial: list[int], final: list[int], tying: Array | None = None) -> Graph:
        """The paths from an initial node to a final one. Contexts that `tying` does not tell apart share a chain."""
        chains = self._chains(tying)
        sources, targets = np.array(self._arcs(chains)).T
        nodes = [self.nodes[chain.node] for chain in chains]
        units = np.array([node.unit for node in nodes])
        lefts = np.array([chain.lefts[0] for chain in chains])  # the first of a class stands for all of it
        rights = np.array([chain.rights[0] for chain in chains])
        first_contexts = np.ravel_multi_index((lefts, units, rights, 0), self.lexicon.shape)

        lengths = self.lexicon.states[units]
        bounds = offsets(lengths)
        heads, tails = bounds[:-1], bounds[1:] - 1
        opens_word = np.zeros(bounds[-1], bool)
        opens_word[heads] = [node.opens_word for node in nodes]
        # The ends of a recording count as silence.
        may_start = np.array([chain.node in initial for chain in chains]) & (lefts == SILENCE)
        may_end = np.array([chain.node in final for chain in chains]) & (rights == SILENCE)
        return Graph(
            contexts=ranges(first_contexts, lengths),
            words=np.repeat(np.array([node.word for node in nodes], np.int32), lengths),
            opens_word=opens_word,
            heads=heads,
            arc_sources=tails[sources].astype(np.uint32),
            arc_targets=heads[targets].astype(np.uint32),
            initial=heads[may_start],
            final=tails[may_end],
        )


@lru_cache(maxsize=4096)
def prompt_graph(lexicon: Lexicon, words: tuple[int, ...]) -> Graph:
    """These words in this order, with optional silence before, between and after them."""
    network = _Network(lexicon)
    ends = network.add_silence([])
    initial = list(ends)
    for place, word in enumerate(words):
        heads, tails = network.add_word(word)
        network.join(ends, heads)
        if place == 0:
            initial += heads
        ends = tails + network.add_silence(tails)
    return network.graph(initial, ends)


def loop_graph(lexicon: Lexicon, tying: Array | None = None) -> Graph:
    """Any words in any order, or none. Given the mixture of each context, `tying`, the graph is smaller."""
    network = _Network(lexicon)
    heads, tails = [], []
    for word in range(len(lexicon.pronunciations)):
        own_heads, own_tails = network.add_word(word)
        heads += own_heads
        tails += own_tails
    silence = network.add_silence(tails)
    network.join(tails + silence, heads)
    return network.graph(heads + silence, tails + silence, tying)


def chain_graph(length: int) -> Graph:
    """One plain left-to-right chain, in which state s has context s."""
    states, no_arcs = np.arange(length), np.zeros(0, np.uint32)
    return Graph(
        contexts=states,
        words=np.full(length, NO_WORD, np.int32),
        opens_word=np.zeros(length, bool),
        heads=states[:1],
        arc_sources=no_arcs,
        arc_targets=no_arcs,
        initial=states[:1],
        final=states[-1:],
    )
