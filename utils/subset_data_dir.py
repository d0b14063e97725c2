#!/usr/bin/env python3
"""Copy part of a data directory. An entry is kept if it meets every condition given.

Models keep those of their utterances that remain, and trials remain if their model and test do.
"""

from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.errors import fault
from spkphon.folders.data_dirs import Entries
from spkphon.folders.given import Folder, Reads
from spkphon.folders.selection import COPIED, write_selection
from spkphon.formats.text import numbered_lines
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Option, step
from spkphon.work import Work


def first_column(path: Path) -> list[str]:
    return [line.split()[0] for _, line in numbered_lines(path)]


@step()
def subset_data_dir(
    data: Annotated[Folder, Reads("a data directory", *COPIED)],
    out: Path,
    *,
    utt_list: Annotated[Path | None, Reads("keep the entries in its first column")] = None,
    spk_list: Annotated[Path | None, Reads("keep the speakers in its first column")] = None,
    gender: Annotated[str, Option("keep the speakers of this gender, m or f")] = "",
    work: Work,
) -> None:
    entries = Entries.read([data]).among(gender)
    if utt_list:
        entries = entries[np.isin(entries.keys, first_column(utt_list))]
    if spk_list:
        entries = entries[np.isin(entries.speakers, first_column(spk_list))]
    if not len(entries):
        raise fault(data.path, "no entry meets the conditions", "Check them against its utt2spk and spk2gender")
    work.facts["summary"] = [write_selection(out, entries, work.note)]


if __name__ == "__main__":
    main(subset_data_dir)
