"""MAP supervectors (Novoselov et al., Eq. 1)."""

from dataclasses import dataclass

from pydantic import Field

from spkphon.arrays import Array
from spkphon.gmm.bank import map_offsets
from spkphon.speaker.background import Background
from spkphon.speaker.extractor_kind import ExtractorKind
from spkphon.tags import stored
from spkphon.takes import Takes
from spkphon.work import TrainingSet, Work


@stored("supervector_extractor")
@dataclass
class SupervectorExtractor:
    background: Background
    relevance: float

    def __call__(self, takes: Takes) -> Array:
        """(takes, components x dim): how far the means move, times root weight over deviation (Section 2.3)."""
        statistics = self.background.statistics(takes)
        shifts = statistics.dense(map_offsets(statistics.counts, statistics.sums, self.relevance))
        shifts *= self.background.scales(takes.cuts.word)[:, :, None]
        return shifts.reshape(len(takes), -1)


class Supervector(ExtractorKind):
    """The UBM's means after MAP adaptation."""

    kind: str = "supervector"
    relevance: float = Field(16, gt=0)
    """The relevance factor of MAP adaptation."""

    def vector_size(self, supervector: int) -> int:
        return supervector

    def train(self, speech: TrainingSet, background: Background, work: Work) -> SupervectorExtractor:
        return SupervectorExtractor(background, self.relevance)
