"""The parts of the papers' further systems, each against a direct computation."""

from itertools import combinations

import numpy as np
import pytest
from helpers import takes
from scipy.linalg import block_diag, subspace_angles
from scipy.special import softmax
from scipy.stats import multivariate_normal, norm
from sklearn.covariance import oas

from spkphon.arrays import seeded, unit_length
from spkphon.backend.back_end_kind import BackEndData
from spkphon.backend.joint_density import JointDensity, JointDensityKind, target_trials
from spkphon.backend.plda import PldaKind
from spkphon.backend.scatter import share_of_sphere
from spkphon.errors import SpkphonError
from spkphon.formats import storage
from spkphon.formats.archives import ArchivedTakes, write_archive
from spkphon.gmm.bank import Gmm, flat
from spkphon.pipeline.workers import local_workers
from spkphon.speaker.background import Background
from spkphon.speaker.eigenvoice import Eigenvoice
from spkphon.speaker.hmm_supervector import ChainedBackground, HmmSupervector, chain_posteriors
from spkphon.speaker.jfa import Jfa, JfaExtractor
from spkphon.speaker.senone_ivector import SenoneBackground, SenoneIvector, SenoneNetwork, spliced, train_network
from spkphon.speaker.subspace import Subspace
from spkphon.speaker.supervector import SupervectorExtractor
from spkphon.takes import Cuts
from spkphon.work import Shelf, TrainingSet, Work


@pytest.fixture
def work(tmp_path):
    with local_workers(1) as workers:
        yield Work(workers, Shelf(tmp_path))


def training_set(spoken, speakers, work):
    path = work.shelf.folder / "takes.ark"
    written = write_archive(path, ((str(number), rows) for number, rows in enumerate(spoken.apart())))
    starts, zeros = np.array([location.offset for _, location in written]), np.zeros(len(spoken), int)
    archived = ArchivedTakes(
        [str(path)], spoken.values.shape[1], zeros, starts, zeros, zeros, spoken.lengths, spoken.cuts
    )
    vocabulary = [str(word) for word in range(spoken.cuts.word.max() + 1)]
    return TrainingSet(archived, np.array(speakers), np.unique(speakers), vocabulary, 0)


def random_gmm(rng, states, components, size):
    shape = states, components, size
    return Gmm(rng.dirichlet(np.ones(components), states), rng.normal(size=shape), rng.uniform(0.5, 2, shape))


def joint_densities(gmm, frames):
    """(frames, states, components)."""
    return gmm.weights * norm.pdf(frames[:, None, None], gmm.means, np.sqrt(gmm.variances)).prod(axis=3)


def test_automatic_shrinkage_is_that_of_scikit_learn_and_fades():
    samples, shares = seeded(0).normal(size=(10_000, 20)) * np.linspace(1, 2, 20), []
    for count in (200, 1000, 10_000):
        shares.append(share_of_sphere(samples[:count].T @ samples[:count] / count, count, "auto"))
        assert shares[-1] == pytest.approx(oas(samples[:count], assume_centered=True)[1])
    assert shares[0] > 0.3 and shares[-1] < 0.02 and share_of_sphere(np.eye(20), 100, "auto") < 1


@pytest.mark.parametrize(("size", "singular"), [(4, False), (30, True)])
def test_no_shrinkage_holds_unless_the_covariance_is_all_but_singular(work, size, singular):
    speakers = np.arange(40) // 4
    vectors = takes(seeded(0).normal(size=(40, size)), [0] * 40, np.arange(40))
    data = BackEndData(**vars(training_set(vectors, speakers, work)), per_digit=False, adaptation=None)
    plain, automatic = (PldaKind(plda_rank=3, shrinkage=own).train(data, work).backends[0] for own in (0, "auto"))
    assert np.array_equal(plain.between, automatic.between) == singular == ("notes" in work.facts)


def test_eigenvoices_may_outnumber_the_speakers(work):
    speech = takes(seeded(0).normal(0, 3, (80, 12)).repeat(5, axis=0), [0] * 80, np.arange(80), [5] * 80)
    trained = Eigenvoice(rank=10).train(
        training_set(speech, np.arange(80) % 3, work), Background(flat(1, 12), 1, 0), work
    )
    assert np.linalg.matrix_rank(trained(speech)) == 10


