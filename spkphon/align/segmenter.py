"""One way to cut an utterance, whichever method is behind it."""

from dataclasses import dataclass

from spkphon.align.acoustic import AcousticModel, Hearing
from spkphon.align.lexicon import SILENCE_STATES
from spkphon.align.vad import speech_cuts
from spkphon.arrays import Array
from spkphon.features.frontend import FrontEnd
from spkphon.features.pauses import long_pauses
from spkphon.features.utterance_norm import BY_SPEECH
from spkphon.tags import stored
from spkphon.takes import Cuts

_WORD_IN_PAUSE = -20.0  # finite, so that a prompt can be aligned even if its words are not there


@stored("aligner")
@dataclass
class Aligner:
    frontend: FrontEnd
    model: AcousticModel

    def emissions(self, frames: Array, exact: bool = False) -> Array:
        """Log-likelihoods (frames, mixtures). A long pause counts as silence, however unlike training's it sounds."""
        emissions = self.model.emissions(frames, exact)
        if self.frontend.normalise in BY_SPEECH:
            paused = long_pauses(frames, self.frontend.shift)
            emissions[paused, :SILENCE_STATES] = 0
            emissions[paused, SILENCE_STATES:] = _WORD_IN_PAUSE
        return emissions

    def hear(self, frames: Array, words: tuple[int, ...]) -> Hearing:
        return self.model.hear(self.emissions(frames), words, self.frontend.shift)

    def compare(self, frames: Array, prompts: list[tuple[int, ...]]) -> tuple[tuple[int, ...], list[float]]:
        """The words heard and each prompt's mismatch, exactly: telling rival words apart needs unlikely states too."""
        return self.model.compare(self.emissions(frames, exact=True), prompts)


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
