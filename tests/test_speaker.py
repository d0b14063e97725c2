import numpy as np
import pytest
from helpers import takes
from scipy.linalg import subspace_angles
from scipy.special import softmax
from scipy.stats import multivariate_normal, norm

from spkphon.arrays import seeded
from spkphon.gmm.bank import Gmm
from spkphon.speaker import packed
from spkphon.speaker.background import Background, train_background
from spkphon.speaker.sparse import weighted_sums
from spkphon.speaker.statistics import Statistics
from spkphon.speaker.subspace import Subspace
from spkphon.speaker.supervector import SupervectorExtractor
from spkphon.speaker.total_variability import objective, train_subspace


def planted(seed, count=600, shape=(12, 6, 5)):
    """Statistics of takes that each touch some of the Gaussians, with the matrix that made them."""
    rng = seeded(seed)
    matrix = rng.normal(0, 0.4, shape).astype(np.float32)
    counts = rng.integers(1, 6, (shape[0], count)) * (rng.random((shape[0], count)) < 0.5)
    component, take = np.nonzero(counts)
    n = counts[component, take].astype(np.float32)
    shifts = np.einsum("edr,er->ed", matrix[component], rng.normal(size=(count, shape[2]))[take])
    sums = n[:, None] * shifts + np.sqrt(n)[:, None] * rng.normal(size=shifts.shape)
    return Statistics(
        count, np.searchsorted(component, np.arange(shape[0] + 1)), take, n, sums.astype(np.float32)
    ), matrix


