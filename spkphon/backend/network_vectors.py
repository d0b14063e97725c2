"""Scoring of a pretrained network's vectors, which hold an utterance's embedding and then a digit's pooled layer."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field

from spkphon.arrays import Array
from spkphon.backend.back_end_kind import BackEndData
from spkphon.backend.cosine import Cosine
from spkphon.backend.nap import SoftNap, soft_nap
from spkphon.backend.vectors import VectorKind, VectorScorer
from spkphon.tags import stored
from spkphon.work import Work

_NUISANCE_DIRECTIONS = 192
_CENTRE_RELEVANCE = 15
_ALL_DIGITS_ALIKE = 1000.0


@stored("network_columns")
@dataclass(kw_only=True)
class NetworkColumns(Cosine):
    first: int
    last: int
    whitening: SoftNap

    def embed(self, vectors: Array) -> Array:
        return self.whitening.embed(vectors[:, self.first : self.last])


class NetworkKind(VectorKind):
    """For a pretrained network: within-class whitening, shrunk half way to a sphere, then the cosine."""

    kind: str = "network"
    compare: Literal["digits", "embeddings"] = "digits"
    """The pooled frame layer of like digits, or whole utterances' embeddings. For digits, `digit_means` is by default
    true and `backoff` 2; embeddings have no use for either."""
    digit_means: bool = True
    backoff: float = Field(2, ge=0)

    @property
    def judges_digits_apart(self) -> bool:
        return self.compare == "digits"

    def train(self, data: BackEndData, work: Work) -> VectorScorer:
        self.require_speakers(data)
        dimension = data.takes.dimension
        embedding = (data.takes.origin or {}).get("embedding_size") or dimension
        by_digit = self.compare == "digits" and embedding < dimension
        first, last = (embedding, dimension) if by_digit else (0, embedding)
        # Every digit of an utterance carries the same embedding, which must count once.
        rows = np.arange(len(data.takes)) if by_digit else data.takes.cuts.firsts()
        classes, takes = (data.classes if by_digit else data.speakers)[rows], data.takes[rows]

        centring = self if by_digit else self.model_copy(update={"digit_means": False})
        centres = centring.centres(replace(data, takes=takes), work)
        if not by_digit:
            # The mean of a few speakers is mostly their voices. The network's own origin is the prior.
            centres *= len(data.speaker_ids) / (len(data.speaker_ids) + _CENTRE_RELEVANCE)
        vectors = takes().values[:, first:last] - centres[takes.cuts.word, first:last]
        whitening = soft_nap(vectors, classes, min(_NUISANCE_DIRECTIONS, last - first), data.seed)
        comparison = NetworkColumns(first=first, last=last, whitening=whitening)
        return VectorScorer(centres, [comparison], self.backoff if by_digit else _ALL_DIGITS_ALIKE)
