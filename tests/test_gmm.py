import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from spkphon.arrays import seeded
from spkphon.gmm.bank import Gmm, flat
from spkphon.gmm.em import train_gmm, updated
from spkphon.gmm.shortlist import Shortlist


def clusters(seed):
    rng = seeded(seed)
    return (rng.normal(0, 2, (4, 5))[rng.integers(4, size=3000)] + rng.normal(size=(3000, 5))).astype(np.float32)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_one_em_step_equals_scikit_learn():
    frames = clusters(0)
    gmm = Gmm(np.full((1, 4), 0.25), frames[None, :4].astype(float), np.ones((1, 4, 5)))
    start = {"weights_init": gmm.weights[0], "means_init": gmm.means[0], "precisions_init": np.ones((4, 5))}
    oracle = GaussianMixture(4, covariance_type="diag", max_iter=1, reg_covar=0, **start).fit(frames.astype(float))
    ours = updated(gmm, gmm.accumulate(frames, np.zeros(len(frames), int))[0])
    np.testing.assert_allclose(ours.means[0], oracle.means_, atol=1e-4)
    np.testing.assert_allclose(ours.variances[0], oracle.covariances_, rtol=1e-3)
    np.testing.assert_allclose(ours.log_likelihoods(frames)[:, 0], oracle.score_samples(frames), atol=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_the_objective_never_falls(seed):
    frames = clusters(seed)
    states = np.arange(len(frames)) % 2
    gmm, objectives = train_gmm(flat(2, 5), lambda gmm, _: gmm.accumulate(frames, states), 6, 12)
    assert gmm.weights.shape == (2, 6)
    assert np.diff(objectives).min() > -1e-5 and objectives[-1] > objectives[0]


def test_unvisited_states_and_constant_frames_give_no_nan():
    frames = np.vstack([clusters(0)[:5], np.zeros((50, 5), np.float32)])
    states = np.repeat([0, 1], [5, 50])
    gmm, _ = train_gmm(flat(3, 5), lambda gmm, _: gmm.accumulate(frames, states), 16, 3)
    np.testing.assert_allclose(gmm.weights.sum(axis=1), 1)
    assert np.isfinite(gmm.log_likelihoods(clusters(1))).all()


def test_the_shortlist_is_all_but_exact_for_the_states_that_matter():
    rng = seeded(0)
    means = rng.normal(0, 2, (30, 1, 5)) + rng.normal(0, 0.5, (30, 6, 5))
    gmm, frames = Gmm(rng.dirichlet(np.ones(6), 30), means, rng.uniform(0.5, 1, means.shape)), clusters(0)
    exact, ours = gmm.log_likelihoods(frames), Shortlist(gmm, 1)(frames)
    near = exact > exact.max(axis=1, keepdims=True) - 2
    near[:, 0] = True
    assert np.mean(np.abs(exact - ours)[near] < 0.03) > 0.99
