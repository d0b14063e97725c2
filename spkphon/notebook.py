"""Experiments from Python: run a config, and read its results as arrays."""

import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from spkphon.arrays import Array
from spkphon.errors import SpkphonError, fault
from spkphon.folders.data_dirs import PROTOCOL, SPEAKERS, Entries
from spkphon.folders.digit_dirs import FRAMES, TAKE_LISTS, VECTORS, read_digits
from spkphon.folders.given import Folder, Reads
from spkphon.folders.trial_lists import read_protocol, scores_of
from spkphon.formats.text import read_json
from spkphon.pipeline.status import require_fresh
from spkphon.recipe import recipe_folder

_LISTS = Reads("", FRAMES, VECTORS, *TAKE_LISTS, *PROTOCOL, *SPEAKERS)


@dataclass
class LabelledVectors:
    """`values` is (takes, dim), and each of the others (takes)."""

    values: Array
    keys: Array
    utterances: Array
    speakers: Array
    words: Array


@dataclass
class LabelledScores:
    """Each is (trials), in the order of the `trials` file."""

    values: Array
    target: Array
    models: Array
    tests: Array


class FinishedRun:
    """The results in one folder. `system` is by default the primary one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / "contents.json").is_file():
            raise fault(folder, "holds no scored experiment", "Run one there through stage 8")
        contents = read_json(folder / "contents.json")
        self.primary: str = contents["primary"]
        self.systems: list[str] = list(contents["systems"])
        self._places = contents["systems"]

    def _fresh(self, place: str) -> Path:
        # Features and vectors are read as they now stand; scores and tables must follow from what does.
        require_fresh(self.folder, place, since_edits=place.startswith(("scores/", "report")))
        return self.folder / place

    def _system(self, system: str | None) -> str:
        if system and system not in self.systems:
            raise fault(self.folder, f"has no system '{system}'", f"Choose from {', '.join(self.systems)}")
        return system or self.primary

    def _folders(self, what: str, name: str, system: str | None) -> list[Folder]:
        system = self._system(system)
        places = self._places[system].get(what, {})
        if name not in places:
            remedy = f"Choose from {', '.join(places)}" if places else "For a fusion, name one of its parts"
            raise fault(self.folder, f"'{system}' has no {what} of '{name}'", remedy)
        return [Folder.at(self._fresh(place), _LISTS) for place in places[name]]

    def features(self, name: str, system: str | None = None) -> dict[str, Array]:
        """A set's frames (frames, dim), by utterance."""
        (features,) = self._folders("features", name, system)
        data = Folder.at(self._fresh("data") / name, _LISTS)
        utterances = Entries.read([Folder(data.path, data.files | {FRAMES: features / FRAMES}, name)])
        return dict(zip(utterances.keys.tolist(), utterances.archived(FRAMES)().apart()))

    def vectors(self, name: str, system: str | None = None) -> LabelledVectors:
        """A set's vectors. Those of a system that is trained for each gender lie in two spaces."""
        folders = self._folders("vectors", name, system)
        if not folders[0].get(VECTORS):
            raise fault(folders[0].path, "this system scores frames, and has no vectors", "Ask for its features")
        digits = read_digits(folders)
        utterances, words = (
            np.array(digits.utterances)[digits.cuts.utterance],
            np.array(digits.vocabulary)[digits.cuts.word],
        )
        return LabelledVectors(digits.takes()().values, digits.entries.keys, utterances, digits.entries.speakers, words)

    def scores(self, name: str, system: str | None = None) -> LabelledScores:
        """A set's log-likelihood ratios."""
        file = self._fresh(f"scores/{self._system(system)}") / f"{name}.scores"
        if not file.is_file():
            raise fault(file, "this set was not scored", "Name one that did not train the system")
        data = Folder.at(self._fresh("data") / name, _LISTS)
        utterances = Entries.read([data]).keys
        trials = read_protocol(data, utterances.tolist())
        models = np.array(trials.models)[trials.model]
        return LabelledScores(scores_of(trials, utterances, [file]), trials.target, models, utterances[trials.test])

    def table(self) -> pl.DataFrame:
        """report/results.csv: a row for each system, set and gender."""
        if not (file := self._fresh("report") / "results.csv").is_file():
            raise fault(file, "there is no report", "Run the experiment through stage 9")
        return pl.read_csv(file, infer_schema_length=None)


def load(folder: str | Path) -> FinishedRun:
    return FinishedRun(Path(folder))


def run(
    config: str | Path,
    corpus: str | Path | None = None,
    exp: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    quiet: bool = False,
) -> FinishedRun:
    """As run.sh with these options; `settings` are those of --set. Only what is missing or stale is made."""
    options = [f"--{name}={value}" for name, value in {"config": config, "corpus": corpus, "exp": exp}.items() if value]
    options += [f"--set={key}={'null' if value is None else value}" for key, value in (settings or {}).items()]
    command = ["bash", str(recipe_folder() / "run.sh"), *options]
    environment = os.environ | {"SPKPHON_PYTHON": sys.executable}
    lines = []
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    ) as process:
        for line in process.stdout or []:
            lines.append(line)
            if not quiet:
                print(line, end="", flush=True)
    if process.returncode:
        said = "".join(lines)
        raise SpkphonError((said.partition("error: ")[2] or said[-2000:]).strip())
    return load(lines[-1].removeprefix("Results: ").removesuffix("\n"))
