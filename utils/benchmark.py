"""Time a fresh run against Kaldi, stage by stage. Further options go to run.sh.

    .venv/bin/python utils/benchmark.py KALDI/times.json CORPUS --set aligner.lexicon=english

times.json holds the wall seconds of the same system built from Kaldi's binaries, on the same cores.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from spkphon.formats.text import read_json
from spkphon.recipe import recipe_folder

KALDI_STAGES = {
    "features": ["make_features"],
    "train_hmm": ["train_aligner"],
    "segment": ["align"],
    "train_ubm": ["train_ubm"],
    "train_extractor": ["train_extractor"],
    "extract": ["extract_vectors"],
    "score": ["train_backend", "score"],
    "(ours only)": ["prepare_data", "report"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("times", type=Path)
    parser.add_argument("corpus")
    parser.add_argument("--config", default="conf/custom.yaml")
    options, further = parser.parse_known_args()
    kaldi, recipe = read_json(options.times), recipe_folder()
    with tempfile.TemporaryDirectory() as folder:
        command = [str(recipe / "run.sh"), "--config", options.config, "--corpus", options.corpus, "--exp", folder]
        started = time.perf_counter()
        subprocess.run([*command, *further], check=True)
        wall = time.perf_counter() - started
        usage, sizes = (read_json(Path(folder, name)) for name in ("usage.json", "sizes.json"))
    rows = [
        (name, kaldi.get(name), sum(usage[s]["seconds"] for s in steps), max(usage[s]["peak_mb"] for s in steps))
        for name, steps in KALDI_STAGES.items()
    ]
    rows.append(("all, with start-up", sum(kaldi.values()), wall, max(row[3] for row in rows)))
    print(f"\n{sizes}\n\n| Stage | Kaldi, s | Ours, s | Ratio | Our peak, MB |\n|---|---|---|---|---|")
    for name, theirs, ours, peak in rows:
        reference, ratio = (f"{theirs:.1f}", f"{theirs / ours:.1f}") if theirs else ("", "")
        print(f"| {name} | {reference} | {ours:.1f} | {ratio} | {peak} |")


if __name__ == "__main__":
    main()
