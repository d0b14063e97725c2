"""Time `spkphon eval` on synthetic trials against awk and Kaldi's compute-eer, which must be on the PATH."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from spkphon.arrays import seeded
from spkphon.formats.trials import write_columns

JOIN = """awk 'NR == FNR {label[$1 " " $2] = $3; next} {print $3, label[$1 " " $2]}' trials scores | compute-eer -"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000_000)
    count, rng = parser.parse_args().trials, seeded("benchmark")
    model, test = np.divmod(np.arange(count), 10_000)
    target = model % 100 == test % 100
    names = "model" + pl.Series(model).cast(pl.String), "utterance" + pl.Series(test).cast(pl.String)
    scores = pl.Series(rng.normal(3.0 * target))
    commands = {
        "spkphon eval": f"'{Path(sys.executable).with_name('spkphon')}' eval scores trials",
        "awk and compute-eer": JOIN,
    }
    with tempfile.TemporaryDirectory() as folder:
        write_columns(Path(folder, "trials"), *names, pl.Series(["nontarget", "target"]).gather(target.astype(int)))
        for case, order in ("in the trials' order", np.arange(count)), ("shuffled", rng.permutation(count)):
            write_columns(Path(folder, "scores"), *(column.gather(order) for column in (*names, scores)))
            for name, command in commands.items():
                started = time.perf_counter()
                said = subprocess.run(
                    command, shell=True, cwd=folder, check=True, capture_output=True, text=True
                ).stdout
                print(f"scores {case}, {name}: {time.perf_counter() - started:.1f} s ({said.strip()[:10]})")


if __name__ == "__main__":
    main()
