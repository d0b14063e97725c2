"""Kaldi data directories. Their entries are the keys of utt2spk, and every other list must cover those."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from spkphon.arrays import Array, groups
from spkphon.errors import fault, plural
from spkphon.files import write_lines
from spkphon.folders.given import Folder
from spkphon.formats.archives import ArchivedTakes, Location, archived, read_locations
from spkphon.formats.audio import Recording
from spkphon.formats.text import read_table
from spkphon.formats.wav_scp import SIDES, read_recordings
from spkphon.formats.words import parse_words
from spkphon.garbage import many_objects
from spkphon.hashing import digest
from spkphon.takes import Cuts

SPEAKERS = ("utt2spk", "spk2gender", "spk2fold")
AUDIO = ("wav.scp", "segments", SIDES)
ALL_LISTS = (*AUDIO, *SPEAKERS, "spk2utt", "text", "utt2dur", "utt2session", "utt2channel", "utt2conf")
PROTOCOL = ("enroll", "trials")


def optional_table(folder: Folder, name: str) -> dict[str, str]:
    return read_table(path) if (path := folder.get(name)) else {}


def _fold(text: str, folder: Folder) -> int:
    if not text.isdecimal():
        raise fault(folder / "spk2fold", f"'{text}' is not a fold", "Number the folds from 1")
    return int(text)


def _gender(text: str, folder: Folder) -> str:
    if text not in ("m", "f", ""):
        raise fault(folder / "spk2gender", f"'{text}' is not a gender", "Write m or f, or remove the line")
    return text


def _covered[Value](keys: Sequence[str], table: Mapping[str, Value], path: Path) -> list[Value]:
    try:
        return [table[key] for key in keys]
    except KeyError as error:
        missing = sum(key not in table for key in keys)
        cause = f"has no line for {missing:,} of {plural(len(keys), 'key')}, such as '{error.args[0]}'"
        raise fault(path, cause, "Add them, or take them out of utt2spk too") from None


def speaker_id(name: str) -> int:
    """A number that stands for the same speaker in every step, and keeps their name out of models."""
    return int(digest(name)[:13], 16)


@dataclass
class Entries:
    """The entries of one or more data directories, by directory and then bytewise by key."""

    folders: Sequence[Folder]
    home: Array
    """(entries): counts into `folders`."""
    keys: Array
    speakers: Array
    genders: Array
    folds: Array
    """(entries): counted from 1; 0 for a speaker who is in none."""

    @staticmethod
    @many_objects()
    def read(folders: Sequence[Folder]) -> Entries:
        rows, seen = [], dict[str, Folder]()
        for number, folder in enumerate(folders):
            speakers = read_table(folder / "utt2spk")
            if not speakers:
                raise fault(folder / "utt2spk", "is empty", "Restore it")
            if twice := speakers.keys() & seen.keys():
                raise fault(folder / "utt2spk", f"'{min(twice)}' is in {seen[min(twice)].path} too", "Give each once")
            seen |= dict.fromkeys(speakers, folder)
            genders, folds = optional_table(folder, "spk2gender"), optional_table(folder, "spk2fold")
            traits = {
                speaker: (_gender(genders.get(speaker, ""), folder), _fold(folds.get(speaker, "0"), folder))
                for speaker in set(speakers.values())
            }
            rows += [(number, key, speakers[key], *traits[speakers[key]]) for key in sorted(speakers)]
        return Entries(folders, *map(np.array, zip(*rows)))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: Array) -> Entries:
        columns = "home", "keys", "speakers", "genders", "folds"
        return replace(self, **{name: getattr(self, name)[chosen] for name in columns})

    def is_among(self, gender: str = "", without_fold: int = 0) -> Array:
        """(entries): whether each is of this gender, if one is given, and outside this fold, if one is given."""
        of_gender = (self.genders == gender) | (not gender)
        return np.asarray(of_gender & ((self.folds != without_fold) | (not without_fold)))

    def among(self, gender: str = "", without_fold: int = 0) -> Entries:
        return self[self.is_among(gender, without_fold)]

    def by_folder(self) -> list[tuple[Folder, list[str]]]:
        return [(self.folders[number], self.keys[rows].tolist()) for number, rows in groups(self.home)]

    def speaker_ids(self) -> Array:
        """(entries)."""
        names, numbers = np.unique(self.speakers, return_inverse=True)
        return np.array([speaker_id(name) for name in names.tolist()], np.int64)[numbers]

    def column(self, name: str) -> list[str]:
        """Each entry's value in the list of this name."""
        lists = ((keys, folder / name) for folder, keys in self.by_folder())
        return [value for keys, path in lists for value in _covered(keys, read_table(path), path)]

    @cached_property
    def texts(self) -> list[tuple[str, ...]]:
        spelt, places = self.column("text"), [str(folder / "text") for folder in self.folders]
        parsed: dict[str, tuple[str, ...]] = {}
        for text, home in zip(spelt, self.home.tolist()):
            if text not in parsed:
                parsed[text] = parse_words(text, places[home])
        return [parsed[text] for text in spelt]

    def vocabulary(self) -> list[str]:
        return sorted({word for text in set(self.texts) for word in text})

    def transcripts(self, vocabulary: list[str]) -> list[tuple[int, ...]]:
        """Each entry's words, as places in the vocabulary."""
        number_of, texts = {word: number for number, word in enumerate(vocabulary)}, self.texts
        numbered = {}
        for text in dict.fromkeys(texts):
            if not all(map(number_of.__contains__, text)):
                row = texts.index(text)
                cause = f"'{self.keys[row]}' says '{min(set(text) - set(vocabulary))}', which the model has not learnt"
                raise fault(self.folders[self.home[row]] / "text", cause, "Correct it, or add training speech of it")
            numbered[text] = tuple(map(number_of.__getitem__, text))
        return [numbered[text] for text in texts]

    def recordings(self, allow_commands: bool, scratch: Path) -> list[Recording]:
        found = []
        for folder, keys in self.by_folder():
            audio = read_recordings(folder / "wav.scp", folder.get("segments"), allow_commands, scratch)
            found += _covered(keys, audio, folder.get("segments") or folder / "wav.scp")
        return found

    def locations(self, scp: str) -> list[Location]:
        lists = ((keys, folder / scp) for folder, keys in self.by_folder())
        return [found for keys, path in lists for found in _covered(keys, read_locations(path), path)]

    @many_objects()
    def archived(self, scp: str, cuts: Cuts | None = None) -> ArchivedTakes:
        """What the scp of this name holds for each entry. By default each is a whole utterance."""
        where = " or ".join(str(folder / scp) for folder in self.folders)
        zeros = np.zeros(len(self))
        whole = Cuts(np.arange(len(self)), zeros.astype(np.int32), zeros, zeros, zeros + 1)
        return archived(self.locations(scp), whole if cuts is None else cuts, where)


@many_objects()
def write_table(path: Path, rows: Iterable[tuple[str, object]]) -> None:
    write_lines(path, (f"{key} {value}" for key, value in sorted(rows)))


def write_speakers(folder: Path, entries: Entries) -> None:
    """utt2spk, spk2utt, and what is known of each speaker."""
    keys, speakers = entries.keys.tolist(), entries.speakers.tolist()
    write_table(folder / "utt2spk", zip(keys, speakers))
    spoken = defaultdict(list)
    for key, speaker in sorted(zip(keys, speakers)):
        spoken[speaker].append(key)
    write_table(folder / "spk2utt", ((speaker, " ".join(own)) for speaker, own in spoken.items()))
    for name, column in ("spk2gender", entries.genders), ("spk2fold", entries.folds):
        if known := {speaker: value for speaker, value in zip(speakers, column.tolist()) if value}:
            write_table(folder / name, known.items())
