"""Print the exact training objective of each T-matrix in an experiment that was trained on bkg's digits.

./run.sh --config conf/custom.yaml --corpus CORPUS --exp DIR --stop-stage 5
./run.sh --config conf/custom.yaml --corpus CORPUS --exp DIR --stop-stage 5 --set extractor.method=exact
.venv/bin/python utils/compare_objectives.py DIR
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

from spkphon.formats import storage
from spkphon.formats.text import read_json
from spkphon.pipeline.store import RECORD, VALUE
from spkphon.speaker.total_variability import objective


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("exp", type=Path)
    store = parser.parse_args().exp / "store"
    index = storage.load(next(store.glob("corpus-*/" + VALUE)))
    for folder in sorted(store.glob("extractor-*")):
        record, extractor = read_json(folder / RECORD), storage.load(folder / VALUE)
        features, cuts = (store / record["inputs"][role] for role in ("features", "cuts"))
        shift = read_json(features / RECORD)["settings"]["features"]["shift_ms"] / 1000
        whole = replace(storage.load(features / VALUE), folder=str(features))
        speech = whole.cut(storage.load(cuts / VALUE)["cuts"], shift).of(index.rows(["bkg"]))
        shards = [partial(extractor.background.statistics, load()) for load in speech.shards(80_000)]
        print(f"{record['settings']['method']}: {objective(extractor.subspaces[0], shards):.3f} a frame")


if __name__ == "__main__":
    main()
