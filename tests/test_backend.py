import numpy as np
import pytest
from helpers import takes
from scipy.linalg import subspace_angles
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from spkphon.arrays import seeded, unit_length
from spkphon.backend.calibration import FLOOR, CrossFit, logistic_regression, train_calibration
from spkphon.backend.cosine import Cosine
from spkphon.backend.frames import FrameScorer
from spkphon.backend.lda import LdaKind
from spkphon.backend.normalise import NormalisedScorer
from spkphon.backend.plda import PldaKind, fit_covariances
from spkphon.backend.scatter import Scatter
from spkphon.backend.scorer import fused
from spkphon.backend.vectors import VectorScorer
from spkphon.evaluation.metrics import detection
from spkphon.gmm.bank import Gmm
from spkphon.speaker.background import Background
from spkphon.takes import Cuts


def train_lda(vectors, labels, size, shrinkage):
    return LdaKind(lda_dim=size, shrinkage=shrinkage).fit(vectors, labels)


def train_plda(vectors, labels, size, shrinkage):
    return PldaKind(plda_rank=size, shrinkage=shrinkage).fit(vectors, labels)


def classes(seed, count=300, size=5):
    rng = seeded(seed)
    loadings, noise = rng.normal(size=(2, size, size))
    labels = np.repeat(np.arange(count), rng.integers(1, 8, count))
    vectors = (rng.normal(size=(count, size)) @ loadings)[labels] + rng.normal(size=(len(labels), size)) @ noise
    return vectors, labels, loadings.T @ loadings, noise.T @ noise


@pytest.mark.parametrize("seed", range(3))
def test_plda_em_rises_to_the_planted_model(seed):
    vectors, labels, between, within = classes(seed, 5000)
    *found, objectives = fit_covariances(Scatter.of(vectors, labels), 20)
    assert np.diff(objectives).min() > -1e-6 and objectives[-1] > objectives[0]
    for ours, truth in zip(found, (between, within)):
        assert np.linalg.norm(ours - truth) < 0.08 * np.linalg.norm(truth)


def test_the_plda_score_is_the_ratio_of_eq_5():
    vectors, labels, *_ = classes(0)
    plda, scatter = train_plda(vectors, labels, 5, 0), Scatter.of(unit := unit_length(vectors), labels)
    between, within, _ = fit_covariances(scatter, 10)
    total, (first, second) = between + within, (unit - scatter.mean)[:20].reshape(2, 10, 5)
    same = multivariate_normal(cov=np.block([[total, between], [between, total]])).logpdf(np.hstack([first, second]))
    apart = multivariate_normal(cov=total).logpdf(first) + multivariate_normal(cov=total).logpdf(second)
    ours = np.sum(plda.model_side(unit[:10]) * plda.test_side(unit[10:20]), axis=1)
    np.testing.assert_allclose(ours, same - apart, rtol=1e-3, atol=1e-3)


def test_lda_spans_what_scikit_learn_finds():
    vectors, labels, *_ = classes(0, 30)
    theirs = LinearDiscriminantAnalysis().fit(unit_length(vectors), labels).scalings_[:, :2]
    assert subspace_angles(train_lda(vectors, labels, 2, 0).projection, theirs).max() < 1e-3


