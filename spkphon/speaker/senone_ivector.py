"""DNN i-vectors, after Yan et al. (2017): a network, and no HMM, shares each frame among its digit's states.

The senones are the states of the digits' HMMs, and the network learns their Viterbi alignment. Within a state, the
Gaussians divide a frame's share as they always do.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from spkphon.arrays import Array, groups, seeded
from spkphon.errors import SpkphonError
from spkphon.speaker.background import Background, Occupancy
from spkphon.speaker.factors import SubspaceExtractor
from spkphon.speaker.ivector import Ivector
from spkphon.tags import stored
from spkphon.takes import Takes
from spkphon.work import TrainingSet, Work

_CONTEXT = np.array([-4, 0, 4])
_MOST_FRAMES = 200_000
_BATCH = 256
_LEARNING_RATE = 2e-3
_LEAST_SHARE = 0.02


def spliced(takes: Takes) -> Array:
    """(frames, 3 x dim): each frame between two neighbours. A take's first and last frames stand in beyond it."""
    first, last = takes.by_row(takes.bounds[:-1]), takes.by_row(takes.bounds[1:] - 1)
    rows = np.clip(np.arange(len(takes.values))[:, None] + _CONTEXT, first[:, None], last[:, None])
    return np.asarray(takes.values[rows].reshape(len(rows), -1))


@stored("senone_network")
@dataclass
class SenoneNetwork:
    """Layers with rectifiers between them."""

    weights: list[Array]
    """(inputs, outputs) each."""
    biases: list[Array]

    def logits(self, inputs: Array) -> Array:
        """(frames, senones), from spliced frames."""
        for weights, bias in zip(self.weights[:-1], self.biases[:-1]):
            inputs = np.maximum(inputs @ weights + bias, 0)
        return np.asarray(inputs @ self.weights[-1] + self.biases[-1])


def train_network(
    inputs: Array, labels: Array, senones: int, hidden: list[int], epochs: int, seed: int
) -> SenoneNetwork:
    """From spliced frames (frames, n), which are overwritten, and the senone of each."""
    from sklearn.neural_network import MLPClassifier

    mean, deviation = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 1e-6)
    inputs -= mean
    inputs /= deviation
    rng = seeded("senones", seed=seed)
    network = MLPClassifier(hidden, learning_rate_init=_LEARNING_RATE, random_state=rng.integers(1 << 31))
    classes = np.arange(max(senones, 3))  # scikit-learn gives two classes a single output
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(len(inputs)), 1 + len(inputs) // (64 * _BATCH)):
            network.batch_size = min(_BATCH, len(rows))
            network.partial_fit(inputs[rows], labels[rows], classes=classes)
    weights, biases = network.coefs_, network.intercepts_
    weights[0] /= deviation[:, None]  # the first layer takes over the standardisation
    biases[0] -= mean @ weights[0]
    return SenoneNetwork(weights, biases)


@stored("senone_background")
@dataclass
class SenoneBackground(Background):
    network: SenoneNetwork

    def _word_occupancy(self, takes: Takes, word: int, members: Array) -> Occupancy:
        """The digit is known, so only its own senones compete for a frame."""
        from scipy.special import softmax

        own, senones = takes[members], word * self.states + np.arange(self.states)
        shares = softmax(self.network.logits(spliced(own))[:, senones], axis=1)
        shares[shares < _LEAST_SHARE] = 0
        shares /= shares.sum(axis=1, keepdims=True)
        row, state = np.nonzero(shares)
        frame = row + own.by_row(takes.bounds[members] - own.bounds[:-1])[row]
        return Occupancy(frame, own.by_row(members)[row], senones[state], shares[row, state])

    def occupancy(self, takes: Takes) -> Occupancy:
        parts = (self._word_occupancy(takes, *word) for word in groups(self.model_of(takes.cuts.word)))
        return Occupancy(*map(np.concatenate, zip(*parts)))


class SenoneIvector(Ivector):
    """An i-vector whose statistics come from a network's posteriors of the `ubm.states` states of each digit."""

    kind: str = "senone_ivector"
    senone_layers: list[Annotated[int, Field(ge=1, le=2048)]] = Field([128, 128], min_length=1, max_length=8)
    """Units in each hidden layer of the network."""
    senone_epochs: int = Field(3, ge=1, le=100)
    """Passes over a sample of about 200,000 frames at most."""

    def train(self, speech: TrainingSet, background: Background, work: Work) -> SubspaceExtractor:
        if background.states < 2:
            raise SpkphonError(f"extractor.kind {self.kind} needs senones. Set ubm.per_digit, and ubm.states above 1.")
        takes = speech.takes
        wanted = max(1, len(takes) * _MOST_FRAMES // int(takes.lengths.sum()))
        sample = takes[np.sort(seeded("senone sample", seed=speech.seed).permutation(len(takes))[:wanted])]()
        labels, senones = background.frame_states(sample), len(background.gmm.weights)
        network = train_network(spliced(sample), labels, senones, self.senone_layers, self.senone_epochs, speech.seed)
        heard = SenoneBackground(background.gmm, background.states, background.min_posterior, network)
        return super().train(speech, heard, work)
