"""HMM supervectors (Novoselov et al., Section 2.2): Eq. 1 on the statistics of forward-backward posteriors.

The prompt's digit models are chained from left to right over the utterance's speech, so a frame near a boundary
counts towards both digits. The segmentation says only which frames are speech, and trains the digit models.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from spkphon.arrays import Array
from spkphon.errors import SpkphonError
from spkphon.speaker.background import Background, Occupancy
from spkphon.speaker.supervector import Supervector, SupervectorExtractor
from spkphon.tags import stored
from spkphon.takes import Takes
from spkphon.work import TrainingSet, Work

_MOST_WORDS = 16  # in one chain: hmmlearn's transitions are dense, so its work grows with their square
_LEAST_SHARE = 1e-3
_COST_OF_STOPPING_SHORT = 1e6


@cache
def _given_emissions() -> Any:
    """hmmlearn's HMM, for observations that are already the states' log-likelihoods."""
    from hmmlearn.base import BaseHMM

    class GivenEmissions(BaseHMM):  # type: ignore[misc]
        def _compute_log_likelihood(self, emissions: Array) -> Array:
            return emissions

    return GivenEmissions


def chain_posteriors(emissions: Array, stay: Array) -> Array:
    """(frames, states), over the paths from the first state to the last.

    `emissions` (frames, states) are log-likelihoods, and `stay` (states) the probabilities of the self-loops.
    """
    states = len(stay)
    # Every row of hmmlearn's transitions must add up to 1, so the last state leads to one that emits nothing.
    hmm = _given_emissions()(states + 1)
    hmm.startprob_ = np.eye(states + 1)[0]
    hmm.transmat_ = np.diag([*stay, 1]) + np.diag(1 - stay, 1)
    table = np.column_stack([emissions, np.full(len(emissions), -_COST_OF_STOPPING_SHORT * states)])
    # It has no final states either. With fewer frames than states, the path now goes as far as it can.
    table[-1, :states] -= _COST_OF_STOPPING_SHORT * np.arange(states)[::-1]
    return np.asarray(hmm.predict_proba(table)[:, :states])


@stored("chained_background")
@dataclass
class ChainedBackground(Background):
    stay: Array
    """(words): the probability of staying in one of the word's states."""

    def _chain_occupancy(self, takes: Takes, members: Array) -> Occupancy:
        """Of some consecutive takes of one utterance."""
        first, end = takes.bounds[members[0]], takes.bounds[members[-1] + 1]
        words = takes.cuts.word[members]
        chain = (words[:, None] * self.states + np.arange(self.states)).ravel()
        emissions = self.gmm[chain].log_likelihoods(takes.values[first:end])
        shares = chain_posteriors(emissions, np.repeat(self.stay[words], self.states))
        frame, place = np.nonzero(shares > _LEAST_SHARE)
        return Occupancy(first + frame, members[place // self.states], chain[place], shares[frame, place])

    def occupancy(self, takes: Takes) -> Occupancy:
        starts = np.flatnonzero(takes.cuts.places() % _MOST_WORDS == 0)
        chains = np.split(np.arange(len(takes)), starts[1:])
        return Occupancy(*map(np.concatenate, zip(*(self._chain_occupancy(takes, members) for members in chains))))


class HmmSupervector(Supervector):
    """The means of the prompt's HMM after MAP adaptation, from forward-backward posteriors. Needs `ubm.per_digit`."""

    kind: str = "hmm_supervector"

    def train(self, speech: TrainingSet, background: Background, work: Work) -> SupervectorExtractor:
        if background.words < len(speech.vocabulary):
            raise SpkphonError(f"extractor.kind {self.kind} needs a model for each digit. Turn on ubm.per_digit.")
        words = speech.takes.cuts.word
        frames = np.bincount(words, speech.takes.lengths, background.words)
        departures = np.bincount(words, minlength=background.words) * background.states
        stay = 1 - (departures + 1) / (np.maximum(frames, departures) + 2)
        chained = ChainedBackground(background.gmm, background.states, background.min_posterior, stay)
        return SupervectorExtractor(chained, self.relevance)
