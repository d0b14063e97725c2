"""NAP and linear SVMs on supervectors (Novoselov et al., Sections 2.3, 3.3 and 4.4).

A passphrase's supervector joins those of its words, so any dot product is a sum over words. The NAP and
the SVMs of a set of words are therefore built from per-word Gram matrices, when a test first asks for it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkphon.arrays import Array, groups, offsets
from spkphon.backend.normalise import moments, normalised, standardised
from spkphon.backend.scorer import Model
from spkphon.tags import stored
from spkphon.takes import Takes

_COHORT_ENROLMENTS = 3


def passphrases(takes: Takes, words: int) -> tuple[Array, Array]:
    """Deal one speaker's takes into passphrases, (count, words, dim), and say which words are present.

    Passphrase k has the k-th take of each word, so strings of all the words come out as they were said.
    """
    members = dict(groups(takes.cuts.word))
    count = int(np.ceil(np.median([len(rows) for rows in members.values()])))
    vectors = np.zeros((count, words, takes.values.shape[1]), np.float32)
    for word, rows in members.items():
        vectors[:, word] = takes.values[rows[np.arange(count) % len(rows)]]
    return vectors, np.isin(np.arange(words), list(members))


def _grams(left: Array, right: Array) -> Array:
    """(words, len(left), len(right))."""
    return np.asarray(left.transpose(1, 0, 2) @ right.transpose(1, 2, 0))


def nuisance_basis(gram: Array, speakers: Array, rank: int) -> Array:
    """The map from a vector's dot products with the training vectors to its nuisance coordinates."""
    import scipy.linalg

    same = speakers[:, None] == speakers
    centring: Array = np.eye(len(gram)) - same / same.sum(axis=1)
    if not rank:
        return centring[:, :0]
    values, vectors = scipy.linalg.eigh(centring @ gram @ centring, subset_by_index=(len(gram) - rank, len(gram) - 1))
    kept = values > 1e-7 * np.trace(gram) / len(gram)
    return np.asarray(centring @ vectors[:, kept] / np.sqrt(values[kept]))


@dataclass
class Hyperplane:
    """An SVM as weights on its own vectors and on the impostors."""

    own: Array
    impostors: Array
    bias: float

    def __call__(self, with_own: Array, with_impostors: Array) -> Array:
        return np.asarray(with_own @ self.own + with_impostors @ self.impostors + self.bias)


def train_svm(own: Array, across: Array, impostors: Array, cost: float) -> Hyperplane:
    """From the Gram matrices own x own, own x impostors and impostors x impostors."""
    import sklearn
    from sklearn.svm import SVC

    kernel = np.block([[own, across], [across.T, impostors]])
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        svm = SVC(C=cost, kernel="precomputed", tol=1e-5, random_state=0).fit(kernel, np.arange(len(kernel)) < len(own))
    weights = np.zeros(len(kernel))
    weights[svm.support_] = svm.dual_coef_[0]
    return Hyperplane(weights[: len(own)], weights[len(own) :], float(svm.intercept_[0]))


@dataclass
class _Points:
    """Supervectors of one set of words, with their nuisance coordinates and kernel with the impostors."""

    vectors: Array
    nuisance: Array
    across: Array

    def kernel(self, other: "_Points") -> Array:
        return np.asarray(self.vectors @ other.vectors.T - self.nuisance @ other.nuisance.T)

    def __getitem__(self, rows: slice | Array) -> "_Points":
        return _Points(self.vectors[rows], self.nuisance[rows], self.across[rows])


