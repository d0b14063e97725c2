"""Supervectors adapted within a space of eigenvoices: the JFA of Novoselov et al., Eq. 2."""

import numpy as np

from spkphon.arrays import Array
from spkphon.speaker.background import Background
from spkphon.speaker.factors import FactorKind, SubspaceExtractor
from spkphon.speaker.subspace import Subspace
from spkphon.work import TrainingSet, Work


def _to_supervector(background: Background, word: int, subspace: Subspace) -> Array:
    """(rank, components x dim): from y to V y, scaled as a MAP supervector is."""
    scales = background.scales(np.array([word]))[0]
    return np.asarray((subspace.matrix * scales[:, None, None]).reshape(-1, subspace.rank).T)


class Eigenvoice(FactorKind):
    """V y, where y is the posterior mean in m = mu + V y."""

    kind: str = "eigenvoice"

    def vector_size(self, supervector: int) -> int:
        return supervector

    def train(self, speech: TrainingSet, background: Background, work: Work) -> SubspaceExtractor:
        # Each take is an example. The paper has 300 eigenvoices from 100 speakers, so it cannot have pooled theirs.
        owners = np.arange(len(speech.takes))
        subspaces = [word.subspace for word in self.subspaces(speech, owners, background, work, "eigenvoices")]
        outputs = np.array([_to_supervector(background, word, own) for word, own in enumerate(subspaces)])
        return SubspaceExtractor(background, subspaces, outputs)
