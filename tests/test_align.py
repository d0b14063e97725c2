from itertools import combinations

import numpy as np
import pytest
from hmmlearn.base import BaseHMM

from spkphon.align.acoustic import AcousticModel, word_errors
from spkphon.align.dtw import template_model
from spkphon.align.graph import NO_WORD, loop_graph, prompt_graph
from spkphon.align.lexicon import phone_lexicon, whole_words
from spkphon.align.schedule import states_per_word
from spkphon.align.search import chain_scores
from spkphon.align.transforms import mllt
from spkphon.align.tying import tie_states
from spkphon.align.vad import is_speech
from spkphon.arrays import seeded
from spkphon.formats.pronunciations import read_lexicon
from spkphon.gmm.bank import flat

ENGLISH = phone_lexicon(read_lexicon("english"), list("0123456789"))
SMALL = phone_lexicon(read_lexicon("english"), list("028"))


class Oracle(BaseHMM):
    """hmmlearn over the same graph. Its rows need not sum to one here, and emissions enforce the final state."""

    def __init__(self, search, emissions, scale=1.0):
        graph, count = search.graph, len(search.mixtures)
        super().__init__(count)
        self.startprob_, stay, step, arc = (np.exp(scale * w.astype(float)) for w in search.weights)
        self.transmat_ = np.diag(stay) + np.diag(step[1:], 1)
        self.transmat_[graph.arc_sources, graph.arc_targets] = arc
        self.table = scale * emissions[:, search.mixtures].astype(float)
        self.table[-1, np.setdiff1d(np.arange(count), graph.final)] = -1e9

    def _check(self):
        pass

    def _compute_log_likelihood(self, _):
        return self.table


def random_model(lexicon, rng):
    count = lexicon.untied().max() + 1
    model = AcousticModel(lexicon, lexicon.untied(), flat(count, 1), rng.uniform(0.3, 0.9, count))
    return model, rng.normal(-50, 12, (70, count)).astype(np.float32)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("lexicon", [SMALL, whole_words([4, 6, 3])])
def test_viterbi_and_posteriors_equal_hmmlearn(seed, lexicon):
    rng = seeded(seed)
    model, emissions = random_model(lexicon, rng)
    for graph in prompt_graph(lexicon, (0, 0, 2)), loop_graph(lexicon):
        search = model.search(graph)
        path, score = search.best_path(emissions)
        their_score, their_path = Oracle(search, emissions).decode(emissions)
        assert score == pytest.approx(their_score, abs=0.01)
        assert np.array_equal(search.mixtures[path], search.mixtures[their_path])
        wanted = rng.integers(3, size=len(emissions)).astype(np.int32)
        theirs = (Oracle(search, emissions, 0.1).predict_proba(emissions) * (graph.words == wanted[:, None])).sum(1)
        np.testing.assert_allclose(search.word_posteriors(emissions, wanted), theirs, atol=1e-4)


def test_merging_tied_contexts_changes_no_result():
    rng, seen = seeded(0), np.unique(loop_graph(ENGLISH).contexts)
    means = rng.normal(size=len(seen))
    tying = tie_states(ENGLISH, seen, 1000 * np.column_stack([np.ones(len(seen)), means, means**2 + 1]), 80)
    model = AcousticModel(ENGLISH, tying, flat(80, 1), np.full(80, 0.5))
    emissions = rng.normal(-50, 40, (90, 80)).astype(np.float32)
    full, merged = (model.search(loop_graph(ENGLISH, known)) for known in (None, tying))
    assert len(merged.mixtures) < len(full.mixtures) / 2
    assert merged.best_path(emissions)[1] == pytest.approx(full.best_path(emissions)[1])


def test_triphone_contexts_agree_across_every_arc():
    for graph in prompt_graph(ENGLISH, (0, 7, 0, 0, 2)), loop_graph(ENGLISH):
        left, unit, right, _ = np.unravel_index(graph.contexts, ENGLISH.shape)
        for source, target in zip(graph.arc_sources, graph.arc_targets):
            assert graph.words[source] == NO_WORD or right[source] == unit[target]
            assert graph.words[target] == NO_WORD or left[target] == unit[source]


