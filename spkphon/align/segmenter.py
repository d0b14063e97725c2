"""One way to cut an utterance, whichever method is behind it."""

from dataclasses import dataclass

from spkphon.align.acoustic import AcousticModel, Hearing
from spkphon.align.vad import speech_cuts
from spkphon.arrays import Array
from spkphon.features.frontend import FrontEnd
from spkphon.tags import stored
from spkphon.takes import Cuts


@stored("aligner")
@dataclass
class Aligner:
    frontend: FrontEnd
    model: AcousticModel

    def hear(self, frames: Array, words: tuple[int, ...]) -> Hearing:
        return self.model.hear(self.model.emissions(frames), words, self.frontend.shift)


@stored("plain_segmenter")
@dataclass
class PlainSegmenter:
    """Cuts without confidences: by DTW if there are templates, else by voice detection."""

    shift: float
    templates: AcousticModel | None = None

    def __call__(self, frames: Array, words: tuple[int, ...]) -> Cuts | None:
        if self.templates is None:
            return speech_cuts(frames, self.shift)
        found = self.templates.force(self.templates.emissions(frames), words, self.shift)
        return None if found is None else found[0]
