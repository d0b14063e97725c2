"""I-vectors (Yao et al., Eqs. 1 and 9). total_variability.py derives their training."""

import numpy as np

from spkphon.arrays import Array
from spkphon.speaker.background import Background
from spkphon.speaker.extractor_kind import Unit
from spkphon.speaker.factors import FactorKind, SubspaceExtractor
from spkphon.work import TrainingSet, Work


def _whitening(covariance: Array) -> Array:
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)).T, np.float32)


class Ivector(FactorKind):
    """The posterior mean of w in M = m + T w."""

    kind: str = "ivector"
    train_on: Unit = "digit"
    """What trains the T-matrix: digits (Eq. 9, /phon.) or utterances (Eq. 1, /con.)."""
    whiten_uncertainty: bool = False
    """Normalise i-vectors by their mean posterior covariance."""

    @property
    def trains_on_utterances(self) -> bool:
        return self.train_on == "utterance"

    def vector_size(self, supervector: int) -> int:
        return self.rank

    def train(self, speech: TrainingSet, background: Background, work: Work) -> SubspaceExtractor:
        owners = speech.takes.cuts.utterance if self.trains_on_utterances else np.arange(len(speech.takes))
        trained = self.subspaces(speech, owners, background, work, "ivector_rank")
        whitenings = np.array([_whitening(word.uncertainty) for word in trained]) if self.whiten_uncertainty else None
        return SubspaceExtractor(background, [word.subspace for word in trained], whitenings)
