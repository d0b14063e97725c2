#!/usr/bin/env python3
"""List the speakers whose recordings do not sound like one person, and the pairs of ids that do. No label is changed.

All VECTORS must come from one extractor. OUT gets doubtful_speakers.txt, with one line for each doubt.
"""

from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.evaluation.speaker_labels import LEAST_SPEAKERS, doubtful_labels
from spkphon.files import write_lines
from spkphon.folders.digit_dirs import TAKE_LISTS, VECTORS, read_digits
from spkphon.folders.given import Folder, Reads
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Gender, step
from spkphon.report.doubts import DOUBTFUL_SPEAKERS, one_voice_line, several_voices_line, unchecked_line
from spkphon.work import Work


@step(stage=9)
def check_speakers(
    vectors: Annotated[list[Folder], Reads("from extract_vectors.py, one for each set", VECTORS, *TAKE_LISTS)],
    out: Path,
    *,
    gender: Gender = "",
    work: Work,
) -> None:
    spoken = read_digits(vectors, gender=gender)
    ids, first, speakers = np.unique(spoken.entries.speakers, return_index=True, return_inverse=True)
    names = [f"{name} ({vectors[home].name})" for name, home in zip(ids, spoken.entries.home[first])]

    if doubts := doubtful_labels(spoken.takes(), speakers):
        several, alike = doubts
        lines = [several_voices_line(doubt, names, spoken.utterances) for doubt in several]
        lines += [one_voice_line(doubt, names) for doubt in alike]
    else:
        need = f"{LEAST_SPEAKERS} speakers with several recordings, and vectors that tell them apart"
        lines = [unchecked_line(f"it needs {need}" + f", of gender {gender}" * bool(gender))]
    write_lines(out / DOUBTFUL_SPEAKERS, lines)


if __name__ == "__main__":
    main(check_speakers)
