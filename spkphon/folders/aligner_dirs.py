"""The folder of an aligner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spkphon.align.segmenter import Aligner
from spkphon.arrays import Array, groups
from spkphon.folders.given import Folder
from spkphon.formats import storage
from spkphon.tags import stored

ALIGNER = "aligner.npz"


@stored("trained_aligner")
@dataclass
class TrainedAligner:
    aligner: Aligner
    vocabulary: list[str]
    speakers: Array
    """The ids of those whom it was trained on."""


def read_aligner(folder: Folder) -> TrainedAligner:
    return storage.load_as(TrainedAligner, folder / ALIGNER)


def aligners_for(
    speakers: Array, main: TrainedAligner, others: Sequence[TrainedAligner]
) -> Iterator[tuple[TrainedAligner, Array]]:
    """Each aligner with its utterances: the first that never heard the speaker's id, or else the main one."""
    aligners = [main, *others]
    unheard = np.array([~np.isin(speakers, aligner.speakers) for aligner in aligners])
    for number, rows in groups(unheard.argmax(axis=0)):
        yield aligners[number], rows
