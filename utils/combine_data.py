#!/usr/bin/env python3
"""Join data directories into one. As in the steps, and unlike Kaldi's script of this name, the output comes last.

A list that only some of them have is left out, and named.
"""

from pathlib import Path
from typing import Annotated

from spkphon.folders.data_dirs import Entries
from spkphon.folders.given import Folder, Reads
from spkphon.folders.selection import COPIED, write_selection
from spkphon.pipeline.command import main
from spkphon.pipeline.step import step
from spkphon.work import Work


@step()
def combine_data(data: Annotated[list[Folder], Reads("data directories", *COPIED)], out: Path, *, work: Work) -> None:
    work.facts["summary"] = [write_selection(out, Entries.read(data), work.note)]


if __name__ == "__main__":
    main(combine_data)
