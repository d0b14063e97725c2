"""One recording's digit boundaries as CTM and as a Praat TextGrid."""

from pathlib import Path

from praatio import textgrid

from spkphon.formats.audio import Recording
from spkphon.formats.ctm import ctm_line
from spkphon.verifier.api import Digit


def ctm_text(recording: Path, digits: list[Digit]) -> str:
    name = "_".join(recording.stem.split())
    return "".join(ctm_line(name, d.word, d.start, d.end, d.confidence) + "\n" for d in digits)


def write_textgrid(path: Path, recording: Path, digits: list[Digit]) -> None:
    samples, rate = Recording(str(recording)).read()
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("digits", [(d.start, d.end, d.word) for d in digits], 0, len(samples) / rate))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
