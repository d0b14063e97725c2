"""Words as sequences of HMM units: phones from a lexicon, or one unit for each word."""

from dataclasses import dataclass

import numpy as np

from spkphon.arrays import Array
from spkphon.tags import stored

SILENCE = 0
SILENCE_STATES = 5
PHONE_STATES = 3


@stored("lexicon")
@dataclass(eq=False)
class Lexicon:
    pronunciations: list[list[list[int]]]
    """For each word, its sequences of units. Unit 0 is silence."""
    states: Array
    """(units): the number of HMM states in each."""
    contextual: bool
    """Whether a unit's mixtures may depend on its neighbours."""

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """The range of (left unit, unit, right unit, state), whose flat index is a state's context."""
        neighbours = len(self.states) if self.contextual else 1
        return neighbours, len(self.states), neighbours, int(self.states.max())

    def untied(self) -> Array:
        """The mixture of each context, (contexts), if each state of each unit has one whatever its neighbours."""
        first = np.cumsum(self.states) - self.states
        mixtures = first[:, None] + np.minimum(np.arange(self.shape[3]), self.states[:, None] - 1)
        return np.broadcast_to(mixtures[None, :, None, :], self.shape).astype(np.int32).ravel()

    def units_of(self, contexts: Array) -> Array:
        """The unit of each context, in an array of any shape."""
        _, units, neighbours, most_states = self.shape
        return np.asarray(contexts // (neighbours * most_states) % units)


def whole_words(states: list[int]) -> Lexicon:
    """One unit for each word, with these numbers of states."""
    return Lexicon([[[word + 1]] for word in range(len(states))], np.array([SILENCE_STATES, *states]), False)


def phone_lexicon(entries: dict[str, list[list[str]]], vocabulary: list[str]) -> Lexicon:
    """Triphones for the vocabulary, from each word's pronunciations as lists of phones."""
    phones = sorted({phone for word in vocabulary for spoken in entries[word] for phone in spoken})
    pronunciations = [[[phones.index(p) + 1 for p in spoken] for spoken in entries[word]] for word in vocabulary]
    return Lexicon(pronunciations, np.array([SILENCE_STATES] + [PHONE_STATES] * len(phones)), True)
