"""A corpus as its reader found it, before validation."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from spkphon.errors import fault
from spkphon.formats.audio import Defect, Recording

SETS = ("bkg", "dev", "eval")
_GENDERS = {"m": "m", "male": "m", "f": "f", "female": "f", "": ""}


@dataclass
class Utterance:
    id: str
    speaker: str
    words: tuple[str, ...]
    recording: Recording
    where: str
    """The file and line that list the audio."""
    text_where: str
    gender: str = ""
    session: str = ""
    channel: str = ""
    set: str = ""


@dataclass
class TrialList:
    """Models and their trials: the lists of a set, or ones derived from it."""

    set: str
    enroll: dict[str, list[str]]
    trials: pl.DataFrame
    where: str = "generated trials"
    enroll_where: dict[str, str] = field(default_factory=dict)


@dataclass
class Corpus:
    utterances: list[Utterance]
    lists: dict[str, TrialList] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What a reader of the report must know about the data."""
    sources: list[Path] = field(default_factory=list)
    """Files and folders, besides the utterances' audio, whose change makes the preparation stale."""
    tolerated: tuple[Defect, ...] = ()
    """Defects that this kind of corpus is known to have; such recordings are left out by default."""
    listings: dict[str, list[str]] = field(default_factory=dict)
    """The lines of further files for the data folder, by name."""
    true_boundaries: Path | None = None
    synthetic: bool = False
    published_counts: bool = False
    """Whether the trial counts of Yao et al., Table 2, apply."""


def parse_gender(text: str, where: str) -> str:
    try:
        return _GENDERS[text.strip().casefold()]
    except KeyError:
        raise fault(where, f"'{text}' is not a known gender", "Write m or f, or leave it empty") from None


def as_id(text: str) -> str:
    """Kaldi keys hold no white space."""
    return "_".join(text.split())
