"""Scoring a list of trials with a trained model. Each shard reads its own audio, so memory stays bounded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from spkphon.arrays import Array, groups
from spkphon.backend.calibration import FLOOR
from spkphon.corpora.corpus import Utterance
from spkphon.corpora.source import Source
from spkphon.errors import plural
from spkphon.formats.audio import AudioError
from spkphon.sharding import split
from spkphon.verifier.bundle import Bundle
from spkphon.verifier.datasets import TestSet, recitation_of
from spkphon.verifier.familiarity import is_narrow_band
from spkphon.verifier.scoring import Enrolled, Speech, enrol, frames_of, part_scores, speech_of
from spkphon.verifier.utterance import UNSCORABLE

_MODELS_PER_SHARD = 16
_TESTS_PER_SHARD = 80
_FOREIGN_SHARE = 0.2


@dataclass
class _Heard:
    """The utterances of one shard, numbered by their place in it."""

    speech: Speech | None = None
    defects: list[AudioError] = field(default_factory=list)
    traits: dict[int, Array] = field(default_factory=dict)
    narrow_band: int = 0


def _hear(bundle: Bundle, utterances: Sequence[Utterance], cohorts: Sequence[str], with_traits: bool) -> _Heard:
    heard, frames = _Heard(), []
    for number, utterance in enumerate(utterances):
        try:
            recitation = recitation_of(bundle, utterance)
            frames.append(frames_of(bundle, recitation, number))
        except AudioError as error:
            heard.defects.append(error)
            continue
        if with_traits:
            heard.traits[number] = recitation.traits
        if not number:  # a sample is enough for a warning
            heard.narrow_band += is_narrow_band(recitation.samples, bundle.rate)
    heard.speech = speech_of(bundle, frames, cohorts) if frames else None
    return heard


@dataclass
class _Findings:
    """What the user must be told."""

    defects: list[AudioError] = field(default_factory=list)
    foreign: int = 0
    narrow_band: int = 0


def _enrol(bundle: Bundle, enrolments: list[list[Utterance]]) -> tuple[list[Enrolled | None], _Findings]:
    utterances = {utterance.id: utterance for own in enrolments for utterance in own}
    number_of = {name: number for number, name in enumerate(utterances)}
    numbers = [np.array([number_of[utterance.id] for utterance in own]) for own in enrolments]
    genders = [own[0].gender for own in enrolments]
    cohorts = sorted({cohort for gender in genders for cohort in bundle.cohorts_for(gender)})
    heard = _hear(bundle, list(utterances.values()), cohorts, with_traits=bundle.profile is not None)
    findings = _Findings(heard.defects, narrow_band=heard.narrow_band)
    for own in numbers:
        if bundle.profile and (traits := [heard.traits[number] for number in own if number in heard.traits]):
            findings.foreign += bundle.profile.is_foreign(np.array(traits))
    return enrol(bundle, heard.speech, numbers, genders) if heard.speech else [None] * len(enrolments), findings


@dataclass
class _TestShard:
    utterances: list[Utterance]
    model: Array
    """Of each of the shard's trials."""
    test: Array


def _score(bundle: Bundle, models: list[Enrolled | None], shard: _TestShard) -> tuple[Array, _Findings]:
    tried = {number: model for number in np.unique(shard.model).tolist() if (model := models[number])}
    heard = _hear(bundle, shard.utterances, sorted({model.cohort for model in tried.values()}), with_traits=False)
    llrs = np.full(len(shard.model), FLOOR)
    if tried and heard.speech:
        totals = part_scores(bundle, list(tried.values()), heard.speech, len(shard.utterances))
        usable = np.isin(shard.model, list(tried))
        llrs[usable] = bundle.calibration(totals[np.searchsorted(list(tried), shard.model[usable]), shard.test[usable]])
    return llrs, _Findings(heard.defects, narrow_band=heard.narrow_band)


def _numbers(column: pl.Series, names: list[str]) -> Array:
    return column.replace_strict(names, range(len(names)), return_dtype=pl.Int32).to_numpy()


def _report(findings: list[_Findings], bundle: Bundle, models: int, llrs: Array, source: Source) -> None:
    faults, tolerated = source.faults, {*UNSCORABLE, *source.settings.leave_out}
    defects = [error for found in findings for error in found.defects]
    faults.errors += [str(error) for error in defects if error.defect not in tolerated]
    faults.raise_if_any()
    faults.warnings += list(dict.fromkeys(map(str, defects)))
    if floored := int(np.sum(llrs == FLOOR)):
        faults.warnings.append(f"{plural(floored, 'trial')} had no usable speech or no word in common: {FLOOR:g} each.")
    if any(found.narrow_band for found in findings) and not (bundle.profile and bundle.profile.narrow_band):
        faults.warnings.append(f"Some audio is narrow-band, as at 8 kHz, and the model's is at {bundle.rate} Hz.")
    if sum(found.foreign for found in findings) > _FOREIGN_SHARE * models:
        faults.warnings.append(
            "The audio is unlike the model's own, so the scores rank trials but its thresholds do not hold."
            " `spkphon adapt` fits it to such audio."
        )


def score_test_set(bundle: Bundle, data: TestSet, source: Source) -> Array:
    """The LLR of every trial, in order."""
    enrolments = [[data.utterances[name] for name in sorted(ids)] for ids in data.enroll.values()]
    shards = [[enrolments[row] for row in rows] for rows in split(np.arange(len(enrolments)), _MODELS_PER_SHARD)]
    enrolled = list(source.mapper(partial(_enrol, bundle), shards))
    models, findings = [model for own, _ in enrolled for model in own], [found for _, found in enrolled]

    # Tests of one gender meet the same models, and tests of the same words the same SVMs.
    tests = [data.utterances[name] for name in data.trials["test"].unique()]
    tests.sort(key=lambda test: (test.gender, sorted(set(test.words)), test.id))
    model = _numbers(data.trials["model"], list(data.enroll))
    test = _numbers(data.trials["test"], [test.id for test in tests])
    runs = split(np.arange(len(tests)), _TESTS_PER_SHARD)
    members = [rows for _, rows in groups(np.searchsorted([run[0] for run in runs], test, "right"))]
    test_shards = [
        _TestShard(tests[run[0] : run[-1] + 1], model[own], test[own] - run[0]) for run, own in zip(runs, members)
    ]
    llrs = np.full(len(model), FLOOR)
    for own, (scores, found) in zip(members, source.mapper(partial(_score, bundle, models), test_shards)):
        llrs[own] = scores
        findings.append(found)
    _report(findings, bundle, len(models), llrs, source)
    return llrs
