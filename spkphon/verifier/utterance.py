"""One recording on its way through a model: features, alignment and takes, each worked out once."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from spkphon.align.acoustic import Hearing
from spkphon.align.segmenter import Aligner
from spkphon.arrays import Array, ranges
from spkphon.errors import SpkphonError
from spkphon.features.frontend import FrontEnd
from spkphon.features.pauses import Shortened, shortened
from spkphon.features.utterance_norm import BY_SPEECH
from spkphon.formats.audio import AudioError, Recording, require_signal, samples_of
from spkphon.formats.words import parse_words, word_ids
from spkphon.takes import Cuts, Takes
from spkphon.verifier.bundle import Bundle, Part
from spkphon.verifier.familiarity import traits_of

Audio = str | Path | tuple[Array, int]
"""A file; or samples and their rate, as int16 or as floats between -1 and 1."""

UNSCORABLE = {"silent": "the recording is silent", "short": "the recording is too short"}
"""Defects that make a recording a rejection, and no error, with the reason that is given."""


def _is_moved_by_pauses(bundle: Bundle) -> bool:
    """Whether any of the model normalises over the whole recording, or cuts it without knowing long pauses."""
    aligners = [bundle.aligner, *(part.segmenter for part in bundle.parts)]
    return not (
        all(isinstance(aligner, Aligner) and aligner.frontend.normalise in BY_SPEECH for aligner in aligners)
        and all(part.frontend.normalise in (*BY_SPEECH, "none") for part in bundle.parts)
    )


def _as_heard(samples: Array, bundle: Bundle) -> Shortened:
    """The verifier's one departure from stage 8: a model that long pauses would mislead does not hear them."""
    if not _is_moved_by_pauses(bundle):
        return Shortened(samples, np.zeros(0), np.zeros(0))
    plain = replace(bundle.aligner.frontend, normalise="none")
    return shortened(samples, bundle.rate, plain(samples), plain.shift)


class Recitation:
    """`samples` and `cuts` keep the recording's own time; frames and takes may lack its longest pauses."""

    def __init__(self, audio: Audio, prompt: str, bundle: Bundle) -> None:
        if not isinstance(prompt, str):
            raise SpkphonError("the prompt is not a string. Give one, such as '05683': a number loses leading zeros.")
        if not isinstance(audio, str | os.PathLike | tuple):  # and keep the bytes of a voice out of messages
            raise SpkphonError(f"the audio is of type {type(audio).__name__}. Give a path, or (samples, rate).")
        self.words = word_ids(parse_words(prompt), bundle.vocabulary)
        self.name = "the recording" if isinstance(audio, tuple) else str(audio)
        rate = bundle.aligner.frontend.rate
        self.samples = samples_of(*audio, rate) if isinstance(audio, tuple) else Recording(self.name).read(rate)[0]
        require_signal(self.name, self.samples, rate, len(self.words))
        self._shortened = _as_heard(self.samples, bundle)
        self._frames: dict[FrontEnd, Array] = {}
        self._hearings: dict[int, Hearing] = {}
        self._aligner = bundle.aligner
        cuts = self._required(self._heard_by(bundle.aligner).cuts)
        start, end = self._shortened.original_times(cuts.start, cuts.end)
        self.cuts = replace(cuts, start=start, end=end)

    @cached_property
    def hearing(self) -> Hearing:
        """What the prompt check judges, which is worked out more exactly than cutting needs."""
        heard, (mismatch,) = self._aligner.compare(self.frames(self._aligner.frontend), [self.words])
        return Hearing(self.cuts, heard, mismatch)

    @cached_property
    def traits(self) -> Array:
        """As familiarity.traits_of gives them."""
        return traits_of(self.samples, self._aligner.frontend.rate, self.cuts)

    def _required(self, cuts: Cuts | None) -> Cuts:
        if not cuts:
            raise AudioError("short", f"{self.name} is too short to hold its prompt. Check the two.")
        return cuts

    def frames(self, frontend: FrontEnd) -> Array:
        if frontend not in self._frames:
            self._frames[frontend] = frontend(self._shortened.samples)
        return self._frames[frontend]

    def _heard_by(self, aligner: Aligner) -> Hearing:
        if id(aligner) not in self._hearings:
            self._hearings[id(aligner)] = aligner.hear(self.frames(aligner.frontend), self.words)
        return self._hearings[id(aligner)]

    def takes(self, part: Part) -> Takes:
        """As frames, before any extractor."""
        frames, segmenter = self.frames(part.frontend), part.segmenter
        found = self._heard_by(segmenter).cuts if isinstance(segmenter, Aligner) else segmenter(frames, self.words)
        cuts = self._required(found)
        first, lengths = cuts.widened(part.frontend.margin_ms).frames(part.frontend.shift, len(frames))
        takes = Takes(frames[ranges(first, lengths)], lengths, cuts)
        return takes.whole() if part.whole else takes
