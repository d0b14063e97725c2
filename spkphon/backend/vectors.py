"""Scoring of one vector a take, word against the same word."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Protocol, Self

import numpy as np
from pydantic import Field

from spkphon.arrays import Array, groups, sum_by
from spkphon.backend.back_end_kind import BackEndData, BackEndKind
from spkphon.backend.scorer import Model, stacked
from spkphon.formats.archives import ArchivedTakes
from spkphon.sharding import added
from spkphon.tags import stored
from spkphon.takes import Takes
from spkphon.work import Work


class Comparison(Protocol):
    """A score is model_side(mean of embedded enrolment vectors) . test_side(embedded test vector)."""

    def embed(self, vectors: Array) -> Array:
        """From centred vectors (count, dim) to the space in which a model's takes are averaged."""

    def model_side(self, means: Array) -> Array:
        """From such averages to (models, n)."""

    def test_side(self, embedded: Array) -> Array:
        """From embedded vectors to (tests, n)."""


@stored("vector_scorer")
@dataclass
class VectorScorer:
    centres: Array
    """What is subtracted from each word's vectors, (words, dim)."""
    backends: list[Comparison]
    """One for all words, or one for each."""
    backoff: float = 0.0
    """The weight, in takes, that the mean of all a speaker's words has in the model of each."""

    def _backend(self, word: int) -> Comparison:
        return self.backends[word if len(self.backends) > 1 else 0]

    def _embedded(self, takes: Takes, word: int, members: Array) -> Array:
        return self._backend(word).embed(takes.values[members] - self.centres[word])

    def enrol(self, enrolments: Sequence[Takes]) -> list[Model]:
        """A model holds `vectors` (words, n), the model side of each word, and which words are `known`."""
        takes = Takes.joined(list(enrolments))
        owners = np.repeat(np.arange(len(enrolments)), [len(enrolment) for enrolment in enrolments])
        embedded = [(w, owners[rows], self._embedded(takes, w, rows)) for w, rows in groups(takes.cuts.word)]
        sums = np.zeros((len(enrolments), len(self.centres), embedded[0][2].shape[1]), np.float32)
        counts = np.zeros((*sums.shape[:2], 1), np.float32)
        for word, owner, vectors in embedded:
            shares = (owner == np.arange(len(enrolments))[:, None]).astype(np.float32)
            sums[:, word], counts[:, word, 0] = shares @ vectors, shares.sum(axis=1)
        sums += self.backoff * sums.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
        counts += self.backoff
        means = sums / np.maximum(counts, 1e-6)
        sides = np.stack([self._backend(w).model_side(means[:, w]) for w in range(len(self.centres))], axis=1)
        return [{"vectors": side, "known": count[:, 0] > 0} for side, count in zip(sides, counts)]

    def score(self, models: Sequence[Model], tests: Takes) -> Array:
        """(models, takes); NaN for a word that the model lacks."""
        scores = np.empty((len(models), len(tests)), np.float32)
        for word, members in groups(tests.cuts.word):
            vectors = np.stack([model["vectors"][word] for model in models])
            scores[:, members] = vectors @ self._backend(word).test_side(self._embedded(tests, word, members)).T
        scores[~stacked(models, "known")[:, tests.cuts.word]] = np.nan
        return scores


def _word_sums(words: int, load: ArchivedTakes) -> tuple[Array]:
    return (sum_by(load.cuts.word, load().values.astype(np.float64), words),)


class VectorKind(BackEndKind):
    """A subclass fits a Comparison. Centring, enrolment and one fit for each word, where needed, are done for it."""

    scores_digits: ClassVar[bool] = True

    digit_means: bool = False
    """Remove each digit's own mean, not the overall one."""
    backoff: float = Field(0, ge=0)
    """The weight, in takes, of all a speaker's digits in the model of each digit."""

    def sized(self, dimension: int, classes: int, work: Work) -> Self:
        """These settings, cut down with `work.size` to what such data supports."""
        return self

    def fit(self, vectors: Array, classes: Array) -> Comparison:
        """From centred vectors (count, dim) and their speaker-digit classes (count), to a `@stored` dataclass."""
        raise NotImplementedError

    def centres(self, data: BackEndData, work: Work) -> Array:
        """(words, dim)."""
        takes, words = data.takes, len(data.vocabulary)
        (sums,) = added(work.workers(partial(_word_sums, words), takes.shards(4000)))
        counts = np.bincount(takes.cuts.word, minlength=words)[:, None]
        overall = sums.sum(axis=0) / len(takes)
        own = (counts > 0) & (self.digit_means or data.per_digit)
        return np.asarray(np.where(own, sums / np.maximum(counts, 1), overall), np.float32)

    def _fit_centred(self, centres: Array, shard: tuple[ArchivedTakes, Array]) -> Comparison:
        load, classes = shard
        vectors = load().values
        vectors -= centres[load.cuts.word]
        return self.fit(vectors, classes)

    def train(self, data: BackEndData, work: Work) -> VectorScorer:
        self.require_speakers(data)
        classes = data.classes
        spaces = [(data.takes[rows], classes[rows]) for rows in data.spaces()]
        sized = self.sized(data.takes.dimension, min(len(np.unique(own)) for _, own in spaces), work)
        centres = self.centres(data, work)
        return VectorScorer(centres, list(work.workers(partial(sized._fit_centred, centres), spaces)), self.backoff)
