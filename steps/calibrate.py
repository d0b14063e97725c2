#!/usr/bin/env python3
"""Turn scores into log-likelihood ratios, fusing them if there are several systems, and set the default threshold.

Both are learnt on dev, whose own trials are fused by weights that saw neither of their speakers. With folds they are
learnt on the folds' scores, and each fold gets those of the others.
OUT gets NAME.scores for each list that was scored, and calibration.npz for the verifier.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.arrays import Array, groups
from spkphon.backend.calibration import FLOOR, CrossFit, train_calibration
from spkphon.backend.thresholds import default_threshold
from spkphon.corpora.index import Trials
from spkphon.errors import fault
from spkphon.folders.calibration_dirs import CALIBRATION, TrainedCalibration, of_each_system
from spkphon.folders.corpus_dirs import DESCRIPTION, Description
from spkphon.folders.data_dirs import PROTOCOL, SPEAKERS, Entries
from spkphon.folders.given import Folder, Reads
from spkphon.folders.trial_lists import read_protocol, scores_of, write_scores
from spkphon.formats import storage
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Option, step
from spkphon.work import Work


@dataclass
class ScoredList:
    trials: Trials
    utterances: Array
    raw: Array
    """(trials, systems); NaN where a system has no score."""
    folds: Array
    """(trials): 0 outside the folds."""
    speakers: Array
    """(trials, 2): the model's and the test's."""


def read_scored(folder: Folder, systems: list[list[Folder]]) -> ScoredList:
    utterances, file = Entries.read([folder]), f"{folder.name}.scores"
    trials = read_protocol(folder, utterances.keys.tolist())
    files = ([path for part in parts if (path := part.get(file))] or [parts[0] / file] for parts in systems)
    raw = np.column_stack([scores_of(trials, utterances.keys, own) for own in files])
    speakers = np.unique(utterances.speakers, return_inverse=True)[1]
    pairs = speakers[np.column_stack([trials.model_row[trials.model], trials.test])]
    return ScoredList(
        trials, utterances.keys, np.where(raw == FLOOR, np.nan, raw), utterances.folds[trials.test], pairs
    )


@step(stage=8)
def calibrate(
    corpus: Annotated[Folder, Reads("from prepare_data.py", DESCRIPTION, *(f"*/{n}" for n in (*PROTOCOL, *SPEAKERS)))],
    scores: Annotated[list[Folder], Reads("from score.py, one for each system to fuse", "*.scores")],
    out: Path,
    *,
    systems: Annotated[Sequence[str], Option("the system of each SCORES, if some hold parts of one")] = (),
    work: Work,
) -> None:
    parts = of_each_system(scores, systems)
    names = sorted({file.removesuffix(".scores") for folder in scores for file in folder.files})
    if not names:
        raise fault(scores[0].path, "holds no score file", "Give the output of score.py")
    lists = {name: read_scored(corpus.within(name), parts) for name in names}

    def joined(chosen: list[str]) -> tuple[Array, Array, Array]:
        empty = np.zeros((0, len(parts))), np.zeros(0, bool), np.zeros(0, int)
        columns = ((lists[name].raw, lists[name].trials.target, lists[name].folds) for name in chosen)
        raw, target, folds = map(np.concatenate, zip(empty, *columns))
        return raw, target, folds

    described = Description.read(corpus)
    folded = [name for name in described.sets if name in lists and lists[name].folds.any()]
    teaching = folded or [name for name in lists if name == "dev"]
    raw, target, folds = joined(teaching)

    # Under 0 is the final fit, on all those trials; under each fold, the fit that has not seen it.
    seen = {fold: (folds != fold) | (not fold) for fold in sorted({0, *folds.tolist()})}
    fits = {fold: train_calibration(raw[rows], target[rows]) for fold, rows in seen.items()}

    llrs = {name: np.zeros(len(scored.raw)) for name, scored in lists.items()}
    cross_fit = CrossFit(fits[0], raw, target, lists["dev"].speakers) if teaching and not folded else None
    for name, scored in lists.items():
        if cross_fit and described.lists.get(name) == "dev":
            llrs[name] = cross_fit(scored.raw, scored.speakers)
        else:
            for fold, rows in groups(scored.folds):
                llrs[name][rows] = fits[fold](scored.raw[rows])
        write_scores(out / f"{name}.scores", scored.trials, scored.utterances, llrs[name])

    taught = {fold: fits[fold](raw[rows]) if folded else llrs.get("dev", np.zeros(0)) for fold, rows in seen.items()}
    thresholds = {fold: default_threshold(taught[fold], target[rows]) for fold, rows in seen.items()}
    storage.save(out / CALIBRATION, TrainedCalibration(fits[0], taught[0], target))
    work.facts |= {"calibrated": fits[0].trained, "weights": fits[0].weights.tolist()}
    tested = ["eval"] if "eval" in lists and "eval" not in folded else teaching
    _, truth, tested_folds = joined(tested)
    if fits[0].trained and 0 < truth.sum() < len(truth):
        limits = np.array(list(thresholds.values()))[np.searchsorted(list(thresholds), tested_folds)]
        decisions = np.concatenate([llrs[name] for name in tested]) >= limits
        work.facts["threshold"] = {
            "llr": thresholds[0],
            "set_on": "the folds" if folded else "dev",
            "tested_on": "the folds, each at the others' threshold" if tested == folded else tested[0],
            "false_accepts": float(100 * decisions[~truth].mean()),
            "false_rejects": float(100 * (1 - decisions[truth].mean())),
        }


if __name__ == "__main__":
    main(calibrate)
