from dataclasses import replace

import numpy as np
import pytest
from helpers import takes
from sklearn.svm import SVC

from spkphon.arrays import seeded
from spkphon.backend import svm_scorer
from spkphon.backend.memory import Memory
from spkphon.backend.nuisance import nuisance_basis
from spkphon.backend.svm_scorer import SvmScorer
from spkphon.backend.svm_solver import train_svm


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cost", [0.01, 1, 30])
@pytest.mark.parametrize(("targets", "count", "size"), [(1, 1, 3), (3, 200, 2), (1, 300, 500), (40, 150, 20)])
def test_the_solver_equals_scikit_learn(seed, cost, targets, count, size):
    """From separable to hopeless, with repeated points, and with impostors that are left out."""
    rng = seeded(seed)
    # On this grid float32 holds the products exactly; with rounding, scikit-learn can cycle for ever.
    points = np.round(256 * rng.normal(size=(targets + count, size)) / np.sqrt(size)) / 256
    if count > 1:
        points[-3:] = points[[0, targets, targets]]
    gram = (points @ points.T).astype(np.float32)
    allowed = (rng.random(count) < 0.8) | (np.arange(count) == 0)
    plane = train_svm(gram[:targets, :targets], gram[:targets, targets:], gram[targets:, targets:], cost, allowed)

    used = np.concatenate([np.arange(targets), targets + np.flatnonzero(allowed)])
    oracle = SVC(C=cost, kernel="precomputed", tol=1e-6, max_iter=10**6).fit(gram[np.ix_(used, used)], used < targets)
    ours = gram @ np.concatenate([plane.own, plane.impostors]) + plane.bias
    np.testing.assert_allclose(ours, oracle.decision_function(gram[:, used]), atol=1e-3)
    np.testing.assert_allclose(plane.on_impostors, ours[targets:], atol=1e-6)
    assert not plane.impostors[~allowed].any()


@pytest.mark.parametrize(
    ("size", "rank", "found"), [(500, 20, 20), (500, 1, 1), (500, 200, 200), (7, 20, 7), (9, 0, 0)]
)
def test_nuisance_directions_equal_an_explicit_svd(size, rank, found):
    rng, speakers = seeded(size), 7 * (np.arange(300) // 6)
    vectors = (2 + rng.normal(size=(300, size))).astype(np.float32)
    within = vectors - vectors.reshape(50, 6, size).mean(axis=1).repeat(6, axis=0)
    theirs = np.linalg.svd(within.astype(float), full_matrices=False)[2][:found].T
    ours = vectors.T @ nuisance_basis(vectors @ vectors.T, speakers, rank)
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=5e-4)


@pytest.mark.parametrize(
    ("gram", "speakers"), [(np.ones((6, 6)), [0, 1] * 3), (np.zeros((6, 6)), [0, 1] * 3), (np.eye(6), range(6))]
)
def test_speakers_who_never_vary_give_no_nuisance(gram, speakers):
    assert nuisance_basis(gram, np.array(speakers), 2).shape == (6, 0)


