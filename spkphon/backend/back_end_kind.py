"""What a kind of back end declares."""

from dataclasses import dataclass
from typing import ClassVar

from spkphon.arrays import Array, groups
from spkphon.backend.scorer import Scorer
from spkphon.errors import SpkphonError
from spkphon.parts import PartKind
from spkphon.speaker.extractor_kind import Adaptation
from spkphon.work import TrainingSet, Work


@dataclass
class BackEndData(TrainingSet):
    per_digit: bool
    """Whether each word's vectors lie in a space of their own."""
    adaptation: Adaptation | None
    """For back ends that score frames."""

    def spaces(self) -> list[Array]:
        """The takes of each vector space: all together, or each word's."""
        spaces = [rows for _, rows in groups(self.takes.cuts.word * self.per_digit)]
        if self.per_digit and len(spaces) < len(self.vocabulary):
            raise SpkphonError("a back end for each digit needs training vectors of every digit. Add recordings.")
        return spaces


class BackEndKind(PartKind):
    """Most back ends compare one vector with another, and can start from vectors.VectorKind."""

    section: ClassVar[str] = "backend"
    scores_frames: ClassVar[bool] = False
    scores_digits: ClassVar[bool] = False
    """Whether each digit gets a score of its own, and not that of its utterance."""

    @property
    def judges_digits_apart(self) -> bool:
        """Whether a digit's score rests on that digit alone."""
        return self.scores_digits

    def train(self, data: BackEndData, work: Work) -> Scorer:
        """Return a `@stored` dataclass."""
        raise NotImplementedError

    def require_speakers(self, data: BackEndData) -> None:
        if len(data.speaker_ids) < 2:
            raise SpkphonError(f"backend.kind {self.kind} needs at least 2 training speakers. Add speakers to bkg.")
