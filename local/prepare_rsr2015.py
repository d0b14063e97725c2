#!/usr/bin/env python3
"""Stage 0 for one kind of corpus.

A copy of RSR2015 Part 3.
docs/corpora.md describes it.
"""

from spkphon.pipeline.command import main
from spkphon.pipeline.step import load_step

if __name__ == "__main__":
    main(load_step("prepare_data"), __doc__, settings=["corpus.kind=rsr2015"])