@pytest.mark.parametrize("kind", ["none", "zt", "svm_s"])
def test_svm_scores_equal_scikit_learn_on_explicit_supervectors(kind):
    rng, speakers = seeded(0), np.arange(40) // 4
    impostors = (rng.normal(size=(10, 4, 6))[speakers] + rng.normal(size=(40, 4, 6))).astype(np.float32)
    enrolled, said = rng.normal(size=(3, 3, 6)), rng.normal(size=(4, 6))
    scorer = SvmScorer(impostors, speakers, np.ones(40, bool), 3, 10, kind)
    # The test says 2, 0, 2 and 3, and the model lacks 3: so the set is {0, 2}.
    models = scorer.enrol([takes(enrolled.reshape(9, 6), [0, 1, 2] * 3, np.arange(9) // 3)])
    ours = scorer.score(models, takes(said, [2, 0, 2, 3], [0] * 4))[0, 0]

    background = impostors[:, [0, 2]].reshape(40, -1).astype(float)
    nuisance = np.linalg.svd(background - background.reshape(10, 4, -1).mean(1)[speakers])[2][:3]
    nap = np.eye(12) - nuisance.T @ nuisance
    background, own = background @ nap, enrolled[:, [0, 2]].reshape(3, -1) @ nap
    test = np.concatenate([said[1], (said[0] + said[2]) / 2])[None] @ nap

    def decide(positives, others, negatives=background):
        svm = SVC(C=10 / background.var(0).sum(), kernel="linear", tol=1e-6)
        svm.fit(np.vstack([positives, negatives]), [1] * len(positives) + [0] * len(negatives))
        scores, cohort = svm.decision_function(others), svm.decision_function(negatives)
        return scores if kind == "none" else (scores - cohort.mean()) / cohort.std()

    expected = decide(own, test)[0]
    if kind == "zt":
        cohort = [decide(background[speakers == s][:3], test, background[speakers != s]) for s in range(10)]
        expected = (expected - np.mean(cohort)) / np.std(cohort)
    elif kind == "svm_s":
        expected = (expected + decide(test, own).mean()) / 2
    assert ours == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("kind", ["t", "zt", "svm_s"])
def test_a_trial_scores_the_same_alone_as_among_others(kind):
    rng, speakers = seeded(1), np.arange(40) // 4
    impostors = rng.normal(size=(40, 4, 60)).astype(np.float32)
    vocabularies, prompts = ([0, 1, 2, 3] * 3, [0, 1], [2, 3] * 2, [0, 1, 2, 3]), ([0, 1], [3, 2], [1, 0], [0, 3, 3])
    enrolments = [takes(rng.normal(size=(len(words), 60)), words, [0] * len(words)) for words in vocabularies]
    tests = takes(rng.normal(size=(9, 60)), np.concatenate(prompts), np.repeat(range(4), [2, 2, 2, 3]))

    def scorer():
        return SvmScorer(impostors, speakers, speakers < 8, 3, 10, kind)

    shared = scorer()
    models = shared.enrol(enrolments)
    together = shared.score(models, tests)
    assert np.array_equal(shared.score(models, tests), together, equal_nan=True)
    for model, row, words in zip(models, together, vocabularies):
        for test, prompt in enumerate(prompts):
            own = np.flatnonzero(tests.cuts.utterance == test)
            np.testing.assert_allclose(scorer().score([model], tests[own])[0], row[own], atol=1e-3)
            assert np.isnan(row[own]).all() == set(words).isdisjoint(prompt)


def test_normalisations_share_the_svms_of_a_model_but_never_those_of_other_impostors(monkeypatch):
    rng, speakers, trained = seeded(2), np.arange(40) // 4, []
    monkeypatch.setattr(svm_scorer, "train_svm", lambda *given: trained.append(1) or train_svm(*given))
    impostors = rng.normal(size=(40, 2, 60)).astype(np.float32)
    first = SvmScorer(impostors, speakers, speakers < 8, 3, 10, "none")
    models = first.enrol([takes(rng.normal(size=(2, 60)), [0, 1], [0, 0])])
    test = takes(rng.normal(size=(2, 60)), [0, 1], [0, 0])

    def svms(**changes):
        trained.clear()
        replace(first, **changes).score(models, test)
        return len(trained)

    assert (svms(), svms(normalisation="z"), svms(normalisation="svm_s"), svms(normalisation="zt")) == (1, 0, 1, 8)
    others = {"impostors": impostors[::-1].copy(), "nap": 2, "cost": 5, "in_cohort": speakers < 7, "top_share": 0.5}
    assert [svms(**{name: value}) for name, value in others.items()] == [1] * len(others)


def test_the_memory_forgets_what_was_used_longest_ago():
    memory, computed = Memory(250_000), []
    for key in "abacab":
        memory(key, lambda key=key: computed.append(key) or np.zeros(100_000, np.uint8))
    assert computed == list("abcb")
