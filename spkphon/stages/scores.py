"""Stage 8: one system's normalised and fused score for every trial; NaN where there can be none."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from spkphon import storage
from spkphon.arrays import Array, groups, ranges
from spkphon.backend.protocol import Model, Scorer, fused
from spkphon.data.index import Trials
from spkphon.data.takes import ArchivedTakes
from spkphon.evaluation.metrics import detection
from spkphon.pipeline.job import Job
from spkphon.pipeline.plan import Output
from spkphon.sharding import split
from spkphon.stages.cohort import enrolled, normalising
from spkphon.stages.speech import cut_speech

SCORERS = "scorers.npz"
_TESTS_PER_SHARD = 400


@dataclass
class _Shard:
    tests: ArchivedTakes
    model: Array
    """Of each of the shard's trials."""
    test: Array


def _score(
    scorer: Scorer, models: dict[int, Model], weighting: str, shard: _Shard
) -> tuple[Array, Array, Array, Array]:
    """Each trial's score; then the trial, word and score of each of their takes."""
    tests, (wanted, row) = shard.tests(), np.unique(shard.model, return_inverse=True)
    by_take = scorer.score([models[model] for model in wanted.tolist()], tests)
    firsts = tests.cuts.firsts()
    column = np.searchsorted(tests.cuts.utterance[firsts], shard.test)
    counts = np.diff(firsts, append=len(tests))[column]
    trial, take = np.repeat(np.arange(len(row)), counts), ranges(firsts[column], counts)
    return (fused(by_take, tests.cuts, weighting)[row, column], trial, tests.cuts.word[take], by_take[row[trial], take])


def _score_list(
    job: Job, scorer: Scorer, speech: ArchivedTakes, trials: Trials, chosen: Array, scores: Array
) -> list[Any]:
    """Fill in the chosen trials' scores; returns the word, score and label of their takes."""
    models = enrolled(job, scorer, speech, trials, np.unique(trials.model[chosen]))
    chosen = chosen[np.isin(trials.model[chosen], list(models)) & np.isin(trials.test[chosen], speech.cuts.utterance)]
    # Tests of the same words go together, since SVMs are trained for each set of words.
    tests = sorted(np.unique(trials.test[chosen]).tolist(), key=lambda row: sorted(set(job.index.transcripts[row])))
    shard_of = np.zeros(len(job.index.ids), int)
    for number, rows in enumerate(split(np.array(tests, int), _TESTS_PER_SHARD)):
        shard_of[rows] = number
    members = [chosen[rows] for _, rows in groups(shard_of[trials.test[chosen]])]
    shards = [_Shard(speech.of(trials.test[own]), trials.model[own], trials.test[own]) for own in members]
    takes = []
    for (found, trial, word, score), own in zip(
        job.workers(partial(_score, scorer, models, job["weights"]), shards), members
    ):
        scores[own] = found
        takes.append((word, score, trials.target[own][trial]))
    return takes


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
        scorers[gender] = normalising(job, loaded[role], speech, gender)
        for name, trials in ((name, index.trials[name]) for name in scores):
            chosen = np.flatnonzero((index.model_genders(trials) == gender) | (not gender))
            takes[name] += _score_list(job, scorers[gender], speech, trials, chosen, scores[name])
    if _scores_digits(backend):
        job.facts["eer_by_word"] = {name: _eer_by_word(job, parts) for name, parts in takes.items() if parts}
    storage.save(job.folder / SCORERS, scorers)
    return scores
