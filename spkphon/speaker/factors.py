"""What i-vectors and eigenvoices share: a subspace for each of the UBM's words, trained on pooled takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from spkphon.arrays import Array, groups
from spkphon.errors import SpkphonError
from spkphon.formats.archives import ArchivedTakes
from spkphon.sharding import in_series, shard_count
from spkphon.speaker.background import Background
from spkphon.speaker.extractor_kind import ExtractorKind
from spkphon.speaker.statistics import Statistics
from spkphon.speaker.subspace import Subspace
from spkphon.speaker.total_variability import Trained, train_subspace
from spkphon.tags import stored
from spkphon.takes import Takes
from spkphon.work import Pool, Shelf, TrainingSet, Work

_FRAMES_PER_SHARD = 80_000
_DIGITS_PER_FACTOR = 4


@stored("subspace_extractor")
@dataclass
class SubspaceExtractor:
    background: Background
    subspaces: list[Subspace]
    outputs: Array | None = None
    """If given, (words, rank, dim): maps to eigenvoice supervectors, or whitens by uncertainty."""

    def __call__(self, takes: Takes) -> Array:
        """(takes, dim): the posterior mean of each take's factors, in its word's subspace."""
        dimension = self.subspaces[0].rank if self.outputs is None else self.outputs.shape[2]
        vectors = np.empty((len(takes), dimension), np.float32)
        for word, members in groups(self.background.model_of(takes.cuts.word)):
            means = self.subspaces[word].posterior_means(self.background.statistics(takes[members]))
            vectors[members] = means if self.outputs is None else means @ self.outputs[word]
        return vectors


@dataclass
class _Examples:
    takes: ArchivedTakes
    owners: Array
    """(takes): the example that each is pooled into, counted from 0."""

    def part(self, members: Array) -> _Examples:
        return _Examples(self.takes[members], np.unique(self.owners[members], return_inverse=True)[1])


def _shelved(background: Background, shelf: Shelf, examples: _Examples) -> Callable[[], Statistics]:
    return shelf.put(background.statistics(examples.takes(), examples.owners))


class FactorKind(ExtractorKind):
    rank: int = Field(400, ge=1, le=1000)
    """Of the T-matrix or the eigenvoices."""
    iterations: int = Field(10, ge=1, le=100)
    """Of EM, each with minimum divergence."""
    method: Literal["exact", "fast"] = "exact"
    """`fast` approximates the posteriors in all iterations but the last."""

    def _subspace(
        self, background: Background, rank: int, seed: int, shelf: Shelf, examples: _Examples, pool: Pool | None = None
    ) -> Trained:
        mapper, here = (pool, pool.here) if pool else (in_series, in_series)
        turn = examples.owners % shard_count(examples.takes.lengths.sum(), _FRAMES_PER_SHARD)
        parts = [examples.part(members) for _, members in groups(turn)]
        shards = list(mapper(partial(_shelved, background, shelf), parts))
        shape = background.components, examples.takes.dimension, rank
        return train_subspace(shards, shape, self.iterations, self.method == "fast", mapper, here, seed=seed)

    def subspaces(
        self, speech: TrainingSet, owners: Array, background: Background, work: Work, size_name: str
    ) -> list[Trained]:
        """One for each of the UBM's words. Takes that share one of `owners` (takes) share their factors."""
        takes = speech.takes
        words = [_Examples(takes, owners).part(rows) for _, rows in groups(background.model_of(takes.cuts.word))]
        examples = min(int(word.owners.max()) + 1 for word in words) if len(words) == background.words else 0
        if examples < 2:
            raise SpkphonError(f"extractor.kind {self.kind} needs at least 2 training examples. Add speakers to bkg.")
        by_data = len(takes) // _DIGITS_PER_FACTOR
        rank = work.size(size_name, self.rank, min(examples - 1, by_data, background.components * takes.dimension))
        train = partial(self._subspace, background, rank, speech.seed, work.shelf)
        if len(words) > 1:
            trained = list(work.workers(train, words))
        else:
            accumulators = 4 * background.components * rank**2
            trained = [train(words[0], work.workers.within_memory(accumulators + (100 << 20)))]
        work.facts["objectives"] = [word.objectives for word in trained]
        return trained
