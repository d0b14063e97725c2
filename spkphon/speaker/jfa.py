"""Joint factor analysis as an extractor of z-vectors, after Stafylakis, Alam and Kenny (2016).

A take's supervector is M = m + U x + D z. The channel factors x belong to the utterance, and z to the take: a digit
gives a local vector, and a whole utterance a global one. In units of each Gaussian's deviation, D^2 = 1 / r is the
prior of MAP adaptation with relevance r.

Extraction. A take has counts N and sums F. Integrating its z out leaves evidence about x that is just as if both had
been multiplied by r / (N + r). Added over the utterance's takes, these give x as they would an i-vector, and then

    D z = (F - N U x) / (N + r).

Training. The takes of a speaker's digit share their z, which is estimated by MAP from all of them. U is the subspace
of what then remains in each utterance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import Field

from spkphon.arrays import Array, groups, sum_by
from spkphon.errors import SpkphonError
from spkphon.formats.archives import ArchivedTakes
from spkphon.gmm.bank import map_offsets
from spkphon.sharding import shard_count
from spkphon.speaker.background import Background
from spkphon.speaker.extractor_kind import ExtractorKind
from spkphon.speaker.statistics import Statistics
from spkphon.speaker.subspace import Subspace
from spkphon.speaker.total_variability import train_subspace
from spkphon.tags import stored
from spkphon.takes import Takes
from spkphon.work import Shelf, TrainingSet, Work

_FRAMES_PER_SHARD = 80_000
_ITERATIONS = 6


def _dense_statistics(background: Background, takes: Takes) -> tuple[Array, Array]:
    """N (takes, components) and F (takes, components, dim)."""
    statistics = background.statistics(takes)
    return statistics.dense(statistics.counts), statistics.dense(statistics.sums)


def _added(owners: Array, values: Array) -> Array:
    return sum_by(owners, values.reshape(len(values), -1), owners.max() + 1).reshape(-1, *values.shape[1:])


def _by_utterance(takes: Takes, counts: Array, sums: Array) -> Statistics:
    counts, sums = _added(takes.cuts.ordinals(), counts), _added(takes.cuts.ordinals(), sums)
    component, utterance = np.nonzero(counts.T)
    bounds = np.searchsorted(component, np.arange(counts.shape[1] + 1))
    return Statistics(len(counts), bounds, utterance, counts[utterance, component], sums[utterance, component])


@stored("jfa_extractor")
@dataclass
class JfaExtractor:
    background: Background
    relevance: float
    channels: Subspace
    """U."""

    def __call__(self, takes: Takes) -> Array:
        """(takes, components x dim): the posterior mean of D z."""
        counts, sums = _dense_statistics(self.background, takes)
        left = self.relevance / (counts + self.relevance)
        factors = self.channels.posterior_means(_by_utterance(takes, left * counts, left[:, :, None] * sums))
        shifts = np.tensordot(factors, self.channels.matrix, (1, 2))
        sums -= counts[:, :, None] * shifts[takes.cuts.ordinals()]
        return map_offsets(counts, sums, self.relevance).reshape(len(takes), -1)


def _residuals(
    background: Background, relevance: float, shelf: Shelf, shard: tuple[ArchivedTakes, Array]
) -> Callable[[], Statistics]:
    """Each utterance's statistics about its speaker's own digits. A shard holds its speakers whole."""
    load, classes = shard
    takes, classes = load(), np.unique(classes, return_inverse=True)[1]
    counts, sums = _dense_statistics(background, takes)
    voices = map_offsets(_added(classes, counts), _added(classes, sums), relevance)
    sums -= counts[:, :, None] * voices[classes]
    return shelf.put(_by_utterance(takes, counts, sums))


class Jfa(ExtractorKind):
    """JFA's z-vector: a MAP supervector without the channel of its utterance."""

    kind: str = "jfa"
    relevance: float = Field(16, gt=0)
    """The relevance factor of MAP adaptation."""
    channel_rank: int = Field(20, ge=1, le=1000)
    """Eigenchannels: the columns of U."""

    def vector_size(self, supervector: int) -> int:
        return supervector

    def train(self, speech: TrainingSet, background: Background, work: Work) -> JfaExtractor:
        if background.words > 1:
            raise SpkphonError(f"extractor.kind {self.kind} is one model for all digits. Turn off ubm.per_digit.")
        takes, classes = speech.takes, speech.classes
        turn = speech.speakers % shard_count(takes.lengths.sum(), _FRAMES_PER_SHARD)
        parts = [(takes[rows], classes[rows]) for _, rows in groups(turn)]
        shards = list(work.workers(partial(_residuals, background, self.relevance, work.shelf), parts))
        supported = min(len(takes.cuts.firsts()) - len(speech.speaker_ids), background.components * takes.dimension)
        shape = background.components, takes.dimension, work.size("channel_rank", self.channel_rank, supported)
        trained = train_subspace(shards, shape, _ITERATIONS, False, work.workers, work.workers.here, seed=speech.seed)
        return JfaExtractor(background, self.relevance, trained.subspace)
