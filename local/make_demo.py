#!/usr/bin/env python3
"""Write synthetic speech in RSR2015's layout, at any size up to the corpus's own."""

from pathlib import Path
from typing import Annotated

from spkphon.corpora.demo import write_demo
from spkphon.corpora.options import Demo
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Setting, step
from spkphon.work import Work


@step(stage=0)
def make_demo(
    out: Path,
    *,
    demo: Annotated[Demo, Setting("corpus.demo")],
    seed: Annotated[int, Setting("corpus.seed")],
    work: Work,
) -> None:
    write_demo(out, demo.speakers, demo.tests_per_session, seed, work.workers.in_processes)


if __name__ == "__main__":
    main(make_demo)
