"""Data directories whose entries are takes: spoken digits, each as frames (feats.scp) or a vector (ivector.scp).

`segments` says in which utterance each lies, `text` which word it is, and `utt2conf` how sure the aligner was.
Without `segments`, each take is an utterance of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spkphon.arrays import Array
from spkphon.errors import SpkphonError, fault
from spkphon.folders.data_dirs import SPEAKERS, Entries, write_speakers, write_table
from spkphon.folders.given import Folder
from spkphon.formats.archives import ArchivedTakes
from spkphon.formats.ctm import read_ctm
from spkphon.garbage import many_objects
from spkphon.takes import Cuts
from spkphon.work import TrainingSet

FRAMES, VECTORS = "feats.scp", "ivector.scp"
TAKE_LISTS = (*SPEAKERS, "text", "segments", "utt2conf")
ANY_SPEECH = "<speech>"
"""The word of a take that is no one digit: a stretch found by voice detection, or a whole utterance."""
_LATE_SECONDS = 0.5


@dataclass
class Digits:
    """One row for each take, by utterance and then by time."""

    entries: Entries
    cuts: Cuts
    utterances: list[str]
    """What `cuts.utterance` counts into."""
    vocabulary: list[str]
    """What `cuts.word` counts into."""

    def __getitem__(self, chosen: Array) -> Digits:
        return replace(self, entries=self.entries[chosen], cuts=self.cuts[chosen])

    def takes(self) -> ArchivedTakes:
        """Their vectors if the directories have any, and else their frames."""
        scp = VECTORS if self.entries.folders[0].get(VECTORS) or not self.entries.folders[0].get(FRAMES) else FRAMES
        order = np.argsort(self.entries.home, kind="stable")
        takes = self.entries[order].archived(scp, self.cuts[order])[np.argsort(order)]
        if scp == VECTORS and (takes.lengths != 1).any():
            row = int((takes.lengths != 1).argmax())
            path = self.entries.folders[self.entries.home[row]] / scp
            raise fault(path, f"'{self.entries.keys[row]}' is a matrix, not a vector", "Give each key one vector")
        return takes

    def training_set(self, seed: int) -> TrainingSet:
        if not len(self.cuts):
            raise SpkphonError("there is no training speech. Turn off training.by_gender, or add speakers.")
        _, first, speakers = np.unique(self.entries.speakers, return_index=True, return_inverse=True)
        return TrainingSet(self.takes(), speakers, self.entries[first].speaker_ids(), self.vocabulary, seed)

    def whole(self) -> Digits:
        """One take for each utterance, keyed by its id."""
        cuts = self.cuts.whole()
        entries = replace(self.entries[self.cuts.firsts()], keys=np.array(self.utterances)[cuts.utterance])
        return Digits(entries, cuts, self.utterances, [ANY_SPEECH])

    def write_lists(self, folder: Path) -> None:
        keys, cuts = self.entries.keys.tolist(), self.cuts
        spans = zip(cuts.utterance.tolist(), cuts.start.tolist(), cuts.end.tolist())
        write_table(folder / "segments", zip(keys, (f"{self.utterances[u]} {a:.3f} {b:.3f}" for u, a, b in spans)))
        write_table(folder / "text", zip(keys, (self.vocabulary[word] for word in cuts.word.tolist())))
        write_table(folder / "utt2conf", zip(keys, (f"{sure:.6f}" for sure in cuts.confidence.tolist())))
        write_speakers(folder, self.entries)


def _numbers(rows: list[list[str]], width: int, path: Path, layout: str) -> Array:
    try:
        values: Array = np.array(rows, float).reshape(len(rows), width)
    except ValueError:
        values = np.full(1, np.nan)
    if not (np.isfinite(values) & (values >= 0)).all():
        raise fault(path, "holds a line that cannot be read", f"Write '{layout}'")
    return values


def _spans(entries: Entries) -> tuple[list[str], Array, Array]:
    """For one directory's takes: the utterance, the start and end (takes, 2), and the confidence."""
    folder = entries.folders[entries.home[0]]
    utterances, times = entries.keys.tolist(), np.tile([0.0, 1.0], (len(entries), 1))
    if path := folder.get("segments"):
        fields = [value.split() for value in entries.column("segments")]
        utterances = [own[0] for own in fields]
        times = _numbers([own[1:3] for own in fields], 2, path, "digit utterance start end")
    confidence = np.ones(len(entries))
    if path := folder.get("utt2conf"):
        confidence = _numbers([[value] for value in entries.column("utt2conf")], 1, path, "digit confidence")[:, 0]
    return utterances, times, confidence


@many_objects()
def read_digits(
    folders: Sequence[Folder],
    vocabulary: list[str] | None = None,
    utterances: list[str] | None = None,
    gender: str = "",
    without_fold: int = 0,
) -> Digits:
    """The vocabulary and the utterances are by default those found. Takes of other utterances are passed over."""
    entries = Entries.read(folders)
    vocabulary = vocabulary or entries.vocabulary()
    words = entries.transcripts(vocabulary)
    if long := [row for row, own in enumerate(words) if len(own) > 1]:
        cause = f"'{entries.keys[long[0]]}' is more than one word"
        raise fault(
            folders[entries.home[long[0]]] / "text", cause, "Give a directory of digits, as cut_digits.py makes"
        )
    owners, times, confidence = zip(*(_spans(entries[entries.home == number]) for number in range(len(folders))))
    utterances = utterances or [name for own in owners for name in sorted(set(own))]
    number_of = {name: number for number, name in enumerate(utterances)}
    utterance = np.array([number_of.get(name, -1) for own in owners for name in own])
    start, end = np.concatenate(times).T
    cuts = Cuts(utterance, np.array(words, np.int32)[:, 0], start, end, np.concatenate(confidence))
    wanted = (utterance >= 0) & entries.is_among(gender, without_fold)
    order = np.lexsort((start, utterance))
    return Digits(entries, cuts, utterances, vocabulary)[order[wanted[order]]]


def digits_in(ctm: Path, entries: Entries) -> Digits:
    """The takes that a CTM marks in these utterances, keyed `utterance-NN`."""
    vocabulary = [*entries.vocabulary(), ANY_SPEECH]
    cuts = read_ctm(ctm, entries.keys, vocabulary)
    if not len(cuts):
        remedy = "It must cover every set, with the ids and words of `text`"
        raise fault(ctm, f"marks no word in any utterance of {entries.folders[0].path}", remedy)
    return keyed(Digits(entries[cuts.utterance], cuts, entries.keys.tolist(), vocabulary))


def keyed(digits: Digits) -> Digits:
    places = zip(digits.cuts.utterance.tolist(), digits.cuts.places().tolist())
    keys = np.array([f"{digits.utterances[utterance]}-{place:02d}" for utterance, place in places])
    return replace(digits, entries=replace(digits.entries, keys=keys))


def require_within(digits: Digits, seconds: Array, ctm: Path) -> None:
    """`seconds` (utterances) is how long each lasts."""
    if (late := digits.cuts.end > seconds[digits.cuts.utterance] + _LATE_SECONDS).any():
        row = digits.cuts.utterance[late.argmax()]
        cause = f"a word of '{digits.utterances[row]}' ends after the utterance, which lasts {seconds[row]:.2f} s"
        raise fault(ctm, cause, "Give times in seconds from its start, and check features.shift_ms")
