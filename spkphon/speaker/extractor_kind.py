"""What a kind of extractor declares, and the two kinds that compute nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Protocol

from pydantic import Field

from spkphon.arrays import Array
from spkphon.parts import PartKind
from spkphon.speaker.background import Background
from spkphon.tags import stored
from spkphon.takes import Takes
from spkphon.work import TrainingSet, Work

Unit = Literal["digit", "utterance"]


class Extractor(Protocol):
    def __call__(self, takes: Takes) -> Array:
        """From the frames of takes to (takes, dim)."""


@stored("adaptation")
@dataclass
class Adaptation:
    """What back ends that score frames need in place of an extractor."""

    background: Background
    relevance: float


class ExtractorKind(PartKind):
    section: ClassVar[str] = "extractor"

    unit: Unit = "digit"
    """What one vector stands for."""

    @property
    def trains_on_utterances(self) -> bool:
        """Whether training pools the words of an utterance, so that it cannot use a model for each word."""
        return False

    def vector_size(self, supervector: int) -> int:
        """For the forecast of disk, from the size of the UBM's supervector. 0 if it is not known."""
        return 0

    def train(self, speech: TrainingSet, background: Background, work: Work) -> Extractor | Adaptation:
        """Return a `@stored` dataclass."""
        raise NotImplementedError


class Frames(ExtractorKind):
    """Extracts nothing: the `gmm` and `hilam` back ends score the frames themselves."""

    kind: str = "frames"
    relevance: float = Field(16, gt=0)
    """The relevance factor of MAP adaptation."""

    def train(self, speech: TrainingSet, background: Background, work: Work) -> Adaptation:
        return Adaptation(background, self.relevance)


class ExternalVectors(ExtractorKind):
    """Vectors that were made elsewhere."""

    kind: str = "external"
    scp: Path
    """A Kaldi scp or ark of vectors, keyed by digit segment or by utterance."""