@pytest.mark.parametrize("train", [train_lda, train_plda])
@pytest.mark.parametrize("labels", [np.arange(8), np.arange(8) // 2, np.array([0, 0, 0, 1, 2, 3, 4, 5])])
@pytest.mark.parametrize("shrinkage", [0, 1, "auto"])
def test_singular_covariances_give_finite_scores(train, labels, shrinkage):
    vectors = seeded(0).normal(size=(12, 20)).astype(np.float32)
    vectors[:, -1] = 0
    backend = train(vectors[:8], labels, 3, shrinkage)
    embedded = backend.embed(vectors[8:])
    assert np.isfinite(backend.model_side(embedded) @ backend.test_side(embedded).T).all()


def test_fusion_counts_repeats_and_skips_missing_digits():
    scorer = VectorScorer(np.zeros((3, 2), np.float32), [Cosine()])
    models = scorer.enrol([takes([[1, 0], [0, 1]], [0, 1], [0, 0])])
    tests = takes(
        [[1, 0], [0.6, 0.8], [0.6, 0.8], [1, 0], [1, 0]],
        [0, 0, 1, 2, 2],
        [0, 0, 0, 0, 1],
        confidence=[1, 0.5, 0.25, 1, 1],
    )
    scores = scorer.score(models, tests)
    np.testing.assert_allclose(fused(scores, tests.cuts, "equal"), [[2.4 / 3, np.nan]], rtol=1e-6)
    np.testing.assert_allclose(fused(scores, tests.cuts, "confidence"), [[1.5 / 1.75, np.nan]], rtol=1e-6)


@pytest.mark.parametrize("kind", ["z", "t", "zt", "s", "adaptive_s"])
def test_normalisation_of_the_fused_score(kind):
    rng, plain = seeded(kind), VectorScorer(np.zeros((2, 4), np.float32), [Cosine()])

    def strings(count):
        return takes(
            rng.normal(size=(2 * count, 4)), [0, 1] * count, np.arange(2 * count) // 2, confidence=rng.random(2 * count)
        )

    def raw(models, tests):
        return fused(plain.score(models, tests), tests.cuts, "confidence")

    def standard(scores, cohort):
        cohort = np.sort(cohort, axis=1)[:, -15:] if kind == "adaptive_s" else cohort
        return (scores - cohort.mean(1, keepdims=True)) / cohort.std(1, keepdims=True)

    enrolments, tests, cohort_tests = [strings(2) for _ in range(3)], strings(4), strings(30)
    models, cohort = plain.enrol(enrolments), plain.enrol([strings(2) for _ in range(30)])
    z, t = (
        standard(raw(models, tests), raw(models, cohort_tests)),
        standard(raw(models, tests).T, raw(cohort, tests).T).T,
    )
    zt = standard(z.T, standard(raw(cohort, tests), raw(cohort, cohort_tests)).T).T
    scorer = NormalisedScorer(plain, kind, False, "confidence", 0.5 if kind == "adaptive_s" else 1, 2, cohort_tests, [])
    scorer.cohort_models = scorer.with_moments(cohort)
    ours = fused(scorer.score(scorer.enrol(enrolments), tests), tests.cuts, "confidence")
    np.testing.assert_allclose(ours, {"z": z, "t": t, "zt": zt}.get(kind, z + t), atol=1e-4)


def test_gmm_ubm_is_the_mean_frame_likelihood_ratio():
    rng = seeded(0)
    ubm = Gmm(rng.dirichlet(np.ones(4), 1), rng.normal(size=(1, 4, 3)), rng.uniform(0.5, 2, (1, 4, 3)))
    enrolment, test = rng.normal(0.5, 1, (2, 40, 3))

    def joint(frames, means):
        return np.log(ubm.weights[0]) + norm.logpdf(frames[:, None], means, np.sqrt(ubm.variances[0])).sum(2)

    posteriors = np.exp(joint(enrolment, ubm.means[0]) - logsumexp(joint(enrolment, ubm.means[0]), 1, keepdims=True))
    adapted = (16 * ubm.means[0] + posteriors.T @ enrolment) / (16 + posteriors.sum(0)[:, None])
    expected = np.mean(logsumexp(joint(test, adapted), 1) - logsumexp(joint(test, ubm.means[0]), 1))
    scorer = FrameScorer(Background(ubm, 1, 0), 16, 1)
    ours = scorer.score(scorer.enrol([takes(enrolment, [0], [0], [40])]), takes(test, [3, 1], [0, 0], [15, 25]))
    np.testing.assert_allclose(ours, expected, atol=1e-4)


def test_hilam_prefers_the_enrolled_order_of_sounds():
    rng, ubm = seeded(0), Gmm(np.ones((1, 1)), np.zeros((1, 1, 2)), np.ones((1, 1, 2)))
    frames = rng.normal(np.repeat([[1, 0], [-1, 0]], 40, axis=0), 0.5)
    scorer = FrameScorer(Background(ubm, 1, 0), 4, 3)
    models = scorer.enrol([takes(frames, [0, 1], [0, 0], [40, 40])])
    tests = takes(np.tile(frames, (3, 1)), [0, 1, 1, 0, 2, 2], [0, 0, 1, 1, 2, 2], [10, 70] * 3)
    right, swapped, unknown = scorer.score(models, tests)[0, ::2]
    assert right > 0.4 > 0 > swapped and np.isnan(unknown)


def test_calibration_recovers_planted_ratios_and_ignores_unusable_trials():
    target = np.arange(40_000) < 10_000
    llrs = seeded(0).normal(np.where(target, 2, -2), 2)
    scores = np.column_stack([0.3 * llrs + 7, seeded(1).normal(size=len(llrs))])
    scores[::100, 1] = np.nan
    ours = train_calibration(scores, target)(scores)
    assert (ours[::100] == FLOOR).all()
    assert np.abs(ours - llrs)[ours > FLOOR].mean() < 0.1


def test_calibration_of_separable_or_useless_scores():
    target = np.arange(40) < 10
    scores = seeded(0).normal(20.0 * target)[:, None]
    assert 1 < train_calibration(scores, target)(scores)[target].mean() < 6
    assert not train_calibration(-scores, target).trained


def test_five_weak_parts_do_not_outvote_a_strong_one_on_an_easy_dev_set():
    def trials(count, gap, rng):
        target = np.arange(count) < count // 5
        weak = rng.normal(size=(count, 1)) + 0.3 * rng.normal(size=(count, 5))
        return np.column_stack([weak, rng.normal(size=count)]) + target[:, None] * gap * [1, 1, 1, 1, 1, 3], target

    fusion = train_calibration(*trials(200, np.array(8), seeded(0)))
    scores, target = trials(20_000, np.array(1.3), seeded(1))
    assert detection(fusion(scores), target)["eer"] < 1.1 * detection(scores[:, 5], target)["eer"]


def test_cross_fitted_weights_ignore_the_trials_of_both_speakers():
    rng = seeded(0)
    speakers = rng.integers(15, size=(6000, 2))
    target = speakers[:, 0] == speakers[:, 1]
    scores = rng.normal(size=(6000, 2)) + target[:, None] * [3, 1]
    probes = np.array([[0.0, 0], [1, 0], [0, 1]])

    def second_to_first(scores, pair):
        origin, first, second = CrossFit(train_calibration(scores, target), scores, target, speakers)(
            probes, np.tile(pair, (3, 1))
        )
        return (second - origin) / (first - origin)

    spoilt = scores - (speakers == 3).any(axis=1, keepdims=True) * target[:, None] * [9, 0]
    for pair in (3, 3), (3, 7), (12, 3):
        assert second_to_first(spoilt, pair) == pytest.approx(second_to_first(scores, pair))
    assert second_to_first(spoilt, (1, 2)) > 1.5 * second_to_first(scores, (1, 2))


def test_a_margin_stops_half_way_to_the_next_digit_of_its_utterance():
    start, end = np.array([[0.02, 0.54, 1.0, 1.5], [0.5, 1.0, 1.5, 2.0]])
    wider = Cuts(np.array([0, 0, 0, 1]), np.zeros(4, int), start, end, np.ones(4)).widened(50)
    assert wider.start == pytest.approx([0, 0.52, 1.0, 1.45]) and wider.end == pytest.approx([0.52, 1.0, 1.55, 2.05])


@pytest.mark.parametrize(("columns", "gap", "size"), [(1, 2, 30), (1, 50, 1), (4, 1, 30), (3, 0, 0.01)])
def test_logistic_regression_equals_scikit_learn(columns, gap, size):
    rng = seeded(columns, gap)
    target, weight = rng.random(500) < 0.1, rng.uniform(0.1, 2, 500)
    inputs = size * (7 + rng.normal(size=(500, columns)) + gap * target[:, None])
    chance = np.where(target, 0.98, 0.002)
    oracle = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(
        np.tile(inputs, (2, 1)), np.repeat([1, 0], 500), np.concatenate([chance * weight, (1 - chance) * weight])
    )
    coefficients, intercept = logistic_regression(inputs, chance, weight)
    np.testing.assert_allclose(inputs @ coefficients + intercept, oracle.decision_function(inputs), atol=1e-3)
