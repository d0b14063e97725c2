"""The folder of an extractor, which holds its own copy of the UBM."""

from dataclasses import dataclass

from spkphon.features.frontend import FrontEnd
from spkphon.folders.given import Folder
from spkphon.formats import storage
from spkphon.speaker.extractor_kind import Adaptation, Extractor
from spkphon.tags import stored

EXTRACTOR = "extractor.npz"


@stored("trained_extractor")
@dataclass
class TrainedExtractor:
    extractor: Extractor | Adaptation
    frontend: FrontEnd
    vocabulary: list[str]
    per_digit: bool
    """Whether each word's vectors lie in a space of their own."""


def read_extractor(folder: Folder) -> TrainedExtractor:
    return storage.load_as(TrainedExtractor, folder / EXTRACTOR)
