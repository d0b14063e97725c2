import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from spkphon.formats.wav_scp import audio_files
from spkphon.hashing import digest
from spkphon.takes import Cuts, Takes

REPO = Path(__file__).parents[1]
TINY = REPO / "tests" / "tiny.yaml"
TRIAL_COLUMNS = "models", "enrolled", "enrolled_counts", "model", "test", "target"
ENVIRONMENT = os.environ | {"SPKPHON_PYTHON": sys.executable}


def _call(command, status, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **({"env": ENVIRONMENT} | options))
    done.said = done.stdout + done.stderr
    assert done.returncode == status, done.said
    assert "Traceback" not in done.said and "Warning" not in done.said, done.said
    return done


def run(*arguments, status=0, **options):
    return _call([REPO / "run.sh", *arguments], status, **options)


def spkphon(*arguments, status=0, **options):
    return _call([Path(sys.executable).with_name("spkphon"), *arguments], status, **options)


def script(name, *arguments, status=0, **options):
    """A command of the recipe, with .venv/bin on the PATH."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return _call([REPO / name, *arguments], status, **({"env": ENVIRONMENT | {"PATH": path}} | options))


def made(done):
    """The places that a run made afresh."""
    return re.findall(r"^  making (.*)$", done.stdout, re.MULTILINE)


def rewrite(path, change):
    path.write_text("".join(f"{line}\n" for line in change(path.read_text().splitlines())))


def corpus_of(experiment, folder, *ignored):
    """A copy of an experiment's data directories, to serve as a corpus."""
    return shutil.copytree(experiment / "data", folder, ignore=shutil.ignore_patterns("feats.scp", *ignored))


def sets(*assignments):
    return [part for assignment in assignments for part in ("--set", assignment)]


def table(path):
    return {key: rest for key, *rest in map(str.split, Path(path).read_text().splitlines())}


def audio_paths(data):
    """By utterance, whether wav.scp names each file or a pipe from it."""
    return {key: str(path) for key, (path,) in audio_files(data / "wav.scp").items()}


def scores(folder, system="paper", name="eval"):
    lines = (folder / "scores" / system / f"{name}.scores").read_text().splitlines()
    return {(model, test): float(score) for model, test, score in map(str.split, lines)}


def results(folder):
    with (folder / "report/results.csv").open() as file:
        return {(row["system"], row["set"], row["gender"]): row for row in csv.DictReader(file)}


def takes(values, words, utterances, lengths=None, confidence=None):
    count = len(words)
    lengths = np.ones(count, int) if lengths is None else np.array(lengths)
    confidence = np.ones(count) if confidence is None else np.array(confidence)
    cuts = Cuts(np.array(utterances), np.array(words), np.zeros(count), lengths / 100, confidence)
    return Takes(np.asarray(values, np.float32), lengths, cuts)


def keys(index):
    """Digests of a corpus's audio, its labels and its trials."""
    labels = index.speakers, index.genders, index.sets, index.sessions, index.vocabulary, index.words, index.word_counts
    lists = (part for name, trials in index.trials.items() for part in (name, *map(vars(trials).get, TRIAL_COLUMNS)))
    return index.audio_key, digest(*labels), digest(*lists)
