"""Time the commands that users call on a small synthetic corpus, and on one of ten times its size.

    .venv/bin/python utils/benchmark_growth.py WORK [--network FILE.onnx]

WORK must be a new folder, and keeps the corpora and results.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from spkphon.formats.text import read_table
from spkphon.formats.wav_scp import audio_files
from spkphon.recipe import recipe_folder
from spkphon.verifier import Verifier

Command = list[str | Path]

SPEAKERS = 12
VOICEPRINTS = 100
SPKPHON = Path(sys.executable).with_name("spkphon")


def timed(command: Command) -> tuple[float, float]:
    """Wall and CPU seconds."""
    cpu, wall = sum(os.times()[2:4]), time.perf_counter()
    done = subprocess.run(command, cwd=recipe_folder(), capture_output=True, text=True)
    nobody_accepted = "identify" in command and done.returncode == 1
    if done.returncode and not nobody_accepted:
        sys.exit(done.stderr)
    return time.perf_counter() - wall, sum(os.times()[2:4]) - cpu


def identification(exp: Path, count: int) -> Command:
    """Fill a folder with voiceprints, which repeat when the eval set has too few people."""
    data, folder, verifier = exp / "data/eval", exp.with_name("voiceprints"), Verifier(exp / "model")
    texts, paths = read_table(data / "text"), audio_files(data / "wav.scp")
    enrolments = [names.split() for names in read_table(data / "enroll").values()][:count]
    voiceprints = [verifier.enroll((paths[name][0], texts[name]) for name in names) for names in enrolments]
    folder.mkdir()
    for number in range(count):
        voiceprints[number % len(voiceprints)].save(folder / f"{number}.voiceprint")
    test = enrolments[0][0]
    return [SPKPHON, "identify", exp / "model", folder, paths[test][0], texts[test]]


def jobs(work: Path, scale: int, network: Path | None) -> Iterator[tuple[str, Command]]:
    """In order: a later run in the same experiment pays only for what it adds."""
    corpus, exp = work / "corpus", work / "exp"
    size = f"corpus.demo.speakers={SPEAKERS * scale}"
    timed([sys.executable, "local/make_demo.py", corpus, "--set", size])

    def run(config: str, system: str, *settings: str, into: Path = exp) -> Command:
        options = [f"--set={setting}" for setting in (f"primary={system}", f"only={system}", *settings)]
        return ["./run.sh", "--config", f"conf/{config}.yaml", "--corpus", corpus, "--exp", into, *options]

    yield "A run of `paper`", run("demo", "paper")
    yield "`spkphon score`", [SPKPHON, "score", exp / "model", exp / "data/eval"]
    yield "`spkphon adapt`", [SPKPHON, "adapt", exp / "model", corpus, work / "adapted"]
    yield "`spkphon identify`", identification(exp, VOICEPRINTS * scale)
    yield "One more seed", run("demo", "paper", "training.repeats=2")
    yield "A sweep over two more ranks", [*run("demo", "paper"), "--sweep", "extractor.rank=25,50"]
    yield "Three folds", run("demo", "paper", "corpus.folds=3", into=work / "folds")
    for system in ("jfa-jdb", "seg-dnn"):
        yield f"A run of `{system}`", run("yao2019", system, "aligner.lexicon=english", into=work / system)
    if network:
        setting = f"extractor.network={network.resolve()}"
        yield "A run of `pretrained`", run("pretrained", "pretrained", setting, into=work / "pretrained")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--network", type=Path)
    options = parser.parse_args()
    options.work.mkdir(parents=True)
    print("| Job | Small, s | Ten times, s | Ratio | Cores busy |\n|---|---|---|---|---|")
    sizes = [jobs(options.work.resolve() / f"times{scale}", scale, options.network) for scale in (1, 10)]
    for (name, small), (_, large) in zip(*sizes):
        (short, _), (long, cpu) = timed(small), timed(large)
        print(f"| {name} | {short:.1f} | {long:.1f} | {long / short:.1f} | {cpu / long:.1f} |", flush=True)


if __name__ == "__main__":
    main()
