"""A corpus as its reader found it, before validation."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from spkphon.errors import fault, plural
from spkphon.formats.audio import Defect, Recording

SETS = ("bkg", "dev", "eval")
_GENDERS = {"m": "m", "male": "m", "f": "f", "female": "f"}
_NO_GENDER = {
    "",
    "-",
    "?",
    "na",
    "n/a",
    "nan",
    "none",
    "null",
    "unknown",
    "u",
    "other",
    "o",
    "x",
    "nonbinary",
    "non-binary",
}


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
    original: str = ""
    """The id that it shares with its augmented copies, from Kaldi's utt2uniq."""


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
    tolerated_if_few: tuple[Defect, ...] = ()
    """Likewise, unless so many have the defect that the copy itself must be wrong."""
    listings: dict[str, list[str]] = field(default_factory=dict)
    """The lines of further files for the data folder, by name."""
    true_boundaries: Path | None = None
    synthetic: bool = False
    published_counts: bool = False
    """Whether the trial counts of Yao et al., Table 2, apply."""

    def list_left_out(self, lines: list[str], noun: str, trials: int | None) -> None:
        """`trials` is None while the trials are still to be generated."""
        if lines:
            shown = ", ".join(lines[:10]) + (", and more: see data/left_out.txt" if len(lines) > 10 else "")
            lost = "" if trials is None else f" and {plural(trials, 'trial')}"
            self.notes.append(f"Left out {plural(len(lines), noun)}{lost}: {shown}.")
            self.listings.setdefault("left_out.txt", []).extend(lines)


def set_order(name: str) -> tuple[int, str]:
    """Further test sets come last, by name."""
    return SETS.index(name) if name in SETS else len(SETS), name


def parse_gender(text: str, where: str) -> str:
    """'m', 'f', or '' for a speaker with neither."""
    word = text.strip().casefold()
    if word not in _GENDERS and word not in _NO_GENDER:
        raise fault(where, f"'{text}' is not a known gender", "Write m, f or other, or leave it empty")
    return _GENDERS.get(word, "")


def as_id(text: str) -> str:
    """Kaldi keys hold no white space."""
    return "_".join(text.split())


def may_share_speakers(one: str, other: str) -> bool:
    """Of two sets, by name: only test sets may."""
    return {one, other}.isdisjoint({"bkg", "dev"})