@pytest.mark.parametrize("seed", range(5))
def test_forced_words_come_in_order_with_confidences(seed):
    model, emissions = random_model(ENGLISH, rng := seeded(seed))
    words = tuple(rng.integers(10, size=3).tolist())
    cuts = model.hear(emissions, words, 0.01).cuts
    assert tuple(cuts.word) == words
    assert (cuts.start < cuts.end).all() and (cuts.end[:-1] <= cuts.start[1:] + 1e-9).all()
    assert ((cuts.confidence >= 0) & (cuts.confidence <= 1)).all()
    assert model.hear(emissions[:8], words, 0.01).cuts is None


def test_chain_scores_equal_exhaustive_search():
    emissions = seeded(0).normal(size=(3, 8))
    best = max(
        emissions[0, :a].sum() + emissions[1, a:b].sum() + emissions[2, b:].sum()
        for a, b in combinations(range(1, 8), 2)
    )
    assert chain_scores(emissions)[-1, -1] == pytest.approx(best)


def test_the_tree_splits_only_where_context_matters():
    contexts = np.ravel_multi_index(([1, 2, 3, 1, 2], [4, 4, 4, 5, 5], [0] * 5, [0] * 5), SMALL.shape)
    means = np.array([0, 0, 5, 1, 1.0])
    moments = 1000 * np.column_stack([np.ones(5), means, means**2 + 1])
    tied = tie_states(SMALL, contexts, moments, 1164)[contexts]
    assert tied[0] == tied[1] != tied[2] and tied[3] == tied[4]
    assert np.array_equal(tie_states(SMALL, contexts, moments, 10), SMALL.untied())


def test_mllt_finds_a_planted_rotation():
    rng = seeded(0)
    mixing = rng.normal(size=(4, 4))
    covariances = np.array([mixing @ np.diag(rng.uniform(0.1, 3, 4)) @ mixing.T for _ in range(12)])
    transform = mllt(np.full(12, 100.0), covariances, 200)
    for rotated in transform @ covariances @ transform.T:
        scale = np.sqrt(rotated.diagonal())
        np.testing.assert_allclose(rotated / np.outer(scale, scale), np.eye(4), atol=0.01)


def test_dtw_carries_boundaries_to_stretched_speech():
    rng = seeded(0)
    words, pause = [np.cumsum(rng.normal(size=(20, 6)), axis=0) + 5 for _ in range(3)], np.zeros((12, 6))
    model = template_model(words, pause)
    frames = np.vstack([pause, np.repeat(words[2], 2, axis=0), words[0][::2], pause, words[2]]).astype(np.float32)
    cuts, _ = model.force(model.emissions(frames), (2, 0, 2), 1)
    assert (cuts.start.tolist(), cuts.end.tolist()) == ([12, 52, 74], [52, 62, 94])


def test_voice_detection():
    loud = np.arange(200) % 50 < 20
    assert np.array_equal(is_speech(seeded(0).normal(8, 0.5, 200) + 9 * loud), loud)
    assert is_speech(np.zeros(30)).any()


@pytest.mark.parametrize(("heard", "errors"), [((1, 2, 3), 0), ((1, 3), 1), ((4, 1, 2, 5), 2), ((), 3)])
def test_word_errors(heard, errors):
    assert word_errors((1, 2, 3), heard) == errors


@pytest.mark.parametrize(("frames", "states"), [(10, 8), (30, 15), (90, 20)])
def test_slower_words_get_more_states(frames, states):
    energy = np.tile(np.repeat([0.0, 9.0], [20, frames]), 4) + seeded(0).normal(0, 0.3, 4 * (20 + frames))
    assert states_per_word([energy[:, None]], [4]) == states
