"""As much of a prepared corpus as decides which jobs there are."""

from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkphon.corpora.corpus import may_share_speakers
from spkphon.errors import fault
from spkphon.folders.corpus_dirs import DESCRIPTION, Description
from spkphon.folders.data_dirs import PROTOCOL, SPEAKERS, Entries
from spkphon.folders.given import Folder, Reads
from spkphon.folders.trial_lists import read_protocol
from spkphon.formats.text import read_table

READS = Reads("", DESCRIPTION, *(f"*/{name}" for name in (*SPEAKERS, *PROTOCOL)))


class Amount(NamedTuple):
    utterances: float
    words: float
    seconds: float

    def times(self, factor: float) -> Amount:
        return Amount(*(factor * value for value in self))


class Outline:
    def __init__(self, data: Path) -> None:
        self._data, self._amounts = data, dict[str, Amount]()
        self._corpus = Folder.at(data, READS)
        described = Description.read(self._corpus)
        self.sets, self.lists = described.sets, described.lists
        self._entries = {name: Entries.read([self._corpus.within(name)]) for name in self.sets}
        for one, other in combinations(self.sets, 2):
            both = np.intersect1d(self._entries[one].speakers, self._entries[other].speakers).tolist()
            if both and not may_share_speakers(one, other):
                cause = f"speaker '{both[0]}' is in {data / one / 'utt2spk'} too"
                raise fault(data / other / "utt2spk", cause, "Keep each speaker in one set")
        self._apart: dict[str, bool] = {}
        folds = {name: np.unique(own.folds[own.folds > 0]).tolist() for name, own in self._entries.items()}
        self.folds: dict[str, list[int]] = {name: own for name, own in folds.items() if own}
        """Of each set that has any."""
        self.all_folds = sorted({fold for own in self.folds.values() for fold in own})
        found = {gender for own in self._entries.values() for gender in np.unique(own.genders).tolist()}
        self.genders = [gender for gender in ("m", "f", "") if gender in found]

    def has_speakers(self, name: str, gender: str, without_fold: int = 0) -> bool:
        return bool(self._entries[name].is_among(gender, without_fold).any())

    def amount(self, name: str) -> Amount:
        """Of the speech in a set."""
        if name not in self._amounts:
            texts, seconds = read_table(self._data / name / "text"), 0.0
            with suppress(ValueError):  # the step that reads the durations will say what is wrong
                seconds = sum(map(float, read_table(self._data / name / "utt2dur").values()))
            self._amounts[name] = Amount(len(texts), sum(len(text.split()) for text in texts.values()), seconds)
        return self._amounts[name]

    def trial_count(self, name: str) -> int:
        path = self._data / name / "trials"
        return path.read_bytes().count(b"\n") if path.is_file() else 0

    def keeps_genders_apart(self, name: str) -> bool:
        """Whether each trial on this set's utterances is between speakers of one gender."""
        if name not in self._apart:
            entries = self._entries[name]
            lists = (
                read_protocol(self._corpus.within(own), entries.keys.tolist())
                for own, of in self.lists.items()
                if of == name
            )
            self._apart[name] = all(
                (entries.genders[t.model_row[t.model]] == entries.genders[t.test]).all() for t in lists
            )
        return self._apart[name]
