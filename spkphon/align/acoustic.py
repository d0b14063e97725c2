"""The acoustic model, and what it can tell about an utterance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkphon.align.graph import NO_WORD, Graph, loop_graph, prompt_graph
from spkphon.align.lexicon import SILENCE_STATES, Lexicon
from spkphon.align.search import Search
from spkphon.align.transforms import spliced
from spkphon.arrays import Array
from spkphon.gmm.bank import Gmm
from spkphon.gmm.shortlist import Shortlist
from spkphon.tags import stored
from spkphon.takes import Cuts

_PAUSE_KEPT = 6
_GRAMMAR_WEIGHT = 20.0  # against noises in pauses being heard as words


def _word_spans(graph: Graph, path: Array) -> tuple[Array, Array, Array]:
    """The word, first frame and end frame of each word on a path."""
    words = graph.words[path]
    moved = np.diff(path, prepend=-1) != 0
    starts = np.flatnonzero(moved & graph.opens_word[path])
    spoken = np.concatenate([[0], np.cumsum(words != NO_WORD)])
    return words[starts], starts, starts + np.diff(spoken[np.append(starts, len(path))])


@dataclass
class Hearing:
    """An utterance set against its prompt."""

    cuts: Cuts | None
    """The prompted words, or None if the audio is too short to hold them."""
    heard: tuple[int, ...]
    """The words of a free decode."""
    mismatch: float
    """How much better the free decode fits than the prompt, in log-likelihood."""


@stored("acoustic_model")
@dataclass
class AcousticModel:
    lexicon: Lexicon
    tying: Array
    """The mixture of each state context."""
    gmm: Gmm
    self_loops: Array
    projection: Array | None = None
    """From spliced static features to the space of the mixtures: LDA, then MLLT."""

    def observations(self, frames: Array) -> Array:
        return frames if self.projection is None else spliced(frames, self.projection.shape[0]) @ self.projection

    @cached_property
    def _shortlist(self) -> Shortlist:
        return Shortlist(self.gmm, SILENCE_STATES)

    def emissions(self, frames: Array, exact: bool = False) -> Array:
        """Log-likelihoods (frames, mixtures). Unless `exact`, those of unlikely states are rough, and quick."""
        observations = self.observations(frames)
        return self.gmm.log_likelihoods(observations) if exact else self._shortlist(observations)

    def search(self, graph: Graph) -> Search:
        mixtures = self.tying[graph.contexts]
        loops = self.self_loops[mixtures]
        # Each word costs the same in both graphs, so their scores can be compared.
        word_cost = _GRAMMAR_WEIGHT * np.log(2 * len(self.lexicon.pronunciations))
        return Search(graph, mixtures, np.log(loops), np.log1p(-loops), -word_cost * graph.opens_word)

    @cached_property
    def _loop(self) -> Search:
        return self.search(loop_graph(self.lexicon, self.tying))

    def contexts(self, emissions: Array, words: tuple[int, ...]) -> Array | None:
        """The state context of each frame under forced alignment."""
        graph = prompt_graph(self.lexicon, words)
        found = self.search(graph).best_path(emissions)
        return None if found is None else graph.contexts[found[0]]

    def force(self, emissions: Array, words: tuple[int, ...], shift: float) -> tuple[Cuts, float] | None:
        """The prompted words' boundaries, with full confidence, and the path's score."""
        graph = prompt_graph(self.lexicon, words)
        if (found := self.search(graph).best_path(emissions)) is None:
            return None
        spoken, starts, ends = _word_spans(graph, found[0])
        utterance = np.zeros(len(spoken), np.int32)
        return Cuts(utterance, spoken.astype(np.int32), starts * shift, ends * shift, utterance + 1.0), found[1]

    def _decode(self, emissions: Array) -> tuple[tuple[int, ...], float]:
        """The words heard and their score. If there are none it is infinite: no prompt can match."""
        free = self._loop.best_path(emissions)
        heard = tuple(_word_spans(self._loop.graph, free[0])[0].tolist()) if free else ()
        return heard, free[1] if free and heard else np.inf

    def compare(self, emissions: Array, prompts: list[tuple[int, ...]]) -> tuple[tuple[int, ...], list[float]]:
        """Hearing.heard, and Hearing.mismatch for each prompt."""
        heard, best = self._decode(emissions)
        forced = (self.search(prompt_graph(self.lexicon, words)).best_path(emissions) for words in prompts)
        return heard, [max(0.0, best - found[1]) if found else np.inf for found in forced]

    def hear(self, emissions: Array, words: tuple[int, ...], shift: float) -> Hearing:
        (heard, best), forced = self._decode(emissions), self.force(emissions, words, shift)
        if forced is None:
            return Hearing(None, heard, np.inf)
        cuts = forced[0]
        first, lengths = cuts.frames(shift, len(emissions))
        # The middle of a long pause tells nothing about the words, so it is skipped.
        edges = np.clip(np.concatenate([first - _PAUSE_KEPT, first + lengths + _PAUSE_KEPT]), 0, len(emissions))
        depth = np.bincount(edges, np.repeat([1, -1], len(first)), len(emissions) + 1)
        kept = np.flatnonzero(np.cumsum(depth[:-1]))
        first = np.searchsorted(kept, first)
        place = np.maximum(np.searchsorted(first, np.arange(len(kept)), "right") - 1, 0)
        # A word's confidence (the alpha of Yao et al., Eq. 10) is its mean frame posterior in the loop.
        posteriors = self._loop.word_posteriors(emissions[kept], cuts.word[place])
        running = np.concatenate([[0], np.cumsum(posteriors)])
        cuts.confidence = np.clip((running[first + lengths] - running[first]) / lengths, 0, 1)
        return Hearing(cuts, heard, max(0.0, best - forced[1]))


def word_errors(reference: tuple[int, ...], heard: tuple[int, ...]) -> int:
    """Substitutions, insertions and deletions."""
    if reference == heard:
        return 0
    row = list(range(len(heard) + 1))
    for place, word in enumerate(reference, 1):
        above, row = row, [place]
        for column, other in enumerate(heard):
            row.append(min(above[column] + (word != other), above[column + 1] + 1, row[-1] + 1))
    return row[-1]
