"""Stage 8: one system's normalised and fused score for every trial; NaN where there can be none."""

from typing import Any

import numpy as np

from spkphon.arrays import Array
from spkphon.backend.cohort import Candidates, NormalisationSettings, with_cohort
from spkphon.backend.scorer import Scorer
from spkphon.backend.trial_scores import score_trials
from spkphon.evaluation.metrics import detection
from spkphon.formats import storage
from spkphon.pipeline.job import Job
from spkphon.pipeline.plan import Output
from spkphon.stages.speech import cut_speech

SCORERS = "scorers.npz"


def _eer_by_word(job: Job, takes: list[Any]) -> dict[str, float]:
    words, scores, target = map(np.concatenate, zip(*takes))
    usable = {word: (words == number) & ~np.isnan(scores) for number, word in enumerate(job.index.vocabulary)}
    return {
        w: detection(scores[rows], target[rows])["eer"]
        for w, rows in usable.items()
        if 0 < target[rows].sum() < rows.sum()
    }


def _scores_digits(backend: Output) -> bool:
    return backend.settings["unit"] == "digit" and backend.settings["kind"] not in ("svm", "hilam", "gmm")


def make(job: Job) -> dict[str, Array]:
    index, backends = job.index, job.output.inputs
    scores = {name: np.full(len(index.trials[name].target), np.nan, np.float32) for name in job["sets"]}
    takes: dict[str, list[Any]] = {name: [] for name in scores}
    apart = "all" not in backends or (job["normalisation"]["by_gender"] and job["normalisation"]["kind"] != "none")
    scorers: dict[str, Scorer] = {}
    loaded = {role: job.store.load(backend) for role, backend in backends.items()}
    for gender in (index.gender_names if apart else []) or [""]:
        role = gender if gender in backends else "all"
        backend = backends[role]
        speech = job.store.load(backend.inputs["vectors"]) if "vectors" in backend.inputs else cut_speech(job, backend)
        bkg, settings = index.trials["bkg"], NormalisationSettings(**job["normalisation"])
        candidates = Candidates(
            speech.of(index.rows(["bkg"])), index.speaker_numbers, index.genders, bkg.enrolments, bkg.test
        )
        scorers[gender] = scorer = with_cohort(
            loaded[role], candidates, gender, settings, job["weights"], len(index.vocabulary), job.note, job.workers
        )
        for name, trials in ((name, index.trials[name]) for name in scores):
            chosen = np.flatnonzero((index.model_genders(trials) == gender) | (not gender))
            found = score_trials(
                scorer,
                speech,
                trials.enrolments,
                trials.model[chosen],
                trials.test[chosen],
                job["weights"],
                job.workers,
            )
            scores[name][chosen] = found.fused
            takes[name].append((found.word, found.by_take, trials.target[chosen][found.trial]))
    if _scores_digits(backend):
        job.facts["eer_by_word"] = {name: _eer_by_word(job, parts) for name, parts in takes.items() if parts}
    storage.save(job.folder / SCORERS, scorers)
    return scores
