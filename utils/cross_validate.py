"""Cross-validate a config over a corpus's bkg and dev speakers; eval is never read. Further options go to run.sh.

    .venv/bin/python utils/cross_validate.py CORPUS WORK --config conf/ablation.yaml --against best

Each fold is in turn the dev set, with every model against every test of its gender, and the others train.
"""

import argparse
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np

from spkphon.evaluation.results import Results, Selection, TrialFacts
from spkphon.files import write_lines
from spkphon.formats import storage
from spkphon.formats.text import numbered_lines
from spkphon.recipe import recipe_folder
from spkphon.report import cells
from spkphon.report.compare import SCORED_TRIALS
from spkphon.report.table import Table

_FILES = ("wav.scp", "text", "utt2spk", "spk2gender", "enroll")


def _write_folds(data: Path, work: Path, folds: int) -> list[Path]:
    def lines(file: str) -> list[str]:
        paths = (data / name / file for name in ("bkg", "dev"))
        return [line for path in paths if path.exists() for _, line in numbered_lines(path)]

    tables = {file: dict(line.split(maxsplit=1) for line in lines(file)) for file in _FILES}
    gender, tests = (defaultdict(str, tables["spk2gender"]), sorted({line.split()[1] for line in lines("trials")}))
    speakers = sorted(set(tables["utt2spk"].values()), key=lambda speaker: (gender[speaker], speaker))
    owner = tables["utt2spk"] | {model: tables["utt2spk"][ids.split()[0]] for model, ids in tables["enroll"].items()}
    for fold in range(folds):
        held_out = set(speakers[fold::folds])
        for name, members in ("dev", held_out), ("bkg", set(speakers) - held_out):
            files = {
                file: [f"{k} {v}" for k, v in table.items() if owner.get(k, k) in members]
                for file, table in tables.items()
            }
            files["trials"] = [
                f"{model} {test} {'target' if owner[model] == owner[test] else 'nontarget'}"
                for model in tables["enroll"]
                for test in tests
                if {owner[model], owner[test]} <= members and gender[owner[model]] == gender[owner[test]]
            ]
            for file, content in files.items():
                write_lines(work / f"fold{fold}" / name / file, content)
    return [work / f"fold{fold}" for fold in range(folds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("work", type=Path)
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--against", default="paper", help="the system for paired tests")
    options, further = parser.parse_known_args()

    def run(corpus: Path | str, name: str, *more: str) -> Path:
        command = [str(recipe_folder() / "run.sh"), "--corpus", str(corpus), "--exp", str(options.work / name)]
        said = subprocess.run([*command, *further, *more], check=True, stdout=subprocess.PIPE, text=True).stdout
        return Path(said.splitlines()[-1].removeprefix("Results: "))

    folds = _write_folds(run(options.corpus, "whole", "--stop-stage", "0") / "data", options.work, options.folds)
    stored = [storage.load(run(fold, f"exp-{fold.name}") / "report" / SCORED_TRIALS) for fold in folds]
    for number, facts in enumerate(own["facts"]["dev"] for own in stored):  # no two folds share a speaker
        facts.model_speaker, facts.test_speaker = (
            s * len(folds) + number for s in (facts.model_speaker, facts.test_speaker)
        )
    scores = {
        system: {"dev": np.concatenate([own["scores"][system]["dev"] for own in stored])}
        for system in stored[0]["scores"]
    }
    results = Results({"dev": TrialFacts.joined([own["facts"]["dev"] for own in stored])}, scores, 1000)
    measured = {system: figures for system in scores if (figures := results.figures(system, Selection("dev")))}
    rows = [
        [name, cells.with_interval("eer", f), *cells.difference(f, measured[options.against])]
        for name, f in measured.items()
    ]
    print(
        Table(
            "Cross-validation", ["System", "EER (%)", f"Minus {options.against}", "p"], rows, cells.INTERVALS
        ).markdown()
    )


if __name__ == "__main__":
    main()
