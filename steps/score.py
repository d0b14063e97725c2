#!/usr/bin/env python3
"""Score trials: digit against digit, normalised (Yao et al., Eq. 7) and fused (Eqs. 8 and 10).

OUT gets NAME.scores for each data directory, not yet calibrated. A trial with no usable digit scores -1000.
"""

from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.arrays import Array
from spkphon.backend.calibration import FLOOR
from spkphon.backend.scorer import Scorer
from spkphon.backend.trial_scores import score_trials
from spkphon.errors import fault
from spkphon.evaluation.metrics import detection
from spkphon.folders.backend_dirs import COHORT, read_cohort
from spkphon.folders.data_dirs import PROTOCOL, SPEAKERS, Entries
from spkphon.folders.digit_dirs import FRAMES, TAKE_LISTS, VECTORS, read_digits
from spkphon.folders.given import Folder, Reads
from spkphon.folders.trial_lists import read_protocol, require_fair, write_scores
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Option, step
from spkphon.work import Work

TOO_MANY_TO_BE_CHANCE = 20


def scorer_for(gender: str, scorers: dict[str, Scorer], where: Path) -> Scorer:
    """Where all training speakers are of one gender, their cohort is that of everyone."""
    if found := scorers.get(gender) or scorers.get("") or (len(scorers) == 1 and next(iter(scorers.values()))):
        return found
    raise fault(where, "some speakers have no gender", "Give them one, or run make_cohort.py with --also-genderless")


def eer_by_word(word: Array, score: Array, target: Array, vocabulary: list[str]) -> dict[str, float]:
    usable = {spelt: (word == number) & ~np.isnan(score) for number, spelt in enumerate(vocabulary)}
    mixed = {spelt: takes for spelt, takes in usable.items() if 0 < target[takes].sum() < takes.sum()}
    return {spelt: detection(score[takes], target[takes])["eer"] for spelt, takes in mixed.items()}


@step(stage=8)
def score(
    cohort: Annotated[Folder, Reads("from make_cohort.py", COHORT)],
    vectors: Annotated[list[Folder], Reads("vectors of the sets to score", VECTORS, FRAMES, *TAKE_LISTS)],
    data: Annotated[list[Folder], Reads("the data directory of each", *PROTOCOL, *SPEAKERS)],
    out: Path,
    *,
    gender: Annotated[str, Option("score only the models of this gender")] = "",
    fold: Annotated[int, Option("score only the models of this fold of spk2fold")] = 0,
    work: Work,
) -> None:
    trained = read_cohort(cohort)
    work.facts["eer_by_word"] = {}
    for own_vectors, folder in zip(vectors, data):
        utterances = Entries.read([folder])
        trials = read_protocol(folder, utterances.keys.tolist())
        require_fair(trials, utterances, folder)
        digits = read_digits([own_vectors], trained.vocabulary, utterances.keys.tolist())
        if not len(digits.cuts):
            raise fault(own_vectors.path, f"holds no utterance of {folder.path}", "Give VECTORS and DATA in one order")
        speech = digits.takes()
        trained.require_alike(speech, own_vectors.path)

        model_row = trials.model_row[trials.model]
        genders, folds = utterances.genders[model_row], utterances.folds[model_row]
        if fold and (unfair := (folds != utterances.folds[trials.test]) | (folds == 0)).any():
            cause = (
                f"the speakers of trial {unfair.argmax() + 1} are not in one fold, so no model is a stranger to both"
            )
            raise fault(folder / "trials", cause, "Remove the trial, or run with --set corpus.folds=0")
        chosen = np.flatnonzero(((genders == gender) | (not gender)) & ((folds == fold) | (not fold)))

        scores, by_take = np.full(len(trials.test), np.nan), []
        for own_gender in np.unique(genders[chosen]).tolist():
            own = chosen[genders[chosen] == own_gender]
            scorer = scorer_for(own_gender, trained.scorers, folder.path / "spk2gender")
            model, test = trials.model[own], trials.test[own]
            found = score_trials(scorer, speech, trials.enrolments, model, test, trained.weighting, work.workers)
            scores[own] = found.fused
            by_take.append((found.word, found.by_take, trials.target[own][found.trial]))
        if len(chosen) >= TOO_MANY_TO_BE_CHANCE and np.isnan(scores).all():
            remedy = "Check that its models enrol the words of its tests, and that the back end gives numbers"
            raise fault(folder / "trials", "not one trial can be scored", remedy)
        scores[np.isnan(scores)] = FLOOR
        write_scores(out / f"{folder.name}.scores", trials, utterances.keys, scores[chosen], chosen)
        if by_take:
            word, take_scores, target = map(np.concatenate, zip(*by_take))
            work.facts["eer_by_word"][folder.name] = eer_by_word(word, take_scores, target, trained.vocabulary)


if __name__ == "__main__":
    main(score)
