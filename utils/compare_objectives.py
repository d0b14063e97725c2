"""Print the exact training objective of T-matrices on the same digits, such as one trained with each method.

.venv/bin/python utils/compare_objectives.py EXP/digits/bkg EXP/systems/paper/extractor OTHER/systems/paper/extractor
"""

import argparse
from functools import partial
from pathlib import Path

from spkphon.folders.digit_dirs import read_digits
from spkphon.folders.extractor_dirs import read_extractor
from spkphon.folders.given import Folder, Reads
from spkphon.speaker.factors import SubspaceExtractor
from spkphon.speaker.total_variability import objective


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("digits", type=Path)
    parser.add_argument("extractors", type=Path, nargs="+")
    options, everything = parser.parse_args(), Reads("", "*")
    speech = read_digits([Folder.at(options.digits, everything)]).takes()
    for path in options.extractors:
        extractor = read_extractor(Folder.at(path, everything)).extractor
        if not isinstance(extractor, SubspaceExtractor) or len(extractor.subspaces) > 1:
            parser.error(f"{path} is not one T-matrix for all digits")
        shards = [partial(extractor.background.statistics, load()) for load in speech.shards(80_000)]
        print(f"{path}: {objective(extractor.subspaces[0], shards):.3f} a frame")


if __name__ == "__main__":
    main()
