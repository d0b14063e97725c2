"""Score normalisation against a cohort of background speakers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkphon.arrays import Array
from spkphon.backend.scorer import Model, Scorer, fused, stacked
from spkphon.tags import stored
from spkphon.takes import Takes

_LEAST_TOP = 10


def moments(scores: Array, top_share: float = 1.0) -> Array:
    """Mean and deviation of each row, (rows, 2), over this share of its highest scores. NaNs stay out."""
    if (top := max(_LEAST_TOP, round(top_share * scores.shape[1]))) < scores.shape[1]:
        scores = -np.partition(-scores, top - 1, axis=1)[:, :top]
    usable = ~np.isnan(scores)
    count = np.maximum(usable.sum(axis=1), 1)
    mean = np.where(usable, scores, 0).sum(axis=1, dtype=np.float64) / count
    deviation = np.sqrt(np.square(np.where(usable, scores - mean[:, None], 0)).sum(axis=1) / count)
    return np.column_stack([mean, np.where(deviation > 0, deviation, 1)]).astype(np.float32)


def standardised(scores: Array, by: Array) -> Array:
    return np.asarray((scores - by[..., 0]) / by[..., 1])


def normalised(kind: str, scores: Array, of_models: Array, of_tests: Array) -> Array:
    """From the moments of each model against cohort tests and of each test against cohort models.

    For ZT-norm the cohort's scores must have been Z-normalised before their moments were taken.
    """
    if kind in ("s", "adaptive_s"):  # Yao et al., Eq. 7
        return np.asarray(standardised(scores, of_models) + standardised(scores, of_tests))
    if kind in ("z", "zt"):
        scores = standardised(scores, of_models)
    return standardised(scores, of_tests) if kind in ("t", "zt") else scores


@stored("normalised_scorer")
@dataclass
class NormalisedScorer:
    """Normalises each take's score by moments of fused scores, or with `per_digit` of its own word's.

    Fusion is a weighted mean, so the first equals normalising the fused score, as Eqs. 7 and 8 read.
    """

    scorer: Scorer
    kind: str
    per_digit: bool
    weighting: str
    top_share: float
    words: int
    cohort_tests: Takes
    cohort_models: list[Model]

    def _context(self, takes: Takes) -> Array:
        return takes.cuts.word if self.per_digit else np.zeros(len(takes), int)

    def with_moments(self, models: list[Model], own: Array | None = None) -> list[Model]:
        """Add each model's moments against the cohort's tests, bar the takes that `own` marks as its speaker's."""
        scores, cuts = self.scorer.score(models, self.cohort_tests), self.cohort_tests.cuts
        if own is not None:
            scores = np.where(own, np.nan, scores)
        whole = fused(scores, cuts, self.weighting)
        parts = [whole]
        if self.per_digit:
            parts = [scores[:, cuts.word == word] if word in cuts.word else scores for word in range(self.words)]
        by_context = np.stack([moments(part, self.top_share) for part in parts], axis=1)
        affinities = moments(whole)[:, :1]  # lets the verifier choose the closer of two cohorts
        return [m | {"moments": z, "affinity": a} for m, z, a in zip(models, by_context, affinities)]

    def enrol(self, enrolments: Sequence[Takes]) -> list[Model]:
        return self.with_moments(self.scorer.enrol(enrolments))

    def score(self, models: Sequence[Model], tests: Takes) -> Array:
        scores, context = self.scorer.score([*models, *self.cohort_models], tests), self._context(tests)
        cohort = scores[len(models) :]
        if self.kind == "zt":
            cohort = standardised(cohort, stacked(self.cohort_models, "moments")[:, context])
        if self.per_digit:
            of_tests = moments(cohort.T, self.top_share)
        else:
            of_tests = moments(fused(cohort, tests.cuts, self.weighting).T, self.top_share)
            of_tests = of_tests[tests.cuts.ordinals()]
        return normalised(self.kind, scores[: len(models)], stacked(models, "moments")[:, context], of_tests)