def posteriors_over_all_paths(likelihoods, stay):
    frames, states = likelihoods.shape
    totals = np.zeros((frames, states))
    for moves in combinations(range(1, frames), states - 1):
        path = np.searchsorted(moves, np.arange(frames), "right")
        transitions = np.where(np.diff(path), 1 - stay[path[:-1]], stay[path[:-1]])
        totals[np.arange(frames), path] += transitions.prod() * likelihoods[np.arange(frames), path].prod()
    return totals / totals.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("states", [1, 2])
def test_hmm_supervectors_are_eq_1_over_all_paths(states):
    rng = seeded(states)
    gmm, stay, frames = random_gmm(rng, 2 * states, 2, 2), np.array([0.6, 0.8]), rng.normal(size=(14, 2))
    spoken = takes(frames, [0, 1, 0, 1], [0, 1, 1, 1], [4, 2, 5, 3])
    ours = SupervectorExtractor(ChainedBackground(gmm, states, 0, stay), 4)(spoken)[1:]

    chain, frames = np.arange(2 * states).reshape(2, states)[[1, 0, 1]].ravel(), frames[4:]
    prompt = gmm[chain]
    joint = joint_densities(prompt, frames)
    occupied = posteriors_over_all_paths(joint.sum(2), stay[chain // states])
    posteriors = occupied[:, :, None] * joint / joint.sum(2, keepdims=True)
    adapted = (4 * prompt.means + np.einsum("tik,td->ikd", posteriors, frames)) / (4 + posteriors.sum(0))[:, :, None]
    expected = (adapted - prompt.means) * np.sqrt(prompt.weights[:, :, None] / states / prompt.variances)
    np.testing.assert_allclose(ours, expected.reshape(3, -1), atol=2e-3)


def test_a_boundary_midway_between_frames_is_cut_alike_after_a_ctm():
    ends = np.arange(2, 500) * 0.01
    exact, written = (Cuts(ends, ends, 0 * ends, own, ends) for own in (ends, 0.01 + np.round(ends - 0.01, 3)))
    np.testing.assert_array_equal(exact.frames(0.008, 1000), written.frames(0.008, 1000))


def test_a_chain_with_too_few_frames_goes_as_far_as_it_can():
    np.testing.assert_allclose(chain_posteriors(np.zeros((2, 4)), np.full(4, 0.5)), np.eye(2, 4), atol=1e-6)


def test_jfa_gives_the_joint_posterior_mean():
    rng = seeded(0)
    background, channels = Background(random_gmm(rng, 1, 3, 2), 1, 0), rng.normal(size=(3, 2, 2)).astype(np.float32)
    spoken = takes(rng.normal(size=(30, 2)), [0, 0, 1], [3, 5, 5], [8, 10, 12])
    statistics = background.statistics(spoken)
    counts, sums = statistics.dense(statistics.counts)[1:].repeat(2), statistics.dense(statistics.sums)[1:].ravel()
    loadings = np.hstack([np.tile(channels.reshape(6, 2), (2, 1)), np.eye(12) / 2])  # of x, and both takes' z
    factors = np.linalg.solve(np.eye(14) + loadings.T * counts @ loadings, loadings.T @ sums)
    ours = JfaExtractor(background, 4, Subspace(channels))(spoken)
    np.testing.assert_allclose(ours[1:].ravel(), factors[2:] / 2, atol=1e-4)


def test_jfa_finds_the_planted_channel_and_not_the_voices(work):
    rng, utterances, words = seeded(0), np.arange(400) // 2, np.arange(400) % 2
    speakers, channel = utterances // 10, rng.normal(size=(1, 6))
    voices = rng.normal(size=(20, 1)) @ rng.normal(size=(1, 6)) * 2
    means = voices[speakers] + (rng.normal(size=(200, 1)) @ channel)[utterances]
    speech = takes(rng.normal(means.repeat(20, axis=0)), words, utterances, [20] * 400)
    jfa = Jfa(relevance=1, channel_rank=1).train(
        training_set(speech, speakers, work), Background(flat(1, 6), 1, 0), work
    )
    assert subspace_angles(jfa.channels.matrix[0], channel.T).max() < 0.05


def test_the_joint_density_score_is_a_ratio_of_gaussians():
    rng = seeded(0)
    (a, b), r, (m, t) = rng.uniform(0.3, 1, (2, 4)), rng.uniform(-0.3, 0.9, 4), unit_length(rng.normal(size=(2, 5, 4)))
    apart, cross = block_diag(np.diag(a**2), np.diag(b**2)), np.diag(r * a * b, 4)
    same, different = (
        multivariate_normal(cov=own).logpdf(np.hstack([m, t])) for own in (apart + cross + cross.T, apart)
    )
    density = JointDensity(a, b, r)
    np.testing.assert_allclose(np.sum(density.model_side(m) * density.test_side(t), axis=1), same - different)


def test_the_joint_density_learns_which_dimensions_tell_speakers_apart(work):
    rng, speakers = seeded(0), np.arange(2000) // 5
    tests, enrolled = target_trials(speakers)
    assert (speakers[tests] == speakers[enrolled]).all() and (tests != enrolled).all()
    vectors = rng.normal(size=(2000, 40)) + (rng.normal(size=(400, 40)) * (np.arange(40) < 20))[speakers]
    speech = training_set(takes(vectors, [0] * 2000, np.arange(2000)), speakers, work)
    found = JointDensityKind().train(BackEndData(**vars(speech), per_digit=False, adaptation=None), work).backends[0]
    assert found.correlations[:20].mean() == pytest.approx(1 / np.sqrt(2 * (1 + 1 / 3)), abs=0.04)
    assert abs(found.correlations[20:].mean()) < 0.07


@pytest.mark.parametrize("senones", [2, 4])
def test_the_senone_network_learns_and_is_stored_as_arrays(senones, tmp_path):
    labels = np.arange(4000) % senones
    inputs = (50 + 20 * seeded(0).normal(np.eye(4)[labels], 0.1)).astype(np.float32)
    storage.save(tmp_path / "network.npz", train_network(inputs.copy(), labels, senones, [32], 6, 0))
    assert np.mean(storage.load(tmp_path / "network.npz").logits(inputs).argmax(axis=1) == labels) > 0.99


def test_senone_statistics_follow_the_network():
    rng = seeded(0)
    gmm, weights = random_gmm(rng, 4, 2, 2), rng.normal(0, 0.2, (6, 4))
    spoken = takes(rng.normal(size=(30, 2)), [1, 0, 1], [0, 0, 1], [8, 10, 12])
    frames, later = spoken.values[18:], np.arange(12)
    inputs = np.hstack([frames[np.maximum(later - 4, 0)], frames, frames[np.minimum(later + 4, 11)]])
    np.testing.assert_array_equal(spliced(spoken)[18:], inputs)

    joint = joint_densities(gmm[2:], frames)
    posteriors = softmax(inputs @ weights[:, 2:], axis=1)[:, :, None] * joint / joint.sum(2, keepdims=True)
    whitened = (frames[:, None, None] - gmm.means[2:]) / np.sqrt(gmm.variances[2:])
    ours = SenoneBackground(gmm, 2, 0, SenoneNetwork([weights], [np.zeros(4)])).statistics(spoken)
    expected = (posteriors[..., None] * whitened).sum(0).reshape(4, 2)
    np.testing.assert_allclose(ours.dense(ours.sums)[2], expected, atol=1e-4)


@pytest.mark.parametrize(("kind", "models"), [(HmmSupervector, 1), (SenoneIvector, 2), (Jfa, 2)])
def test_a_background_of_the_wrong_shape_is_refused(work, kind, models):
    speech = training_set(takes(np.zeros((2, 3)), [0, 1], [0, 1]), [0, 1], work)
    with pytest.raises(SpkphonError, match=r"ubm\.per_digit"):
        kind().train(speech, Background(flat(models, 3), 1, 0), work)
