"""Frame likelihood ratios of MAP-adapted models: GMM-UBM, and HiLAM with its state for each word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from spkphon.align.search import chain_scores
from spkphon.arrays import Array, groups, offsets
from spkphon.backend.back_end_kind import BackEndData, BackEndKind
from spkphon.backend.scorer import Model
from spkphon.errors import SpkphonError
from spkphon.gmm.bank import expanded, map_offsets
from spkphon.speaker.background import Background
from spkphon.tags import stored
from spkphon.takes import Takes
from spkphon.work import Work

TOP_GAUSSIANS = 5
_UTTERANCES_AT_ONCE = 64


@stored("frame_scorer")
@dataclass
class FrameScorer:
    background: Background
    relevance: float
    words: int
    """1 for GMM-UBM. Otherwise the speaker's GMM is adapted again to each word."""

    def _shifts(self, background: Background, takes: Takes, owners: Array) -> Array:
        """MAP's move of the means for each owner, in deviations."""
        statistics = background.statistics(takes, owners)
        return statistics.dense(map_offsets(statistics.counts, statistics.sums, self.relevance))

    def _model(self, takes: Takes) -> Model:
        ubm = self.background.gmm
        deviations = np.sqrt(ubm.variances)
        shifts = np.repeat(self._shifts(self.background, takes, np.zeros(len(takes), int)), self.words, axis=0)
        if self.words > 1:  # a word that was never enrolled keeps the speaker's GMM
            speaker = replace(self.background, gmm=replace(ubm, means=ubm.means + shifts[:1] * deviations))
            further = self._shifts(speaker, takes, takes.cuts.word)
            shifts[: len(further)] += further
        # With shared variances, a Gaussian's log-likelihood ratio is linear in [1, x].
        constants = -np.sum(shifts * (ubm.means / deviations + shifts / 2), axis=2, keepdims=True)
        known = np.isin(np.arange(self.words), takes.cuts.word) | (self.words == 1)
        return {"ratios": np.concatenate([constants, shifts / deviations], axis=2, dtype=np.float32), "known": known}

    def enrol(self, enrolments: Sequence[Takes]) -> list[Model]:
        """A model holds `ratios` (words, components, 1 + dim), and which words are `known`."""
        return [self._model(takes) for takes in enrolments]

    def _top(self, terms: Array) -> tuple[Array, Array]:
        """Each frame's likeliest Gaussians in the UBM, and their posteriors among themselves."""
        posteriors = np.ascontiguousarray(self.background.gmm.posteriors(terms, 0)[0].T)
        count = min(TOP_GAUSSIANS, posteriors.shape[1])
        top = np.argpartition(posteriors, -count, axis=1)[:, -count:]
        weights = np.take_along_axis(posteriors, top, axis=1)
        return top, weights / weights.sum(axis=1, keepdims=True)

    @staticmethod
    def _frame_ratios(ratios: Array, terms: Array, top: Array, weights: Array) -> Array:
        """(frames, models), from `ratios` (components, models, 1 + dim)."""
        total = np.zeros((len(terms), ratios.shape[1]), np.float32)
        for component, entries in groups(top.ravel()):
            frames = entries // top.shape[1]
            exponents = terms[frames] @ ratios[component].T
            np.exp(np.clip(exponents, -40, 80, out=exponents), out=exponents)
            exponents *= weights.ravel()[entries, None]
            total[frames] += exponents
        return np.asarray(np.log(total, out=total))

    def _utterance_scores(self, ratios: Array, known: Array, tests: Takes) -> Array:
        whole, terms = tests.whole(), expanded(tests.values)
        (top, weights), linear = self._top(terms), terms[:, : ratios.shape[3]]
        if self.words == 1:
            by_frame = self._frame_ratios(ratios[0], linear, top, weights)
            return np.asarray(np.add.reduceat(by_frame, whole.bounds[:-1]) / whole.lengths[:, None])
        prompts = [tests.cuts.word[members] for _, members in groups(tests.cuts.utterance)]
        emissions = {}
        for word in np.unique(tests.cuts.word):
            saying = np.array([word in prompt for prompt in prompts])
            rows = whole.by_row(saying)
            by_frame = self._frame_ratios(ratios[word], linear[rows], top[rows], weights[rows])
            emissions[word] = np.split(by_frame, offsets(whole.lengths * saying)[1:-1])
        scores = np.empty((len(whole), len(known)), np.float32)
        for place, prompt in enumerate(prompts):
            best = chain_scores(np.stack([emissions[word][place] for word in prompt]))[-1, -1]
            scores[place] = np.where(known[:, prompt].any(axis=1), best / whole.lengths[place], np.nan)
        return scores

    def score(self, models: Sequence[Model], tests: Takes) -> Array:
        """(models, takes): each take has the mean log-likelihood ratio of its utterance's frames."""
        ratios = np.stack([model["ratios"] for model in models], axis=2)
        known = np.stack([model["known"] for model in models])
        place = tests.cuts.ordinals()
        blocks = groups(place // _UTTERANCES_AT_ONCE)
        return np.concatenate([self._utterance_scores(ratios, known, tests[rows]) for _, rows in blocks])[place].T


class GmmKind(BackEndKind):
    """GMM-UBM: the likelihood ratio of a MAP-adapted GMM, frame by frame."""

    kind: str = "gmm"
    scores_frames: ClassVar[bool] = True
    by_word: ClassVar[bool] = False

    def train(self, data: BackEndData, work: Work) -> FrameScorer:
        if data.adaptation is None:
            raise SpkphonError(f"backend.kind {self.kind} needs an extractor of kind frames. Give it with --extractor.")
        words = len(data.vocabulary) if self.by_word else 1
        return FrameScorer(data.adaptation.background, data.adaptation.relevance, words)


class HilamKind(GmmKind):
    """HiLAM: the speaker's GMM is adapted again to each digit, and the prompt is scored by Viterbi."""

    kind: str = "hilam"
    by_word: ClassVar[bool] = True
