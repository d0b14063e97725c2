#!/usr/bin/env python3
"""Take vectors that were made elsewhere, such as a neural network's, in place of extract_vectors.py.

They are keyed as in DIGITS/segments, or by utterance with `extractor.unit: utterance`. OUT is a data directory.
"""

from pathlib import Path
from typing import Annotated

from spkphon.errors import fault
from spkphon.files import write_text
from spkphon.folders.digit_dirs import TAKE_LISTS, VECTORS, read_digits
from spkphon.folders.given import Folder, Reads
from spkphon.formats.archives import ARCHIVES, archived, read_locations, scp_text, write_archive
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Setting, step
from spkphon.speaker.extractor_kind import Unit
from spkphon.work import Work


@step(stage=6)
def import_vectors(
    vectors: Annotated[Path, Reads("a Kaldi scp or ark, binary or text")],
    digits: Annotated[Folder, Reads("a data directory of digits", *TAKE_LISTS)],
    out: Path,
    *,
    unit: Annotated[Unit, Setting("extractor.unit")],
    work: Work,
) -> None:
    spoken = read_digits([digits])
    wanted = spoken.whole() if unit == "utterance" else spoken
    keys, given = wanted.entries.keys.tolist(), read_locations(vectors)
    if missing := [key for key in keys if key not in given]:
        cause = f"no vector for {len(missing):,} of {len(keys):,} keys, such as '{missing[0]}'"
        raise fault(vectors, cause, f"Key them as in {digits / 'segments'}, or by utterance with extractor.unit")

    takes = archived([given[key] for key in keys], wanted.cuts, vectors)
    if (takes.lengths != 1).any():
        raise fault(vectors, f"'{keys[takes.lengths.argmax()]}' is a matrix", "Give each key one vector")
    write_text(out / VECTORS, scp_text(write_archive(out / ARCHIVES / "ivector.1.ark", zip(keys, takes().values))))
    wanted.write_lists(out)


if __name__ == "__main__":
    main(import_vectors)
