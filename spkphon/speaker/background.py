"""Background models: one UBM for all speech, or a GMM or a small HMM for each word."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from spkphon.align.graph import Graph
from spkphon.align.search import Search
from spkphon.arrays import Array, groups, ranges
from spkphon.gmm.bank import Gmm, expanded, flat, map_offsets
from spkphon.gmm.em import train_gmm
from spkphon.sharding import Mapper, added, in_series
from spkphon.speaker.statistics import Statistics
from spkphon.tags import stored
from spkphon.takes import Loader, Takes

log = logging.getLogger(__name__)

_SAMPLE_SHARDS = 16
_STATE_RELEVANCE = 16.0


@stored("background")
@dataclass
class Background:
    """The mixtures of word w are states w * states to (w + 1) * states - 1 of the bank."""

    gmm: Gmm
    states: int
    min_posterior: float

    @property
    def words(self) -> int:
        """1 if all words share the model."""
        return len(self.gmm.weights) // self.states

    @property
    def components(self) -> int:
        """The Gaussians of one word."""
        return self.states * int(self.gmm.weights.shape[1])

    def model_of(self, words: Array) -> Array:
        return words if self.words > 1 else np.zeros_like(words)

    def scales(self, words: Array) -> Array:
        """The square roots of the weights, (takes, components), which scale a supervector."""
        return np.sqrt(self.gmm.weights.reshape(self.words, -1) / self.states, dtype=np.float32)[self.model_of(words)]

    @cached_property
    def _chain(self) -> Search:
        states, free, no_arcs = np.arange(self.states), np.zeros(self.states), np.zeros(0, np.uint32)
        graph = Graph(states, states, states < 0, states[:1], no_arcs, no_arcs, states[:1], states[-1:])
        return Search(graph, states, free, free, free)

    @cached_property
    def _word_gmms(self) -> list[Gmm]:
        return [self.gmm[word * self.states : (word + 1) * self.states] for word in range(self.words)]

    def frame_states(self, takes: Takes, trained: bool = True) -> Array:
        """The bank's state for each frame: by Viterbi within its take, or evenly before training."""
        models = self.model_of(takes.cuts.word)
        within = ranges(np.zeros(len(takes), int), takes.lengths) * self.states // takes.by_row(takes.lengths)
        for word, members in groups(models) if trained and self.states > 1 else []:
            own = takes[members]
            emissions = self._word_gmms[word].log_likelihoods(own.values)
            for take, start, end in zip(members, own.bounds, own.bounds[1:]):
                if found := self._chain.best_path(emissions[start:end]):
                    within[takes.bounds[take] : takes.bounds[take + 1]] = found[0]
        return np.asarray(takes.by_row(models) * self.states + within)

    def statistics(self, takes: Takes, owners: Array | None = None) -> Statistics:
        """Of each take; or pooled by `owners`, numbered from 0, whose takes must share a model."""
        from scipy.sparse import csr_array

        owners = np.arange(len(takes)) if owners is None else owners
        count, size = int(owners.max()) + 1, self.gmm.weights.shape[1]
        parts = []
        for state, rows in self.gmm.blocks(self.frame_states(takes)):
            posteriors = self.gmm.posteriors(expanded(takes.values[rows]), state)[0]
            kept = np.flatnonzero(posteriors > self.min_posterior)
            (component, frame), weights = np.divmod(kept, len(rows)), posteriors.ravel()[kept]
            parts.append((state * size + component, rows[frame], weights / np.bincount(frame, weights)[frame]))
        gaussians, frames, weights = map(np.concatenate, zip(*parts))
        keys = gaussians % self.components * count + takes.by_row(owners)[frames]
        entries, first, entry_of = np.unique(keys, return_index=True, return_inverse=True)
        shares = csr_array((weights.astype(np.float32), (entry_of, frames)), (len(entries), len(takes.values)))
        counts, sums = shares.sum(axis=1), shares @ takes.values
        means, precisions = self._whitening
        sums -= counts[:, None] * means[gaussians[first]]
        sums *= precisions[gaussians[first]]
        bounds = np.searchsorted(entries, np.arange(self.components + 1) * count)
        return Statistics(count, bounds, entries % count, counts, sums)

    @cached_property
    def _whitening(self) -> tuple[Array, Array]:
        shape = -1, self.gmm.means.shape[2]
        return self.gmm.means.reshape(shape).astype(np.float32), (self.gmm.variances**-0.5).reshape(shape).astype(
            np.float32
        )


def _moments(background: Background, load: Loader) -> tuple[Array, Array]:
    takes = load()
    trained = bool(background.gmm.means.any())
    return background.gmm.accumulate(takes.values, background.frame_states(takes, trained))


def train_background(
    shards: Sequence[Loader],
    *,
    dimension: int,
    components: int,
    iterations: int,
    min_posterior: float,
    words: int = 1,
    states: int = 1,
    adapted: bool = False,
    mapper: Mapper = in_series,
    seed: int = 0,
) -> Background:
    """With `adapted`, each word's means are MAP-adapted from one GMM of all speech, and not trained apart."""

    def accumulate(gmm: Gmm, everything: bool) -> tuple[Array, Array]:
        task = partial(_moments, Background(gmm, states, min_posterior))
        moments, objective = added(mapper(task, shards if everything else shards[:_SAMPLE_SHARDS]))
        return moments, objective

    start = flat((1 if adapted else words) * states, dimension)
    gmm, objectives = train_gmm(start, accumulate, components, iterations, seed=seed)
    log.debug("log-likelihood a frame: %s", " ".join(f"{value:.3f}" for value in objectives))
    if adapted:
        gmm = gmm[np.tile(np.arange(states), words)]
        moments = accumulate(gmm, True)[0]
        centred = moments[:, :, 1 : dimension + 1] - moments[:, :, :1] * gmm.means
        gmm = replace(gmm, means=gmm.means + map_offsets(moments[:, :, 0], centred, _STATE_RELEVANCE))
    return Background(gmm, states, min_posterior)
