"""Write synthetic speech in RSR2015's layout, at any size up to the corpus's own."""

import argparse
import sys
from pathlib import Path

from spkphon.config.load import load_config
from spkphon.corpora.demo import write_demo
from spkphon.errors import exit_code, fault
from spkphon.pipeline.workers import available_cores, local_workers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="corpus.demo.* or corpus.seed")
    options = parser.parse_args()
    corpus = load_config("conf/demo.yaml", options.set).corpus
    if options.folder.exists():
        raise fault(options.folder, "already exists", "Name a new folder")
    with local_workers(available_cores()) as workers:
        write_demo(options.folder, corpus.demo.speakers, corpus.demo.tests_per_session, corpus.seed, workers)


if __name__ == "__main__":
    sys.exit(exit_code(main))
