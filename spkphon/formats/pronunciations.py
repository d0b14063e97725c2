"""Lexicon files."""

from collections import defaultdict
from pathlib import Path

from spkphon.errors import Faults
from spkphon.formats.text import numbered_lines
from spkphon.formats.words import parse_words

MAX_PHONES = 100
ENGLISH = Path(__file__).with_name("english.lexicon")


def lexicon_path(name: str) -> Path:
    return ENGLISH if name.casefold() == "english" else Path(name)


def read_lexicon(name: str) -> dict[str, list[list[str]]]:
    """Each word's pronunciations, from lines of 'word phone phone ...'."""
    faults, entries = Faults(), defaultdict[str, list[list[str]]](list)
    for where, line in numbered_lines(lexicon_path(name)):
        word, *phones = line.split()
        if not phones:
            faults.add(where, f"'{word}' has no phones", "Write 'word phone phone ...'")
        elif phones not in entries[key := " ".join(parse_words(word, where))]:
            entries[key].append(phones)
    faults.raise_if_any()
    return dict(entries)
