#!/usr/bin/env python3
"""Make a data directory with one entry for each word that a CTM marks.

Its feats.scp holds row ranges, so no frame is copied. The CTM may be any aligner's: words that `text` never has,
such as silence, are passed over, and a missing confidence counts as 1.
"""

from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.errors import plural
from spkphon.files import write_text
from spkphon.folders.data_dirs import SPEAKERS, Entries
from spkphon.folders.digit_dirs import FRAMES, digits_in, require_within
from spkphon.folders.feature_dirs import frontend_of
from spkphon.folders.given import Folder, Reads
from spkphon.formats.archives import scp_text
from spkphon.pipeline.command import main
from spkphon.pipeline.step import FrameShift, step
from spkphon.work import Work


@step(stage=3, on_demand=True)
def cut_digits(
    data: Annotated[Folder, Reads("a data directory", FRAMES, "text", *SPEAKERS)],
    ctm: Annotated[Path, Reads("its word boundaries")],
    out: Path,
    *,
    shift_ms: FrameShift,
    work: Work,
) -> None:
    utterances = Entries.read([data])
    digits = digits_in(ctm, utterances)
    frames = utterances.archived(FRAMES)
    frontend = frontend_of(frames, shift_ms)
    require_within(digits, frames.lengths * frontend.shift, ctm)

    digits.write_lists(out)
    takes = frames.cut(digits.cuts.widened(frontend.margin_ms), frontend.shift)
    write_text(out / FRAMES, scp_text(zip(digits.entries.keys.tolist(), takes.locations())))
    if lacking := np.delete(utterances.keys, digits.cuts.utterance).tolist():
        work.note(
            f"No word is marked in {plural(len(lacking), 'utterance')} of {data.name}, so any trial that tests one"
            f" counts as a rejection: {', '.join(lacking[:10])}{' and more' * (len(lacking) > 10)}."
        )


if __name__ == "__main__":
    main(cut_digits)
