"""Scoring of one vector a take, word against the same word."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spkphon.arrays import Array, groups
from spkphon.backend.scorer import Model, stacked
from spkphon.tags import stored
from spkphon.takes import Takes


class Backend(Protocol):
    """A score is model_side(mean of embedded enrolment vectors) . test_side(embedded test vector)."""

    def embed(self, vectors: Array) -> Array: ...

    def model_side(self, means: Array) -> Array: ...

    def test_side(self, embedded: Array) -> Array: ...


@stored("vector_scorer")
@dataclass
class VectorScorer:
    centres: Array
    """What is subtracted from each word's vectors, (words, dim)."""
    backends: list[Backend]
    """One for all words, or one for each."""
    backoff: float = 0.0
    """The weight, in takes, that the mean of all a speaker's words has in the model of each."""

    def _backend(self, word: int) -> Backend:
        return self.backends[word if len(self.backends) > 1 else 0]

    def _embedded(self, takes: Takes, word: int, members: Array) -> Array:
        return self._backend(word).embed(takes.values[members] - self.centres[word])

    def enrol(self, enrolments: Sequence[Takes]) -> list[Model]:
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
        scores = np.empty((len(models), len(tests)), np.float32)
        for word, members in groups(tests.cuts.word):
            vectors = np.stack([model["vectors"][word] for model in models])
            scores[:, members] = vectors @ self._backend(word).test_side(self._embedded(tests, word, members)).T
        scores[~stacked(models, "known")[:, tests.cuts.word]] = np.nan
        return scores
