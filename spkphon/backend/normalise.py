"""Score normalisation against a cohort of background speakers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkphon.arrays import Array, groups
from spkphon.backend.scorer import Model, Scorer, fused, stacked
from spkphon.tags import stored
from spkphon.takes import Takes

_LEAST_TOP = 10
NOBODY = -1
_LEAST_LEAD = 3.0
_LEAST_TO_SPARE_TWO = 16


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
    """`by` (..., 2) holds a mean and a deviation, and broadcasts against the scores."""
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


def _leading_speakers(scores: Array, speakers: Array) -> Array:
    """For each model, the speaker whose tests lead the others' by more deviations than chance gives, or NOBODY."""
    usable, spoke = ~np.isnan(scores), (speakers[:, None] == np.unique(speakers)).astype(np.float32)
    counts = usable.astype(np.float32) @ spoke
    means = np.where(counts > 0, np.where(usable, scores, 0) @ spoke / np.maximum(counts, 1), -np.inf)
    closest = np.unique(speakers)[means.argmax(axis=1)]
    others = moments(np.where(speakers == closest[:, None], np.nan, scores))
    # The largest of n normal deviates is seldom much above sqrt(2 log n).
    by_chance = max(_LEAST_LEAD, 0.8 + np.sqrt(2 * np.log(spoke.shape[1])))
    return np.where(standardised(means.max(axis=1), others) > by_chance, closest, NOBODY)


def own_speakers(scores: Array, speakers: Array) -> Array:
    """The cohort speakers that each model seems to be, or NOBODY: (models, 2), as one may stand under two names.

    `scores` (models, tests) are against the cohort's tests, which are by `speakers` (tests).
    """
    first = _leading_speakers(scores, speakers)
    second = _leading_speakers(np.where(speakers == first[:, None], np.nan, scores), speakers)
    enough = len(np.unique(speakers)) >= _LEAST_TO_SPARE_TWO
    return np.column_stack([first, np.where(enough, second, NOBODY)])


@stored("moment_prior")
@dataclass
class MomentPrior:
    """The moments of scores against a few speakers are much a matter of chance, so they are pulled to the usual."""

    speakers: float
    """Its weight, in cohort speakers."""
    share: float
    variances: Array
    """(contexts): one for all takes, or one for each word."""
    means: Array | None = None
    """(contexts), if the means are pulled too."""

    def __call__(self, by: Array, context: Array) -> Array:
        """From moments (..., takes, 2) and the context of each take (takes), to such moments."""
        variances = (1 - self.share) * np.square(by[..., 1]) + self.share * self.variances[context]
        means = by[..., 0] if self.means is None else (1 - self.share) * by[..., 0] + self.share * self.means[context]
        return np.stack([means, np.sqrt(variances)], axis=-1)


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
    test_speakers: Array | None = None
    """(cohort utterances). With the next, it lets a model of a cohort speaker be normalised by the others alone."""
    model_speakers: Array | None = None
    """(cohort models)."""
    prior: MomentPrior | None = None

    def _context(self, takes: Takes) -> Array:
        return takes.cuts.word if self.per_digit else np.zeros(len(takes), int)

    def with_moments(self, models: list[Model], own: Array | None = None) -> list[Model]:
        """Add each model's moments against the cohort's tests, bar its own speaker's.

        `own` (models, cohort takes) marks those, if they are known.
        """
        scores, cuts = self.scorer.score(models, self.cohort_tests), self.cohort_tests.cuts
        if own is not None:
            scores = np.where(own, np.nan, scores)
        whole = fused(scores, cuts, self.weighting)
        added = {"affinity": moments(whole)[:, :1]}  # lets the verifier choose the closer of two cohorts
        if own is None and self.test_speakers is not None:
            added["own_speakers"] = own_speakers(whole, self.test_speakers)
            own = (added["own_speakers"][:, :, None] == self.test_speakers).any(axis=1)
            scores, whole = np.where(own[:, cuts.ordinals()], np.nan, scores), np.where(own, np.nan, whole)
        parts = [whole]
        if self.per_digit:
            parts = [scores[:, cuts.word == word] if word in cuts.word else scores for word in range(self.words)]
        added["moments"] = np.stack([moments(part, self.top_share) for part in parts], axis=1)
        return [model | {key: values[row] for key, values in added.items()} for row, model in enumerate(models)]

    def enrol(self, enrolments: Sequence[Takes]) -> list[Model]:
        return self.with_moments(self.scorer.enrol(enrolments))

    def score(self, models: Sequence[Model], tests: Takes) -> Array:
        """(models, takes). The test's own speaker stays in the cohort, where they only count against an impostor."""
        scores, context = self.scorer.score([*models, *self.cohort_models], tests), self._context(tests)
        scores, cohort = scores[: len(models)], scores[len(models) :]
        if self.kind == "zt":
            cohort = standardised(cohort, stacked(self.cohort_models, "moments")[:, context])
        column = np.arange(len(tests))
        if not self.per_digit:
            cohort, column = fused(cohort, tests.cuts, self.weighting), tests.cuts.ordinals()
        of_models = stacked(models, "moments")[:, context]
        if self.prior:
            of_models = self.prior(of_models, context)

        def against(cohort: Array) -> Array:
            found = moments(cohort.T, self.top_share)[column]
            return self.prior(found, context) if self.prior and self.kind != "zt" else found

        if self.model_speakers is None:
            return normalised(self.kind, scores, of_models, against(cohort))
        skipped, which = np.unique(stacked(models, "own_speakers"), axis=0, return_inverse=True)
        for place, rows in groups(which.ravel()):
            of_tests = against(cohort[~np.isin(self.model_speakers, skipped[place])])
            scores[rows] = normalised(self.kind, scores[rows], of_models[rows], of_tests)
        return scores
