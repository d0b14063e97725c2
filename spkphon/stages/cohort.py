"""Stage 8: enrolment, and the background cohort that normalises scores."""

from dataclasses import replace
from functools import partial

import numpy as np

from spkphon.arrays import Array, spread_out
from spkphon.backend.normalise import NormalisedScorer
from spkphon.backend.protocol import Model, Scorer
from spkphon.backend.svm import SvmScorer
from spkphon.data.index import Trials
from spkphon.data.takes import ArchivedTakes
from spkphon.pipeline.job import Job
from spkphon.sharding import split

_LEAST_COHORT_SPEAKERS = 4
_MOST_COHORT_MODELS, _MOST_COHORT_TESTS = 500, 3000
_MODELS_PER_SHARD = 64


def _enrol(scorer: Scorer, enrolments: list[ArchivedTakes]) -> list[Model]:
    return scorer.enrol([load() for load in enrolments])


def enrolled(job: Job, scorer: Scorer, speech: ArchivedTakes, trials: Trials, wanted: Array) -> dict[int, Model]:
    """Of the wanted models, those that have any aligned speech."""
    enrolments = {model: own for model in wanted.tolist() if len(own := speech.of(trials.enrolments[model]))}
    shards = [[enrolments[model] for model in part] for part in split(np.array(list(enrolments)), _MODELS_PER_SHARD)]
    return dict(zip(enrolments, [model for part in job.workers(partial(_enrol, scorer), shards) for model in part]))


def _with_moments(scorer: NormalisedScorer, shard: tuple[list[Model], Array]) -> list[Model]:
    return scorer.with_moments(*shard)


def normalising(job: Job, scorer: Scorer, speech: ArchivedTakes, gender: str) -> Scorer:
    """The scorer, normalised against the bkg cohort of this gender."""
    index, settings, bkg = job.index, job["normalisation"], job.index.trials["bkg"]
    kind, speakers = settings["kind"], index.speaker_numbers
    eligible = np.isin(np.arange(len(index.ids)), speech.cuts.utterance) & (index.sets == "bkg")
    matched = eligible & (index.genders == gender)
    if settings["by_gender"] and len(np.unique(speakers[matched])) >= _LEAST_COHORT_SPEAKERS:
        eligible = matched
    elif settings["by_gender"] and gender and kind != "none":
        job.note(f"bkg has too few speakers of gender {gender} for a cohort, so the whole of it serves.")
    models, tests = np.flatnonzero(eligible[bkg.model_row]), np.unique(bkg.test[eligible[bkg.test]])
    fewest = min(len(np.unique(speakers[rows])) for rows in (bkg.model_row[models], tests))
    if kind != "none" and fewest < _LEAST_COHORT_SPEAKERS:
        job.note(f"Scores are not normalised: a cohort needs {_LEAST_COHORT_SPEAKERS} bkg speakers with trials.")
        kind = "none"
    top_share = settings["top_share"] if kind == "adaptive_s" else 1.0
    if isinstance(scorer, SvmScorer):
        in_cohort = np.isin(scorer.speakers, speakers[eligible])
        return replace(
            scorer,
            normalisation=kind,
            top_share=top_share,
            in_cohort=in_cohort | (len(np.unique(scorer.speakers[in_cohort])) < 2),
        )
    if kind == "none":
        return scorer
    cohort = enrolled(job, scorer, speech, bkg, models[spread_out(len(models), _MOST_COHORT_MODELS)])
    takes = speech.of(tests[spread_out(len(tests), _MOST_COHORT_TESTS)])()
    words = len(index.vocabulary)
    bare = NormalisedScorer(scorer, kind, settings["per_digit"], job["weights"], top_share, words, takes, [])
    if kind != "zt":
        return replace(bare, cohort_models=list(cohort.values()))
    shards = [
        ([cohort[model] for model in part], speakers[bkg.model_row[part], None] == speakers[takes.cuts.utterance])
        for part in split(np.array(list(cohort)), _MODELS_PER_SHARD)
    ]
    return replace(bare, cohort_models=[m for part in job.workers(partial(_with_moments, bare), shards) for m in part])
