#!/usr/bin/env python3
"""Stage 0 for one kind of corpus.

A table: CSV, TSV or xlsx, with the columns path, speaker and text.
docs/corpora.md describes it.
"""

from spkphon.pipeline.command import main
from spkphon.pipeline.step import load_step

if __name__ == "__main__":
    main(load_step("prepare_data"), __doc__, settings=["corpus.kind=table"])
