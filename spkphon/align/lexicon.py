"""Words as sequences of HMM units: phones from a lexicon, or one unit for each word."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkphon.arrays import Array
from spkphon.data.words import parse_words
from spkphon.errors import Faults
from spkphon.files import numbered_lines

SILENCE = 0
SILENCE_STATES = 5
PHONE_STATES = 3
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


@dataclass(eq=False)
class Lexicon:
    pronunciations: list[list[list[int]]]
    """For each word, its sequences of units. Unit 0 is silence."""
    states: Array
    """The number of HMM states in each unit."""
    contextual: bool

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """The range of (left unit, unit, right unit, state), whose flat index is a state's context."""
        neighbours = len(self.states) if self.contextual else 1
        return neighbours, len(self.states), neighbours, int(self.states.max())

    def untied(self) -> Array:
        """The mixture of each context, if each state of each unit has one whatever its neighbours."""
        first = np.cumsum(self.states) - self.states
        mixtures = first[:, None] + np.minimum(np.arange(self.shape[3]), self.states[:, None] - 1)
        return np.broadcast_to(mixtures[None, :, None, :], self.shape).astype(np.int32).ravel()

    def units_of(self, contexts: Array) -> Array:
        return np.asarray(contexts // (self.shape[2] * self.shape[3]) % self.shape[1])


def whole_words(states: list[int]) -> Lexicon:
    return Lexicon([[[word + 1]] for word in range(len(states))], np.array([SILENCE_STATES, *states]), False)


def phone_lexicon(entries: dict[str, list[list[str]]], vocabulary: list[str]) -> Lexicon:
    phones = sorted({phone for word in vocabulary for spoken in entries[word] for phone in spoken})
    pronunciations = [[[phones.index(p) + 1 for p in spoken] for spoken in entries[word]] for word in vocabulary]
    return Lexicon(pronunciations, np.array([SILENCE_STATES] + [PHONE_STATES] * len(phones)), True)
