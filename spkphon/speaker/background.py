"""Background models: one UBM for all speech, or a GMM or a small HMM for each word."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from spkphon.align.graph import chain_graph
from spkphon.align.search import Search
from spkphon.arrays import Array, groups, offsets, ranges
from spkphon.gmm.bank import Gmm, expanded, flat, map_offsets
from spkphon.gmm.em import train_gmm
from spkphon.jit import kernel
from spkphon.sharding import Mapper, added, in_series
from spkphon.speaker.statistics import Statistics
from spkphon.tags import stored
from spkphon.takes import Loader, Takes

log = logging.getLogger(__name__)

_SAMPLE_SHARDS = 16
_STATE_RELEVANCE = 16.0


class Occupancy(NamedTuple):
    """Which frames lie in which states, as four columns. The shares of a frame add up to 1."""

    frame: Array
    take: Array
    """The take whose statistics this share joins."""
    state: Array
    """Numbered through the whole bank."""
    share: Array


class _Posteriors(NamedTuple):
    """The posteriors that outlast pruning, as three columns."""

    gaussian: Array
    """Numbered through the whole bank."""
    row: Array
    """Of the occupancy."""
    weight: Array


@stored("background")
@dataclass
class Background:
    """The mixtures of word w are states w * states to (w + 1) * states - 1 of the bank."""

    gmm: Gmm
    states: int
    """In each word's HMM; 1 for a plain GMM."""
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
        """The model that serves each of these words, (takes)."""
        return words if self.words > 1 else np.zeros_like(words)

    def scales(self, words: Array) -> Array:
        """The square roots of the weights, (takes, components), which scale a supervector."""
        weights = self.gmm.weights.reshape(self.words, -1) / self.states
        return np.asarray(np.sqrt(weights, dtype=np.float32)[self.model_of(words)])

    @cached_property
    def _chain(self) -> Search:
        """A word's states in order, with no cost for staying or moving."""
        free = np.zeros(self.states)
        return Search(chain_graph(self.states), np.arange(self.states), free, free, free)

    @cached_property
    def _word_gmms(self) -> list[Gmm]:
        return [self.gmm[word * self.states : (word + 1) * self.states] for word in range(self.words)]

    def _even_states(self, takes: Takes) -> Array:
        """Each frame's state within its word, if the states share each take equally."""
        place_in_take = ranges(np.zeros(len(takes), int), takes.lengths)
        return np.asarray(place_in_take * self.states // takes.by_row(takes.lengths))

    def _aligned_states(self, takes: Takes) -> Array:
        """Each frame's state within its word, by Viterbi. A take with fewer frames than states is shared equally."""
        states = self._even_states(takes)
        for word, members in groups(self.model_of(takes.cuts.word)):
            own, rows = takes[members], ranges(takes.bounds[members], takes.lengths[members])
            emissions = self._word_gmms[word].log_likelihoods(own.values)
            states[rows] = self._chain.best_paths(emissions, own.bounds, states[rows])
        return states

    def frame_states(self, takes: Takes, trained: bool = True) -> Array:
        """The bank's state for each frame, (frames): by Viterbi within its take, or evenly before training."""
        within_word = self._aligned_states(takes) if trained and self.states > 1 else self._even_states(takes)
        first_state = self.model_of(takes.cuts.word) * self.states
        return np.asarray(takes.by_row(first_state) + within_word)

    def occupancy(self, takes: Takes) -> Occupancy:
        """Each frame lies wholly in one state of its own take. Subclasses share frames out more softly."""
        frames, own_take = np.arange(len(takes.values)), takes.by_row(np.arange(len(takes)))
        return Occupancy(frames, own_take, self.frame_states(takes), np.ones(len(frames), np.float32))

    def _pruned_posteriors(self, takes: Takes, occupancy: Occupancy) -> _Posteriors:
        """The posteriors above `min_posterior` within each occupied state, scaled to add up to its share."""
        per_state = self.gmm.weights.shape[1]
        parts = []
        for state, rows in self.gmm.blocks(occupancy.state):
            posteriors, _ = self.gmm.posteriors(expanded(takes.values[occupancy.frame[rows]]), state)
            kept = np.flatnonzero(posteriors > self.min_posterior)
            component, column = np.divmod(kept, len(rows))
            weights = posteriors.ravel()[kept]
            scaled = weights / np.bincount(column, weights)[column] * occupancy.share[rows[column]]
            parts.append(_Posteriors(state * per_state + component, rows[column], scaled))
        return _Posteriors(*map(np.concatenate, zip(*parts)))

    @cached_property
    def _whitening(self) -> tuple[Array, Array]:
        """The mean of each Gaussian in the bank, and 1 over its deviation: (Gaussians, dim) each."""
        dimension = self.gmm.means.shape[2]
        means = self.gmm.means.reshape(-1, dimension)
        inverse_deviations = self.gmm.variances.reshape(-1, dimension) ** -0.5
        return means.astype(np.float32), inverse_deviations.astype(np.float32)

    def statistics(self, takes: Takes, owners: Array | None = None) -> Statistics:
        """Baum-Welch statistics of each take; or pooled by `owners` (takes), whose takes must share a model.

        Owners are numbered from 0.
        """
        owners = np.arange(len(takes)) if owners is None else owners
        occupancy = self.occupancy(takes)
        gaussian, row, weight = self._pruned_posteriors(takes, occupancy)

        # An entry is a (component, owner) pair that has any posterior.
        pairs = gaussian % self.components, owners[occupancy.take[row]]
        is_entry = np.zeros((self.components, int(owners.max()) + 1), bool)
        is_entry[pairs] = True
        entry = np.cumsum(is_entry, dtype=np.int32).reshape(is_entry.shape)[pairs] - 1
        bounds, entry_owners = offsets(is_entry.sum(axis=1)), np.nonzero(is_entry)[1]

        counts = np.bincount(entry, weight, bounds[-1]).astype(np.float32)
        sums = np.zeros((bounds[-1], takes.values.shape[1]), np.float32)
        frames = np.ascontiguousarray(takes.values, np.float32)
        _add_whitened(sums, entry, weight.astype(np.float32), frames, occupancy.frame[row], *self._whitening, gaussian)
        return Statistics(is_entry.shape[1], bounds, np.ascontiguousarray(entry_owners), counts, sums)


@kernel
def _add_whitened(
    sums: Array, entry: Array, weight: Array, frames: Array, frame: Array, means: Array, scales: Array, gaussian: Array
) -> None:
    """For each posterior, add its frame to its entry's sum: centred and scaled by its Gaussian, and weighted."""
    for p in range(len(entry)):
        e, t, g, own = entry[p], frame[p], gaussian[p], weight[p]
        for d in range(sums.shape[1]):
            sums[e, d] += own * (frames[t, d] - means[g, d]) * scales[g, d]


def _moments(background: Background, load: Loader) -> tuple[Array, Array]:
    takes = load()
    trained = bool(background.gmm.means.any())  # a flat start has every mean at 0
    return background.gmm.accumulate(takes.values, background.frame_states(takes, trained))


def _map_adapted(prior: Gmm, moments: Array) -> Gmm:
    """The prior with its means moved towards the frames that gave these moments (Novoselov et al., Eq. 1)."""
    dimension = prior.means.shape[2]
    counts, sums = moments[:, :, 0], moments[:, :, 1 : dimension + 1]
    centred_sums = sums - counts[:, :, None] * prior.means
    return replace(prior, means=prior.means + map_offsets(counts, centred_sums, _STATE_RELEVANCE))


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
    """Train `components` Gaussians for each state of each word, on takes of frames (frames, dimension).

    With `adapted`, each word's means are MAP-adapted from one model of all speech, and not trained apart.
    The seed picks the directions in which Gaussians are split.
    """

    def accumulate(gmm: Gmm, everything: bool) -> tuple[Array, Array]:
        task = partial(_moments, Background(gmm, states, min_posterior))
        moments, objective = added(mapper(task, shards if everything else shards[:_SAMPLE_SHARDS]))
        return moments, objective

    start = flat((1 if adapted else words) * states, dimension)
    gmm, objectives = train_gmm(start, accumulate, components, iterations, seed=seed)
    log.debug("log-likelihood a frame: %s", " ".join(f"{value:.3f}" for value in objectives))
    if adapted:
        copy_for_each_word = gmm[np.tile(np.arange(states), words)]
        moments, _ = accumulate(copy_for_each_word, True)
        gmm = _map_adapted(copy_for_each_word, moments)
    return Background(gmm, states, min_posterior)
