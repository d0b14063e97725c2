"""The joint-density back end, after Stafylakis, Alam and Kenny (2016).

A model's vector m and a test's vector t are taken to be jointly Gaussian, with covariances that are measured on
target trials. In a nontarget trial they have the same variances and are independent. Each dimension is treated alone,
so the vectors may be far longer than there are examples. With m and t divided by their deviations, and a correlation
of r, the log ratio of the two densities is

    (r m t  -  r^2 (m^2 + t^2) / 2) / (1 - r^2)  -  log(1 - r^2) / 2
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from spkphon.arrays import Array, groups, sum_by, unit_length
from spkphon.backend.back_end_kind import BackEndData
from spkphon.backend.vectors import Comparison, VectorKind, VectorScorer
from spkphon.errors import SpkphonError
from spkphon.formats.archives import ArchivedTakes
from spkphon.sharding import added, shard_count
from spkphon.tags import stored
from spkphon.work import Work

_TAKES_PER_SHARD = 2000
_ENROLMENT_TAKES = 3
_PRIOR_TRIALS = 100
_MOST_CORRELATION = 0.99


@stored("joint_density")
@dataclass
class JointDensity:
    """Each field is (dim). The two sides are laid out so that their dot product is the score above."""

    model_deviations: Array
    test_deviations: Array
    correlations: Array

    def embed(self, vectors: Array) -> Array:
        return unit_length(vectors)

    def _alone(self, standardised: Array) -> Array:
        squares = self.correlations**2
        return np.asarray(-0.5 * standardised**2 @ (squares / (1 - squares)))

    def model_side(self, means: Array) -> Array:
        r, m = self.correlations, unit_length(means) / self.model_deviations
        own = self._alone(m) - 0.5 * np.log1p(-(r**2)).sum()
        return np.column_stack([m * (r / (1 - r**2)), own, np.ones_like(own)])

    def test_side(self, embedded: Array) -> Array:
        t = embedded / self.test_deviations
        own = self._alone(t)
        return np.column_stack([t, np.ones_like(own), own])


def target_trials(classes: Array) -> tuple[Array, Array]:
    """Each take is a test against up to three others of its class, spread evenly. Returns (test, enrolled) pairs."""
    pairs = [np.zeros((2, 0), int)]
    for _, members in groups(classes):
        others = min(_ENROLMENT_TAKES, len(members) - 1)
        steps = np.arange(1, others + 1) * len(members) // (others + 1)
        pairs += [np.array([members, np.roll(members, step)]) for step in steps]
    tests, enrolled = np.concatenate(pairs, axis=1)
    return tests, enrolled


def trial_moments(vectors: Array, classes: Array) -> tuple[Array, Array]:
    """The sums of m m, t t and m t over target trials, (3, dim), and how many those are."""
    vectors, (tests, enrolled) = unit_length(vectors), target_trials(classes)
    tested = np.unique(tests)
    m, t = unit_length(sum_by(tests, vectors[enrolled], len(vectors))[tested]), vectors[tested]
    return np.array([(a * b).sum(axis=0, dtype=np.float64) for a, b in ((m, m), (t, t), (m, t))]), np.array(len(t))


def joint_density(sums: Array, trials: int) -> JointDensity:
    """Each dimension also gets some trials' worth of the mean dimension, for those that few takes touch."""
    of_models, of_tests, of_both = (sums + _PRIOR_TRIALS * sums.mean(axis=1, keepdims=True) / trials) / (
        trials + _PRIOR_TRIALS
    )
    deviations = np.sqrt(np.maximum([of_models, of_tests], 1e-20)).astype(np.float32)
    correlations = np.clip(of_both / deviations[0] / deviations[1], -_MOST_CORRELATION, _MOST_CORRELATION)
    return JointDensity(deviations[0], deviations[1], correlations.astype(np.float32))


def _shard_moments(centres: Array, shard: tuple[ArchivedTakes, Array]) -> tuple[Array, Array]:
    load, classes = shard
    return trial_moments(load().values - centres[load.cuts.word], classes)


class JointDensityKind(VectorKind):
    """The joint density of a model's vector and a test's, one dimension at a time."""

    kind: str = "joint_density"

    def train(self, data: BackEndData, work: Work) -> VectorScorer:
        self.require_speakers(data)
        centres, classes = self.centres(data, work), data.classes
        densities: list[Comparison] = []
        for rows in data.spaces():
            turn = data.speakers[rows] % shard_count(len(rows), _TAKES_PER_SHARD)
            shards = [(data.takes[rows[own]], classes[rows[own]]) for _, own in groups(turn)]
            sums, trials = added(work.workers(partial(_shard_moments, centres), shards))
            if not trials:
                raise SpkphonError(
                    f"backend.kind {self.kind} needs training speakers who repeat a word. Add recordings."
                )
            densities.append(joint_density(sums, int(trials)))
        return VectorScorer(centres, densities, self.backoff)
