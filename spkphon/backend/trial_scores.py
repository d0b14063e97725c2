"""Enrolling many models and scoring a list of trials, in shards."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from spkphon.arrays import Array, groups, ranges
from spkphon.backend.scorer import Model, Scorer, fused
from spkphon.sharding import Mapper, in_series, split
from spkphon.takes import LazyTakes

MODELS_PER_SHARD = 64
_TESTS_PER_SHARD = 400


class TrialScores(NamedTuple):
    fused: Array
    """(trials): NaN where the model or the test has no usable take."""
    trial: Array
    """(takes): with the two below, one entry for each take of each scored trial."""
    word: Array
    by_take: Array


@dataclass
class _TrialShard:
    tests: LazyTakes
    model: Array
    """Of each of the shard's trials."""
    test: Array


def _enrol(scorer: Scorer, enrolments: list[LazyTakes]) -> list[Model]:
    return scorer.enrol([load() for load in enrolments])


def enrolled(
    scorer: Scorer, speech: LazyTakes, enrolments: list[Array], wanted: Array, mapper: Mapper = in_series
) -> dict[int, Model]:
    """Of the wanted models, those that have any speech. `enrolments` holds the utterances of every model."""
    spoken = {model: own for model in wanted.tolist() if len(own := speech.of(enrolments[model]))}
    shards = [[spoken[model] for model in part] for part in split(np.array(list(spoken)), MODELS_PER_SHARD)]
    return dict(zip(spoken, [model for part in mapper(partial(_enrol, scorer), shards) for model in part]))


def _score(scorer: Scorer, models: dict[int, Model], weighting: str, shard: _TrialShard) -> TrialScores:
    tests = shard.tests()
    wanted, row = np.unique(shard.model, return_inverse=True)
    by_take = scorer.score([models[model] for model in wanted.tolist()], tests)
    firsts = tests.cuts.firsts()
    column = np.searchsorted(tests.cuts.utterance[firsts], shard.test)
    counts = np.diff(firsts, append=len(tests))[column]
    trial = np.repeat(np.arange(len(row)), counts)
    take = ranges(firsts[column], counts)
    totals = fused(by_take, tests.cuts, weighting)[row, column]
    return TrialScores(totals, trial, tests.cuts.word[take], by_take[row[trial], take])


def _shard_numbers(speech: LazyTakes, test: Array) -> Array:
    """The shard of each trial. Tests of the same words go together, since SVMs are trained for each set of words."""
    tests, place = np.unique(test, return_inverse=True)
    words = speech.cuts.word.tolist()
    word_sets = [sorted(set(words[first : first + count])) for first, count in zip(*speech.cuts.spans(tests))]
    order = np.array(sorted(range(len(tests)), key=word_sets.__getitem__), int)
    shard_of = np.zeros(len(tests), int)
    for number, members in enumerate(split(order, _TESTS_PER_SHARD)):
        shard_of[members] = number
    return np.asarray(shard_of[place])


def score_trials(
    scorer: Scorer,
    speech: LazyTakes,
    enrolments: list[Array],
    model: Array,
    test: Array,
    weighting: str,
    mapper: Mapper = in_series,
) -> TrialScores:
    """`model` (trials) counts into `enrolments`; `test` (trials) holds utterances, numbered as in `speech.cuts`."""
    models = enrolled(scorer, speech, enrolments, np.unique(model), mapper)
    usable = np.flatnonzero(np.isin(model, list(models)) & np.isin(test, speech.cuts.utterance))
    members = [usable[rows] for _, rows in groups(_shard_numbers(speech, test[usable]))]
    shards = [_TrialShard(speech.of(test[own]), model[own], test[own]) for own in members]
    totals = np.full(len(model), np.nan, np.float32)
    takes = [(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))]
    for found, own in zip(mapper(partial(_score, scorer, models, weighting), shards), members):
        totals[own] = found.fused
        takes.append((own.astype(np.int32)[found.trial], found.word, found.by_take))
    return TrialScores(totals, *map(np.concatenate, zip(*takes)))
