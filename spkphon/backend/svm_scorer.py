"""NAP and linear SVMs on supervectors (Novoselov et al., Sections 2.3, 3.3 and 4.4).

A passphrase's supervector joins those of its words, so any dot product is a sum over words. The NAP and
the SVMs of a set of words are therefore built from per-word Gram matrices, when a test first asks for it.

NAP is never applied to a vector. It takes out orthonormal directions, so the dot product of two vectors after it is
the one before it, less the dot product of their coordinates along those directions.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from spkphon.arrays import Array, groups, offsets, ranges
from spkphon.backend.memory import Memory
from spkphon.backend.normalise import moments, normalised, standardised
from spkphon.backend.nuisance import nuisance_basis
from spkphon.backend.scorer import Model
from spkphon.backend.svm_solver import Hyperplane, train_svm
from spkphon.hashing import digest
from spkphon.tags import stored
from spkphon.takes import Takes

_COHORT_ENROLMENTS = 3
_remembered = Memory(256 << 20)
"""Lets sets, genders and systems that differ only in their normalisation share NAP and SVMs."""

WordSet = tuple[int, ...]


def passphrases(takes: Takes, words: int) -> tuple[Array, Array]:
    """Deal one speaker's takes into passphrases, (count, words, dim), and say which words are present, (words).

    Passphrase k has the k-th take of each word, so strings of all the words come out as they were said.
    """
    members = dict(groups(takes.cuts.word))
    count = int(np.ceil(np.median([len(rows) for rows in members.values()])))
    vectors = np.zeros((count, words, takes.values.shape[1]), np.float32)
    for word, rows in members.items():
        vectors[:, word] = takes.values[rows[np.arange(count) % len(rows)]]
    return vectors, np.isin(np.arange(words), list(members))


def _test_phrases(tests: Takes, words: int) -> tuple[Array, Array]:
    """A passphrase for each utterance, (utterances, words, dim), and which words each has, (utterances, words).

    A repeated word is the mean of its takes.
    """
    utterance = tests.cuts.ordinals()
    count = int(utterance.max()) + 1
    vectors = np.zeros((count * words, tests.values.shape[1]), np.float32)
    slots = utterance * words + tests.cuts.word
    for slot, vector in zip(slots.tolist(), tests.values):
        vectors[slot] += vector
    times_said = np.bincount(slots, minlength=count * words).astype(np.float32)
    vectors /= np.maximum(times_said, 1)[:, None]
    return vectors.reshape(count, words, -1), times_said.reshape(count, words) > 0


def _by_shared_words(known: Array, said: Array) -> dict[WordSet, list[tuple[Array, Array]]]:
    """For each set of words, the blocks of (models, tests) that have just those in common, if they have any."""

    def alike(words: Array) -> Iterator[tuple[Array, Array]]:
        patterns, which = np.unique(words, axis=0, return_inverse=True)
        return ((patterns[number], rows) for number, rows in groups(which.ravel()))

    blocks = defaultdict(list)
    kinds_of_test = list(alike(said))
    for model_words, models in alike(known):
        for test_words, tests in kinds_of_test:
            if shared := tuple(np.flatnonzero(model_words & test_words).tolist()):
                blocks[shared].append((models, tests))
    return blocks


def _word_grams(left: Array, right: Array) -> Array:
    """The dot products of passphrases word by word, (words, len(left), len(right))."""
    grams = np.zeros((left.shape[1], len(left), len(right)), np.float32)
    for word in range(len(grams)):
        said = left[:, word].any(axis=1)
        grams[word, said] = left[said, word] @ right[:, word].T
    return grams


def _summed(word_grams: Array, words: WordSet, rows: Array | slice) -> Array:
    """Those rows of the Gram matrix of the supervectors that join these words."""
    total = np.array(word_grams[words[0], rows])
    for word in words[1:]:
        total += word_grams[word, rows]
    return total


class _Phrases(NamedTuple):
    """Passphrases, (count, words, dim), and their `_word_grams` with the impostors."""

    vectors: Array
    word_grams: Array
    digest: str


@dataclass
class _Points:
    """Supervectors of one set of words."""

    vectors: Array
    """(count, words x dim), before NAP."""
    nuisance: Array
    """(count, nap): their coordinates along the directions that NAP takes out."""
    across: Array
    """(count, impostors): their dot products with the impostors, after NAP."""
    origin: tuple[str, ...] = ()
    """Digests that tell them from any others."""

    def __getitem__(self, rows: slice) -> _Points:
        return _Points(self.vectors[rows], self.nuisance[rows], self.across[rows])

    def dots(self, other: _Points) -> Array:
        """(count, other's count), after NAP."""
        return np.asarray(self.vectors @ other.vectors.T - self.nuisance @ other.nuisance.T)


@dataclass
class _Planes:
    """Some SVMs. Few impostors have any weight, so these are small enough to keep."""

    own: Array
    """The weights of each one's targets in turn."""
    impostors: Any
    """(SVMs, impostors), sparse."""
    biases: Array
    moments: Array
    """(SVMs, 2): of their decisions on the cohort."""

    @staticmethod
    def of(planes: list[Hyperplane], on_cohort: Array) -> _Planes:
        from scipy.sparse import csr_array

        own, impostors, biases, _ = zip(*planes)
        return _Planes(np.concatenate(own), csr_array(np.array(impostors)), np.array(biases), on_cohort)

    @property
    def nbytes(self) -> int:
        arrays = self.own, self.impostors.data, self.impostors.indices, self.biases, self.moments
        return sum(array.nbytes for array in arrays)

    def without_targets(self, points: _Points) -> Array:
        """(SVMs, points): their decisions, less the terms of their own targets."""
        return np.asarray(self.impostors @ points.across.T + self.biases[:, None])


class _MiniSystem:
    """The NAP and the impostors of one set of words."""

    def __init__(self, scorer: SvmScorer, words: WordSet) -> None:
        self.scorer, self.words = scorer, words
        gram = _summed(scorer.word_grams, words, slice(None))
        self.basis = _remembered((scorer.identity, words), lambda: nuisance_basis(gram, scorer.speakers, scorer.nap))
        self.nuisance = gram @ self.basis
        gram -= self.nuisance @ self.nuisance.T.copy()  # the copy spares NumPy's slow path for A A'
        self.gram = gram
        # The cost is relative to the impostors' spread, so that it means the same for any extractor.
        spread = gram.diagonal().mean(dtype=np.float64) - gram.mean(axis=1).mean(dtype=np.float64)
        self.cost = scorer.cost / max(spread, 1e-12)
        self._key = scorer.identity, words, digest(scorer.cost, scorer.in_cohort, scorer.top_share)

    def points(self, phrases: _Phrases, rows: Array) -> _Points:
        across = _summed(phrases.word_grams, self.words, rows)
        nuisance = across @ self.basis
        joined = phrases.vectors[rows[:, None], self.words].reshape(len(rows), -1)
        return _Points(joined, nuisance, across - nuisance @ self.nuisance.T, (phrases.digest, digest(rows)))

    def _planes(self, targets: _Points, bounds: Array) -> _Planes:
        runs = (targets[start:end] for start, end in zip(bounds, bounds[1:]))
        planes = [train_svm(run.dots(run), run.across, self.gram, self.cost) for run in runs]
        on_cohort = np.array([plane.on_impostors for plane in planes])[:, self.scorer.in_cohort]
        return _Planes.of(planes, moments(on_cohort, self.scorer.top_share))

    def decisions(self, targets: _Points, counts: Array, others: _Points) -> tuple[Array, Array]:
        """Train an SVM on each run of `counts` targets.

        Returns their decisions on `others`, (SVMs, others), and the moments of those on the cohort, (SVMs, 1, 2).
        """
        bounds = offsets(counts)
        planes = _remembered((self._key, targets.origin, digest(counts)), lambda: self._planes(targets, bounds))
        from_targets = np.add.reduceat(planes.own[:, None] * targets.dots(others), bounds[:-1])
        return from_targets + planes.without_targets(others), planes.moments[:, None]

    def _cohort_planes(self) -> _Planes:
        """An SVM of each cohort speaker against the others. Its targets are impostors too, and count among those."""
        speakers, in_cohort = self.scorer.speakers, self.scorer.in_cohort
        planes, on_others = [], []
        for speaker in np.unique(speakers[in_cohort]):
            own = np.flatnonzero(speakers == speaker)[:_COHORT_ENROLMENTS]
            across, others = self.gram[own], speakers != speaker
            planes.append(plane := train_svm(across[:, own], across, self.gram, self.cost, others))
            plane.impostors[own] = plane.own
            on_others.append(np.where(others, plane.on_impostors, np.nan)[in_cohort])
        return _Planes.of(planes, moments(np.array(on_others)))

    def cohort_moments(self, tests: _Points) -> Array:
        """Of each test's scores against the SVMs of the cohort's speakers, (tests, 2)."""
        planes = _remembered(self._key, self._cohort_planes)
        scores = planes.without_targets(tests).T
        if self.scorer.normalisation == "zt":
            scores = standardised(scores, planes.moments)
        return moments(scores, self.scorer.top_share)

    def reverse_scores(self, enrolled: _Points, counts: Array, tests: _Points) -> Array:
        """Section 3.3: each test has an SVM too, whose Z-normalised scores of an enrolment are averaged."""
        scores, of_tests = self.decisions(tests, np.ones(len(tests.vectors), int), enrolled)
        totals = np.add.reduceat(standardised(scores, of_tests), offsets(counts)[:-1], axis=1)
        return np.asarray((totals / counts).T)

    def scores(self, enrolled: _Points, counts: Array, tests: _Points) -> Array:
        """Normalised scores, (models, tests), where each model has `counts` consecutive vectors of `enrolled`."""
        kind = self.scorer.normalisation
        scores, of_models = self.decisions(enrolled, counts, tests)
        if kind == "svm_s":
            return np.asarray((standardised(scores, of_models) + self.reverse_scores(enrolled, counts, tests)) / 2)
        of_tests = of_models if kind in ("none", "z") else self.cohort_moments(tests)  # those two ignore it
        return normalised(kind, scores, of_models, of_tests)


@stored("svm_scorer")
@dataclass
class SvmScorer:
    """Normalises its own scores, since the moments differ for each set of words."""

    impostors: Array
    """Background passphrases, (count, words, dim)."""
    speakers: Array
    """(count): the speaker of each."""
    in_cohort: Array
    """(count): whether each serves in normalisation."""
    nap: int
    cost: float
    normalisation: str = "none"
    top_share: float = 1.0

    @cached_property
    def word_grams(self) -> Array:
        """The impostors' dot products word by word, (words, count, count)."""
        return _word_grams(self.impostors, self.impostors)

    @cached_property
    def identity(self) -> str:
        """Of all that NAP depends on."""
        return digest(self.impostors.shape, self.impostors, self.speakers, self.nap)

    def _phrases(self, vectors: Array, will_return: bool) -> _Phrases:
        key, compute = digest(vectors), partial(_word_grams, vectors, self.impostors)
        return _Phrases(vectors, _remembered((self.identity, key), compute) if will_return else compute(), key)

    def enrol(self, enrolments: Sequence[Takes]) -> list[Model]:
        """A model is its passphrases and the words that it knows. Its SVM waits for a test, which picks the words."""
        dealt = (passphrases(takes, self.impostors.shape[1]) for takes in enrolments)
        return [{"vectors": vectors, "known": known} for vectors, known in dealt]

    def score(self, models: Sequence[Model], tests: Takes) -> Array:
        """(models, takes): each take has its utterance's score, on the words that it and the model share, or NaN."""
        test_vectors, said = _test_phrases(tests, self.impostors.shape[1])
        tested = self._phrases(test_vectors, will_return=False)
        enrolled = self._phrases(np.concatenate([model["vectors"] for model in models]), will_return=True)
        counts = np.array([len(model["vectors"]) for model in models])
        firsts = offsets(counts)[:-1]
        known = np.array([model["known"] for model in models])
        scores = np.full((len(models), len(said)), np.nan, np.float32)
        for words, blocks in _by_shared_words(known, said).items():
            rows = np.unique(np.concatenate([own_models for own_models, _ in blocks]))
            columns = np.unique(np.concatenate([own_tests for _, own_tests in blocks]))
            system = _MiniSystem(self, words)
            targets = system.points(enrolled, ranges(firsts[rows], counts[rows]))
            found = system.scores(targets, counts[rows], system.points(tested, columns))
            for own_models, own_tests in blocks:
                within = np.ix_(np.searchsorted(rows, own_models), np.searchsorted(columns, own_tests))
                scores[np.ix_(own_models, own_tests)] = found[within]
        return scores[:, tests.cuts.ordinals()]
