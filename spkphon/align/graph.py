"""Search graphs: a prompt, or a loop over all words, with optional silence and cross-word contexts."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from spkphon.align.lexicon import SILENCE, Lexicon
from spkphon.arrays import Array, offsets, ranges

NO_WORD = -1


@dataclass
class Graph:
    """Chains of states. Within a chain a path stays or steps on; arcs join one chain's end to another's start."""

    contexts: Array
    words: Array
    """The word of each state, or NO_WORD in silence."""
    opens_word: Array
    """Whether entering each state begins a word."""
    heads: Array
    """The first state of each chain."""
    arc_sources: Array
    arc_targets: Array
    initial: Array
    final: Array


class _Network:
    """Units and which may follow which, before contexts are told apart."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.nodes: list[tuple[int, int, bool]] = []
        self.before: list[list[int]] = []
        self.after: list[list[int]] = []

    def _node(self, unit: int, word: int, opens: bool) -> int:
        self.nodes.append((unit, word, opens))
        self.before.append([])
        self.after.append([])
        return len(self.nodes) - 1

    def join(self, sources: list[int], targets: list[int]) -> None:
        for source in sources:
            self.after[source] += targets
        for target in targets:
            self.before[target] += sources

    def silence(self, sources: list[int]) -> list[int]:
        node = [self._node(SILENCE, NO_WORD, False)]
        self.join(sources + node, node)
        return node

    def word(self, word: int) -> tuple[list[int], list[int]]:
        """Add a word; returns the first and the last node of each pronunciation."""
        heads, tails = [], []
        for units in self.lexicon.pronunciations[word]:
            nodes = [self._node(unit, word, place == 0) for place, unit in enumerate(units)]
            for source, target in zip(nodes, nodes[1:]):
                self.join([source], [target])
            heads.append(nodes[0])
            tails.append(nodes[-1])
        return heads, tails

    def expanded(self, initial: list[int], final: list[int], tying: Array | None = None) -> Graph:
        """One chain for each unit in each of its contexts, or in each class of them that `tying` tells apart."""
        _, units, neighbours, most_states = self.lexicon.shape
        seen_as = [unit if self.lexicon.contextual else 0 for unit, _, _ in self.nodes]
        table = None if tying is None else tying.reshape(self.lexicon.shape)

        def classes(node: int, others: list[int], side: int) -> list[list[int]]:
            """A unit that heeds no context has one class, which holds every neighbour."""
            alike: dict[object, list[int]] = {}
            for name in sorted({seen_as[other] for other in others}):
                effect = name if table is None else table[:, seen_as[node]].take(name, side).tobytes()
                alike.setdefault(effect if seen_as[node] else None, []).append(name)
            return list(alike.values())

        chains: list[tuple[int, ...]] = []
        leading_to: dict[tuple[int, int], list[int]] = {}
        heeded = []
        for node in range(len(self.nodes)):
            for lefts, rights in product(classes(node, self.before[node], 0), classes(node, self.after[node], 1)):
                for right in rights:
                    leading_to.setdefault((node, right), []).append(len(chains))
                chains.append((node, lefts[0], rights[0], *self.nodes[node]))
                heeded.append(lefts)
        arcs = [
            (earlier, chain)
            for chain, ((node, *_), lefts) in enumerate(zip(chains, heeded))
            for other in self.before[node]
            if seen_as[other] in lefts
            for earlier in leading_to[other, seen_as[node]]
        ]
        source, target = np.array(arcs).T
        node_of, left, right_of, unit, word, opens = np.array(chains).T
        lengths = self.lexicon.states[unit]
        bounds = offsets(lengths)
        opens_word = np.zeros(bounds[-1], bool)
        opens_word[bounds[:-1]] = opens
        is_initial, is_final = np.zeros((2, len(self.nodes)), bool)
        is_initial[initial] = is_final[final] = True
        return Graph(
            contexts=ranges(((left * units + unit) * neighbours + right_of) * most_states, lengths),
            words=np.repeat(word.astype(np.int32), lengths),
            opens_word=opens_word,
            heads=bounds[:-1],
            arc_sources=(bounds[source + 1] - 1).astype(np.uint32),
            arc_targets=bounds[target].astype(np.uint32),
            initial=bounds[:-1][is_initial[node_of] & (left == SILENCE)],
            final=bounds[1:][is_final[node_of] & (right_of == SILENCE)] - 1,
        )


@lru_cache(maxsize=4096)
def prompt_graph(lexicon: Lexicon, words: tuple[int, ...]) -> Graph:
    network = _Network(lexicon)
    ends = network.silence([])
    initial = list(ends)
    for place, word in enumerate(words):
        heads, tails = network.word(word)
        network.join(ends, heads)
        initial += heads if place == 0 else []
        ends = tails + network.silence(tails)
    return network.expanded(initial, ends)


def loop_graph(lexicon: Lexicon, tying: Array | None = None) -> Graph:
    """Any words in any order, or none."""
    network = _Network(lexicon)
    words = [network.word(word) for word in range(len(lexicon.pronunciations))]
    heads, tails = ([node for word in words for node in word[side]] for side in (0, 1))
    silence = network.silence(tails)
    network.join(tails + silence, heads)
    return network.expanded(heads + silence, tails + silence, tying)
