"""From recordings to enrolled models and scores: the one path of verify, identify, score and adapt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spkphon.arrays import Array, groups
from spkphon.backend.scorer import Model, fused
from spkphon.errors import SpkphonError
from spkphon.takes import Takes
from spkphon.verifier.bundle import Bundle, Part
from spkphon.verifier.utterance import Recitation

Speech = dict[str, list[Takes]]
"""Numbered recordings as each part's scorer takes them, for each cohort. Cohorts with one extractor share takes."""


def frames_of(bundle: Bundle, recitation: Recitation, number: int) -> list[Takes]:
    """Each part's takes of one recording, before any extractor."""
    found = []
    for part in bundle.parts:
        takes = recitation.takes(part)
        if part.scored_words is not None:
            takes = takes[np.flatnonzero(np.isin(takes.cuts.word, part.scored_words))]
        found.append(renumbered(takes, number))
    return found


def renumbered(takes: Takes, by: int) -> Takes:
    return replace(takes, cuts=replace(takes.cuts, utterance=takes.cuts.utterance + by))


def speech_of(bundle: Bundle, frames: Sequence[list[Takes]], cohorts: Sequence[str]) -> Speech:
    """From the frames_of one or more recordings, in the order of their numbers."""
    speech: Speech = {cohort: [] for cohort in cohorts}
    by_input: dict[object, dict[int, Takes]] = {}  # parts that differ only in their scorers share their vectors
    for part, own in zip(bundle.parts, zip(*frames)):
        takes = Takes.joined(list(own))
        source = part.frontend, id(part.segmenter), part.whole, str(part.scored_words)
        by_extractor = by_input.setdefault(source, {id(None): takes})
        for cohort in cohorts:
            extractor = part.extractor(cohort)
            if extractor and id(extractor) not in by_extractor:
                vectors = extractor(takes) if len(takes) else np.zeros((0, 0), np.float32)
                by_extractor[id(extractor)] = takes.as_vectors(vectors)
            speech[cohort].append(by_extractor[id(extractor)])
    return speech


def joined_speech(pieces: Sequence[Speech]) -> Speech:
    """The pieces must follow one another in their recordings' numbers."""
    joined: dict[int, Takes] = {}
    speech: Speech = {cohort: [] for cohort in pieces[0]}
    for cohort, by_part in speech.items():
        for own in zip(*(piece[cohort] for piece in pieces)):
            if id(own[0]) not in joined:
                joined[id(own[0])] = Takes.joined(list(own))
            by_part.append(joined[id(own[0])])
    return speech


@dataclass
class Enrolled:
    cohort: str
    models: list[Model]
    """One for each part."""


def _closer(first: Enrolled, second: Enrolled) -> Enrolled:
    """The parts vote for the cohort whose tests score higher."""
    pairs = [
        (one, other) for one, other in zip(first.models, second.models) if "affinity" in one and "affinity" in other
    ]
    if not pairs:
        raise SpkphonError("this model cannot choose a cohort by itself. Give the speaker's gender, m or f.")
    return second if sum(np.sign(other["affinity"][0] - one["affinity"][0]) for one, other in pairs) > 0 else first


def enrol(bundle: Bundle, speech: Speech, recordings: Sequence[Array], genders: Sequence[str]) -> list[Enrolled | None]:
    """A model from each list of recordings, or None if they hold nothing that can be scored.

    It is in the cohort of its gender if `speech` has one, and otherwise in the closer cohort.
    """
    usable = [
        all(np.isin(own, takes.cuts.utterance).any() for takes in next(iter(speech.values()))) for own in recordings
    ]
    found: list[Enrolled | None] = [None] * len(recordings)
    for cohort, by_part in speech.items():
        rows = [row for row, gender in enumerate(genders) if usable[row] and (gender == cohort or gender not in speech)]
        models = [
            part.scorer(cohort).enrol([takes.of(recordings[row]) for row in rows])
            for part, takes in zip(bundle.parts, by_part)
            if rows
        ]
        for row, own in zip(rows, zip(*models)):
            candidate, earlier = Enrolled(cohort, list(own)), found[row]
            found[row] = _closer(earlier, candidate) if earlier else candidate
    return found


def take_scores(part: Part, place: int, models: Sequence[Enrolled], speech: Speech) -> list[tuple[Array, Array, Takes]]:
    """For each cohort among the models: their rows, the scores (rows, takes) of the part at `place`, and the takes."""
    cohorts, numbers = np.unique([model.cohort for model in models], return_inverse=True)
    return [
        (rows, part.scorer(cohort).score([models[row].models[place] for row in rows], takes), takes)
        for cohort, (_, rows) in zip(cohorts, groups(numbers))
        if len(takes := speech[cohort][place])
    ]


def part_scores(bundle: Bundle, models: Sequence[Enrolled], speech: Speech, recordings: int) -> Array:
    """What calibration takes, (models, recordings, parts); NaN where a pair has no word in common."""
    totals = np.full((len(models), recordings, len(bundle.parts)), np.nan, np.float32)
    for place, part in enumerate(bundle.parts):
        for rows, scores, takes in take_scores(part, place, models, speech):
            totals[rows[:, None], np.unique(takes.cuts.utterance), place] = fused(scores, takes.cuts, part.weighting)
    return totals


def llr_and_digit_scores(bundle: Bundle, model: Enrolled, speech: Speech, words: Array) -> tuple[float, Array]:
    """Of one recording of these words, on the scale of the LLR. A part that judges it whole gives each word its all."""
    totals = np.full(len(bundle.parts), np.nan, np.float32)
    by_word = np.full((len(words), len(bundle.parts)), np.nan, np.float32)
    for place, part in enumerate(bundle.parts):
        scored = np.ones(len(words), bool) if part.scored_words is None else np.isin(words, part.scored_words)
        for _, scores, takes in take_scores(part, place, [model], speech):
            totals[place] = fused(scores, takes.cuts, part.weighting)[0, 0]
            by_word[scored, place] = scores[0] if np.array_equal(takes.cuts.word, words[scored]) else totals[place]
    return float(bundle.calibration(totals[None])[0]), bundle.calibration(by_word)