@pytest.mark.parametrize("size", [1, 2, 15, 16, 33, 100, 400])
@pytest.mark.parametrize("condition", [10, 1e5])
def test_packed_algebra_equals_lapack(size, condition):
    rng = seeded(size)
    rows = (rng.normal(size=(size // 2 + 1, size)) * np.sqrt(condition / size) / 2).astype(np.float32)
    matrix = packed.pack(np.eye(size))
    packed.add_gram(matrix, rows)
    square = packed.unpack(matrix, size).astype(float)
    np.testing.assert_allclose(square, np.eye(size) + rows.T @ rows, atol=1e-6 * condition)

    given = rng.normal(size=(2, 3, size)).astype(np.float32)
    inverse, solved, matrices = np.linalg.inv(square), given.copy(), np.array([matrix, matrix])
    packed.solve(matrices, solved)
    np.testing.assert_allclose(solved, given @ inverse, atol=1e-6 * condition)

    means = given[:, 0].copy()
    assert packed.to_moments(matrices, means) == pytest.approx(2 * np.linalg.slogdet(square)[1], abs=1e-5 * condition)
    np.testing.assert_allclose(means, given[:, 0] @ inverse, atol=1e-6 * condition)
    covariance = packed.unpack(matrices[1], size) - np.outer(means[1], means[1])
    np.testing.assert_allclose(covariance, inverse, atol=2e-7 * condition)


def test_packed_algebra_refuses_what_it_cannot_solve():
    with pytest.raises(np.linalg.LinAlgError):
        packed.solve(packed.pack(np.array([[1, 2], [2, 1]]))[None], np.ones((1, 1, 2), np.float32))
    with pytest.raises(TypeError):
        packed.add_gram(packed.pack(np.eye(2)), np.ones((3, 2)))


@pytest.mark.parametrize("width", [64, 320])
@pytest.mark.parametrize("add", [False, True])
def test_sparse_sums_equal_a_matrix_product(width, add):
    rng = seeded(width)
    weights = (rng.normal(size=(9, 13)) * (rng.random((9, 13)) < np.linspace(0, 1, 9)[:, None])).astype(np.float32)
    dense, out = rng.standard_normal((13, width), np.float32), np.ones((9, width), np.float32)
    weighted_sums(weights, dense, out, add)
    np.testing.assert_allclose(out, weights @ dense + add, atol=1e-5)


def test_an_exact_iteration_equals_the_textbook_update():
    statistics, matrix = planted(0, 150, (12, 6, 40))
    start = seeded("subspace").standard_normal(matrix.shape, np.float32).astype(float) * 0.5 / np.sqrt(40)
    counts, sums = statistics.dense(statistics.counts), statistics.dense(statistics.sums)
    covariances = np.linalg.inv(np.eye(40) + np.tensordot(counts, start.transpose(0, 2, 1) @ start, 1))
    means = np.einsum("trs,ts->tr", covariances, np.einsum("cdr,tcd->tr", start, sums))
    second = covariances + means[:, :, None] * means[:, None]
    updated = np.einsum("tcd,tr->cdr", sums, means) @ np.linalg.inv(np.tensordot(counts.T, second, 1))
    ours = train_subspace([lambda: statistics], matrix.shape, 1, False).subspace.matrix
    np.testing.assert_allclose(ours, updated @ np.linalg.cholesky(second.mean(axis=0)), atol=1e-3)


def test_the_seed_changes_the_random_starts():
    statistics, matrix = planted(0, 50)
    speech = takes(seeded(0).normal(size=(300, 6)), [0], [0], [300])
    sizes = {"dimension": 6, "components": 4, "iterations": 1, "min_posterior": 0}
    for train in (
        lambda **seed: train_subspace([lambda: statistics], matrix.shape, 1, False, **seed).subspace.matrix,
        lambda **seed: train_background([lambda: speech], **sizes, **seed).gmm.means,
    ):
        assert np.array_equal(train(), train(seed=0))
        assert not np.allclose(train(), train(seed=1))


@pytest.mark.parametrize("rank", [1, 4, 5])
def test_ivectors_and_objective_equal_the_closed_form(rank):
    statistics, matrix = planted(0, 20, (12, 6, rank))
    flat, expected = matrix.reshape(-1, rank).astype(float), 0
    ours = Subspace(matrix).posterior_means(statistics)
    for mean, counts, sums in zip(ours, statistics.dense(statistics.counts), statistics.dense(statistics.sums)):
        n, f = np.repeat(counts, 6), sums.ravel()
        np.testing.assert_allclose(mean, np.linalg.solve(np.eye(rank) + flat.T * n @ flat, flat.T @ f), atol=1e-4)
        loading, scaled = np.sqrt(n[n > 0, None]) * flat[n > 0], f[n > 0] / np.sqrt(n[n > 0])
        covariance = np.eye(len(scaled)) + loading @ loading.T
        expected += multivariate_normal(cov=covariance).logpdf(scaled) - norm.logpdf(scaled).sum()
    assert objective(Subspace(matrix), [lambda: statistics]) == pytest.approx(
        expected / statistics.counts.sum(), rel=1e-4
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fast", [False, True])
def test_training_recovers_a_planted_matrix(seed, fast):
    statistics, matrix = planted(seed, 2000)
    trained = train_subspace([lambda: statistics], matrix.shape, 10, fast)
    ours, truth = (m.reshape(-1, 5) for m in (trained.subspace.matrix, matrix))
    assert np.degrees(subspace_angles(ours, truth)).max() < 6
    assert np.linalg.norm(ours @ ours.T - truth @ truth.T) < 0.15 * np.linalg.norm(truth @ truth.T)


@pytest.mark.parametrize("seed", range(3))
def test_exact_em_never_falls_and_fast_em_ends_no_lower(seed):
    statistics, matrix = planted(seed, 400, (24, 10, 30))
    exact, fast = (train_subspace([lambda: statistics], matrix.shape, 10, fast) for fast in (False, True))
    assert len(exact.objectives) == 10 and np.diff(exact.objectives).min() > -1e-6
    plain, ours = (objective(trained.subspace, [lambda: statistics]) for trained in (exact, fast))
    assert ours >= plain - 1e-3 * abs(plain)


def test_a_gaussian_that_nothing_visits_gives_no_nan():
    statistics, _ = planted(0)
    statistics.bounds = np.append(statistics.bounds, statistics.bounds[-1])
    for fast in False, True:
        assert np.isfinite(train_subspace([lambda: statistics], (13, 6, 5), 3, fast).subspace.matrix).all()


def test_supervectors_follow_eq_1():
    rng = seeded(0)
    gmm = Gmm(rng.dirichlet(np.ones(4), 2), rng.normal(size=(2, 4, 3)), rng.uniform(0.5, 2, (2, 4, 3)))
    speech = takes(rng.normal(size=(50, 3)), [1, 0], [0, 0], [30, 20])
    ours = SupervectorExtractor(Background(gmm, 1, 0), 16)(speech)
    for vector, word, frames in zip(ours, (1, 0), np.split(speech.values, [30])):
        mean, deviation = gmm.means[word], np.sqrt(gmm.variances[word])
        posteriors = softmax(np.log(gmm.weights[word]) + norm.logpdf(frames[:, None], mean, deviation).sum(2), axis=1)
        counts = posteriors.sum(0)[:, None]
        adapted = 16 / (counts + 16) * mean + posteriors.T @ frames / (counts + 16)
        np.testing.assert_allclose(
            vector, (np.sqrt(gmm.weights[word])[:, None] * (adapted - mean) / deviation).ravel(), atol=1e-5
        )


def test_a_digit_hmm_finds_its_states():
    rng = seeded(0)
    lengths = rng.integers(3, 20, (60, 3))
    truth = np.repeat(np.tile([0, 1, 2], 60), lengths.ravel())
    speech = takes(rng.normal(6.0 * truth[:, None], 1, (len(truth), 2)), [0] * 60, range(60), lengths.sum(1))
    background = train_background([lambda: speech], dimension=2, components=1, iterations=6, min_posterior=0, states=3)
    assert np.mean(background.frame_states(speech) == truth) > 0.99