class _MiniSystem:
    """The NAP and the impostors of one set of words."""

    def __init__(self, scorer: "SvmScorer", words: list[int]) -> None:
        self.scorer, self.words = scorer, words
        gram = scorer.grams[words].sum(axis=0, dtype=np.float64)
        self.basis = nuisance_basis(gram, scorer.speakers, scorer.nap)
        self.nuisance = gram @ self.basis
        self.gram = gram - self.nuisance @ self.nuisance.T
        # The cost is relative to the impostors' spread, so that it means the same for any extractor.
        self.cost = scorer.cost / max(self.gram.diagonal().mean() - self.gram.mean(), 1e-12)

    def points(self, vectors: Array, grams: Array) -> _Points:
        across = grams[self.words].sum(axis=0, dtype=np.float64)
        nuisance = across @ self.basis
        flat = vectors[:, self.words].reshape(len(vectors), -1).astype(np.float64)
        return _Points(flat, nuisance, across - nuisance @ self.nuisance.T)

    def decisions(self, own: _Points, others: _Points) -> tuple[Array, Array]:
        """Train on `own`; returns the decisions on `others` and the moments of those on the cohort."""
        plane, cohort = train_svm(own.kernel(own), own.across, self.gram, self.cost), self.scorer.in_cohort
        on_cohort = plane(own.across.T[cohort], self.gram[cohort])
        return plane(others.kernel(own), others.across), moments(on_cohort[None], self.scorer.top_share)[0]

    def cohort_moments(self, tests: _Points) -> Array:
        """Of each test against SVMs of the cohort's speakers."""
        speakers, cohort, rows = self.scorer.speakers, self.scorer.in_cohort, []
        for speaker in np.unique(speakers[cohort]):
            own, rest = np.flatnonzero(speakers == speaker)[:_COHORT_ENROLMENTS], speakers != speaker
            across, others = self.gram[own][:, rest], self.gram[rest][:, rest]
            plane = train_svm(self.gram[own][:, own], across, others, self.cost)
            scores = plane(tests.across[:, own], tests.across[:, rest])
            if self.scorer.normalisation == "zt":
                scores = standardised(scores, moments(plane(across.T, others)[None, cohort[rest]]))
            rows.append(scores)
        return moments(np.array(rows).T, self.scorer.top_share)

    def scores(self, enrolled: _Points, counts: Array, tests: _Points) -> Array:
        """(models, tests), where each model has `counts` consecutive vectors of `enrolled`."""
        kind, bounds = self.scorer.normalisation, offsets(counts)
        found = [self.decisions(enrolled[start:end], tests) for start, end in zip(bounds, bounds[1:])]
        scores, of_models = np.array([row for row, _ in found]), np.array([z for _, z in found])[:, None]
        if kind == "svm_s":  # Section 3.3: the test has an SVM too, which scores the enrolment
            reverse = np.array(
                [standardised(*self.decisions(tests[t : t + 1], enrolled)) for t in range(scores.shape[1])]
            )
            return (
                np.asarray(standardised(scores, of_models) + (np.add.reduceat(reverse, bounds[:-1], 1) / counts).T) / 2
            )
        return normalised(kind, scores, of_models, of_models if kind in ("none", "z") else self.cohort_moments(tests))


@stored("svm_scorer")
@dataclass
class SvmScorer:
    """Normalises its own scores, since the moments differ for each set of words."""

    impostors: Array
    """Background passphrases, (count, words, dim)."""
    speakers: Array
    in_cohort: Array
    nap: int
    cost: float
    normalisation: str = "none"
    top_share: float = 1.0

    @cached_property
    def grams(self) -> Array:
        return _grams(self.impostors, self.impostors)

    def enrol(self, enrolments: Sequence[Takes]) -> list[Model]:
        return [dict(zip(("vectors", "known"), passphrases(takes, self.impostors.shape[1]))) for takes in enrolments]

    def score(self, models: Sequence[Model], tests: Takes) -> Array:
        place = tests.cuts.ordinals()
        vectors = np.zeros((place.max() + 1, *self.impostors.shape[1:]), np.float32)
        said = np.zeros(vectors.shape[:2], np.float32)
        np.add.at(vectors, (place, tests.cuts.word), tests.values)
        np.add.at(said, (place, tests.cuts.word), 1)
        vectors /= np.maximum(said, 1)[:, :, None]  # a repeated word is the mean of its takes
        enrolled = np.concatenate([model["vectors"] for model in models])
        counts = np.array([len(model["vectors"]) for model in models])
        known = np.array([model["known"] for model in models])
        pairs: dict[tuple[int, ...], list[tuple[int, int]]] = defaultdict(list)
        for test, prompted in enumerate(said > 0):
            shared, which = np.unique(known & prompted, axis=0, return_inverse=True)
            for row, members in groups(which.ravel()):
                pairs[tuple(np.flatnonzero(shared[row]))] += [(model, test) for model in members]
        enrolled_grams, test_grams = _grams(enrolled, self.impostors), _grams(vectors, self.impostors)
        scores = np.full((len(models), len(vectors)), np.nan, np.float32)
        for words in filter(None, pairs):
            system, (of_model, of_test) = _MiniSystem(self, list(words)), np.array(pairs[words]).T
            (chosen, rows), (tried, columns) = (np.unique(part, return_inverse=True) for part in (of_model, of_test))
            own = np.repeat(np.isin(np.arange(len(models)), chosen), counts)
            found = system.scores(
                system.points(enrolled[own], enrolled_grams[:, own]),
                counts[chosen],
                system.points(vectors[tried], test_grams[:, tried]),
            )
            scores[of_model, of_test] = found[rows, columns]
        return scores[:, place]
