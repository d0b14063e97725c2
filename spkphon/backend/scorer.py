"""The seam that all systems share: enrol, then score. Normalisation and fusion sit above it."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from spkphon.arrays import Array
from spkphon.takes import Cuts, Takes

Model = dict[str, Array]


class Scorer(Protocol):
    def enrol(self, enrolments: Sequence[Takes]) -> list[Model]: ...

    def score(self, models: Sequence[Model], tests: Takes) -> Array:
        """(models, takes), NaN for a word that the model lacks.

        A scorer that judges utterances whole gives each take its utterance's score.
        """


def stacked(models: Sequence[Model], key: str) -> Array:
    """(models, ...): one array of each model."""
    return np.stack([model[key] for model in models])


def take_weights(cuts: Cuts, kind: str) -> Array:
    """(takes): the weight of each in its utterance's score."""
    if kind == "confidence":
        # Never quite zero, so that a test whose every digit is doubtful still has a score.
        return np.maximum(cuts.confidence, 1e-4).astype(np.float32)
    return (cuts.end - cuts.start if kind == "duration" else np.ones(len(cuts))).astype(np.float32)


def fused(scores: Array, cuts: Cuts, weighting: str) -> Array:
    """The weighted mean over each utterance's usable takes (Yao et al., Eqs. 8 and 10); NaN if it has none."""
    starts = cuts.firsts()
    usable, weights = ~np.isnan(scores), take_weights(cuts, weighting)
    totals = np.add.reduceat(np.where(usable, scores, 0) * weights, starts, axis=1)
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / np.add.reduceat(usable * weights, starts, axis=1))
