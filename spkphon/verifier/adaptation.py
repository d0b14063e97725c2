"""Fitting a trained model to another room, microphone or accent, from a few speakers.

The extractors stay. The aligner, the centres and the cohort are fitted to all the new speakers. The prompt check and
the calibration come from a few of them at a time, judged by what is fitted to the rest.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from spkphon.align.prompt_check import fit_prompt_check, probe_prompts
from spkphon.align.segmenter import Aligner
from spkphon.arrays import Array, groups, seeded, spread_out, sum_by
from spkphon.backend.calibration import train_calibration
from spkphon.backend.cohort import Candidates, NormalisationSettings, with_cohort
from spkphon.backend.normalise import NormalisedScorer
from spkphon.backend.scorer import Scorer
from spkphon.backend.thresholds import fitted_threshold
from spkphon.backend.vectors import VectorScorer
from spkphon.corpora.corpus import Utterance
from spkphon.corpora.protocol import by_speaker
from spkphon.errors import Faults, fault, plural
from spkphon.formats.audio import AudioError
from spkphon.sharding import Mapper, split
from spkphon.takes import Takes
from spkphon.verifier.accent import Transcribed, adapted_models
from spkphon.verifier.bundle import Bundle, Part, held_out_impostors, model_id
from spkphon.verifier.datasets import recitation_of
from spkphon.verifier.familiarity import fit_profile, is_narrow_band
from spkphon.verifier.guards import says_something_else
from spkphon.verifier.scoring import (
    Speech,
    enrol,
    frames_of,
    joined_speech,
    part_scores,
    renumbered,
    speech_of,
)

LEAST_SPEAKERS = 8
_MOST_SPEAKERS, _MOST_RECORDINGS_EACH = 60, 10
_LEAST_SPEAKERS_OF_A_WORD = 3
_CENTRE_RELEVANCE = 4
_OLD_SPEAKERS_KEPT, _OLD_TESTS_EACH = 40, 3
_ALIGNER_FOLDS = 4
_DOUBT_FROM = 1.6  # a dozen speakers show only part of how the people of their place vary
_ROUNDS = 36
_FUSION_FREEDOM = 0.1
# Held-out trials have shorter enrolments and a smaller cohort than real ones, and err more often.
_HELD_OUT_FALSE_ACCEPT = 0.017


@dataclass
class _Sample:
    """The new speakers' recordings, numbered in order of speaker."""

    speech: Speech
    speakers: Array
    genders: Array

    def of(self, speakers: Array) -> Array:
        return np.flatnonzero(np.isin(self.speakers, speakers))


@dataclass
class _Measures:
    probes: Array
    traits: Array
    narrow_band: bool
    misread: bool


def _aligners(bundle: Bundle) -> list[Aligner]:
    segmenters = [bundle.aligner, *(part.segmenter for part in bundle.parts)]
    return list({id(segmenter): segmenter for segmenter in segmenters if isinstance(segmenter, Aligner)}.values())


def _transcribed(bundle: Bundle, utterance: Utterance) -> list[Transcribed] | AudioError:
    """For each aligner."""
    try:
        recitation = recitation_of(bundle, utterance)
    except AudioError as error:
        return error
    return [(recitation.frames(aligner.frontend), recitation.words) for aligner in _aligners(bundle)]


def _with_adapted_aligners(
    bundle: Bundle, utterances: list[Utterance], folds: Array, faults: Faults, mapper: Mapper
) -> list[Bundle]:
    """For each fold, one whose aligners are adapted on the others; and last, one of all."""
    results = list(mapper(partial(_transcribed, bundle), utterances))
    faults.errors += [str(result) for result in results if isinstance(result, AudioError)]
    faults.raise_if_any()
    found = [result for result in results if isinstance(result, list)]
    versions: dict[int, list[Aligner]] = {}
    for place, aligner in enumerate(_aligners(bundle)):
        by_fold = [[found[row][place] for row in rows] for _, rows in groups(folds)]
        models = adapted_models(aligner.model, by_fold, mapper)
        versions[id(aligner)] = [replace(aligner, model=model) for model in models]

    def version(number: int) -> Bundle:
        parts = [
            replace(part, segmenter=versions[id(part.segmenter)][number]) if id(part.segmenter) in versions else part
            for part in bundle.parts
        ]
        return replace(bundle, aligner=versions[id(bundle.aligner)][number], parts=parts)

    return [version(number) for number in range(_ALIGNER_FOLDS + 1)]


def _hear(shard: list[tuple[int, Utterance, Bundle]]) -> tuple[Speech, list[_Measures]]:
    """From each recording's number, and a bundle whose aligners never heard its speaker."""
    frames, measures = [], []
    for number, utterance, bundle in shard:
        recitation = recitation_of(bundle, utterance)
        frames.append(frames_of(bundle, recitation, number))
        aligner = bundle.aligner
        probes = probe_prompts(aligner, recitation.frames(aligner.frontend), recitation.words, utterance.id)
        narrow_band = is_narrow_band(recitation.samples, bundle.rate)
        measures.append(_Measures(probes, recitation.traits, narrow_band, says_something_else(bundle, recitation)))
    return speech_of(bundle, frames, bundle.cohorts), measures


def _bare(scorer: Scorer) -> Scorer:
    return scorer.scorer if isinstance(scorer, NormalisedScorer) else scorer


def _centre_shifts(scorer: VectorScorer, takes: Takes) -> Array:
    """How far the new speech lies from each word's centre, (words, dim), by MAP."""
    words, offsets = len(scorer.centres), takes.values - scorer.centres[takes.cuts.word]
    if (scorer.centres == scorer.centres[0]).all():
        return np.tile(offsets.mean(axis=0), (words, 1))
    # A back-off among words shows that they share one space, where each tells about the others.
    prior = offsets.mean(axis=0) if scorer.backoff else 0
    counts = np.bincount(takes.cuts.word, minlength=words)[:, None].astype(np.float32)
    return np.asarray(
        (sum_by(takes.cuts.word, offsets, words) + _CENTRE_RELEVANCE * prior) / (counts + _CENTRE_RELEVANCE)
    )


def _thinned(old: NormalisedScorer, most: int) -> NormalisedScorer:
    """A few tests of a few speakers. Where the speakers are not recorded, each entry stands for one."""
    utterances = np.unique(old.cohort_tests.cuts.utterance)
    of_tests, of_models = old.test_speakers, old.model_speakers
    if of_tests is None or of_models is None:
        of_tests = np.arange(len(utterances)) * most // len(utterances)
        of_models = np.full(len(old.cohort_models), most)
        models = spread_out(len(of_models), most)
    else:
        speakers, models = np.unique(of_models, return_index=True)
        models = models[spread_out(len(speakers), most)]
        of_tests = np.where(np.isin(of_tests, of_models[models]), of_tests, -1)
    tests = np.sort(
        np.concatenate([own[spread_out(len(own), _OLD_TESTS_EACH)] for who, own in groups(of_tests) if who >= 0])
    )
    return replace(
        old,
        cohort_tests=old.cohort_tests.of(utterances[tests]),
        cohort_models=[old.cohort_models[row] for row in models],
        test_speakers=of_tests[tests],
        model_speakers=of_models[models],
    )


def _with_old_cohort(new: NormalisedScorer, old: NormalisedScorer, shifts: Array) -> NormalisedScorer:
    """A dozen speakers give unsteady moments, so the old cohort joins them, moved along with the centres."""
    assert new.test_speakers is not None and new.model_speakers is not None
    assert old.test_speakers is not None and old.model_speakers is not None
    moved = replace(old.cohort_tests, values=old.cohort_tests.values + shifts[old.cohort_tests.cuts.word])
    first = 1 + max(new.test_speakers.max(), new.model_speakers.max())
    return replace(
        new,
        cohort_tests=Takes.joined([new.cohort_tests, renumbered(moved, 1 + new.cohort_tests.cuts.utterance[-1])]),
        cohort_models=new.cohort_models + old.cohort_models,
        test_speakers=np.concatenate([new.test_speakers, first + old.test_speakers]),
        model_speakers=np.concatenate([new.model_speakers, first + old.model_speakers]),
    )


def _refitted(part: Part, old: list[Scorer], takes: Takes, sample: _Sample) -> Scorer:
    """One scorer in place of the `old` ones, which differ in their cohorts alone."""
    scorer, shifts = _bare(old[0]), None
    if isinstance(scorer, VectorScorer):
        shifts = _centre_shifts(scorer, takes)
        scorer = replace(scorer, centres=scorer.centres + shifts)
    if not isinstance(first := old[0], NormalisedScorer):
        return scorer
    utterances = np.unique(takes.cuts.utterance)
    enrolments = [utterances[rows] for _, rows in groups(sample.speakers[utterances])]
    chosen = {"kind": first.kind, "per_digit": first.per_digit, "top_share": first.top_share}
    if first.prior:
        chosen |= {"prior_speakers": first.prior.speakers, "prior_on_means": first.prior.means is not None}
    settings = NormalisationSettings.model_validate(chosen | {"by_gender": False, "skip_own_speaker": True})
    candidates = Candidates(takes, sample.speakers, sample.genders, enrolments, utterances)
    scorer = with_cohort(scorer, candidates, "", settings, part.weighting, first.words, lambda _: None)
    for other in old:
        if shifts is not None and isinstance(scorer, NormalisedScorer) and isinstance(other, NormalisedScorer):
            scorer = _with_old_cohort(scorer, _thinned(other, _OLD_SPEAKERS_KEPT // len(old)), shifts)
    return scorer


def _adapted_parts(bundle: Bundle, sample: _Sample, speakers: Array) -> list[Part]:
    """Fitted to these speakers. One cohort serves both genders, unless they have models of their own."""
    parts, recordings = [], sample.of(speakers)
    for place, part in enumerate(bundle.parts):
        takes = {cohort: by_part[place].of(recordings) for cohort, by_part in sample.speech.items()}
        old = [part.scorers[""]] if "" in part.scorers else list(part.scorers.values())
        if len({id(_bare(scorer)) for scorer in old}) == 1 and len(part.extractors) <= 1:
            scorers = {"": _refitted(part, old, takes[bundle.cohorts[0]], sample)}
        else:
            scorers = {cohort: _refitted(part, [part.scorer(cohort)], takes[cohort], sample) for cohort in takes}
        parts.append(replace(part, scorers=scorers))
    return parts


def _held_out_groups(sample: _Sample) -> list[Array]:
    """Different small groups of speakers, of one gender where possible, since those are the hard impostors."""
    speakers, firsts = np.unique(sample.speakers, return_index=True)
    genders, rng, size = sample.genders[firsts], seeded("adaptation"), max(2, len(speakers) // 6)
    found: dict[tuple[int, ...], None] = {}
    for speaker in np.tile(speakers, _ROUNDS):
        others = speakers != speaker
        peers = others & (genders == genders[speaker])
        drawn = rng.permutation(speakers[peers if peers.any() else others])[: size - 1]
        found[tuple(sorted([speaker, *drawn]))] = None
    return [np.array(group) for group in found][: max(_ROUNDS * 2 // size, 2 * len(speakers) // size)]


def _held_out_trials(bundle: Bundle, sample: _Sample, group: Array) -> tuple[Array, Array]:
    """Scores (trials, parts) and labels. An owner enrols with all their recordings but the test."""
    fitted = replace(bundle, parts=_adapted_parts(bundle, sample, np.setdiff1d(sample.speakers, group)))
    tests = sample.of(group)
    speech = {
        cohort: [takes.of(tests) for takes in sample.speech[cohort or bundle.cohorts[0]]] for cohort in fitted.cohorts
    }
    own = sample.speakers[tests, None] == sample.speakers[tests]
    firsts = np.unique(sample.speakers[tests], return_index=True)[1]
    itself = np.eye(len(tests), dtype=bool)
    enrolling, tried = np.vstack([own & ~itself, own[firsts]]), np.vstack([itself, ~own[firsts]])
    genders = sample.genders[np.concatenate([tests, tests[firsts]])].tolist()
    models = enrol(fitted, speech, [tests[row] for row in enrolling], genders)
    usable = np.array([model is not None for model in models])
    scores = part_scores(fitted, [model for model in models if model], speech, len(sample.speakers))[:, tests]
    target = np.vstack([itself, np.zeros_like(own[firsts])])
    return scores[tried[usable]], target[usable][tried[usable]]


def _chosen(utterances: list[Utterance], where: object, faults: Faults) -> list[list[Utterance]]:
    spoken = list(by_speaker(utterances).values())
    if (enough := sum(len(own) > 1 for own in spoken)) < LEAST_SPEAKERS:
        cause = f"{plural(enough, 'speaker')} with two recordings or more, and adaptation needs {LEAST_SPEAKERS}"
        raise fault(where, f"holds {cause}", "Record a dozen speakers, with five strings each")
    spoken = [own for own in spoken if len(own) > 1]
    spoken = [spoken[row] for row in spread_out(len(spoken), _MOST_SPEAKERS)]
    chosen = [[own[row] for row in spread_out(len(own), _MOST_RECORDINGS_EACH)] for own in spoken]
    if (count := sum(map(len, chosen))) < len(utterances):
        faults.warnings.append(
            f"{count:,} of {len(utterances):,} recordings are used: from 2 to {_MOST_RECORDINGS_EACH}"
            f" of each of up to {_MOST_SPEAKERS} speakers."
        )
    return chosen


def _limited(bundle: Bundle, spoken: list[list[Utterance]], where: object, faults: Faults) -> Bundle:
    """A word that the new speakers hardly say keeps its old centre, from which all their voices would seem alike."""
    sayers = Counter(word for own in spoken for word in {word for utterance in own for word in utterance.words})
    words = [word for word in bundle.scored_words if sayers[word] >= _LEAST_SPEAKERS_OF_A_WORD]
    if not words:
        raise fault(where, f"no word is said by {_LEAST_SPEAKERS_OF_A_WORD} speakers", "Record longer strings")

    def limited(part: Part) -> Part:
        scorer = _bare(next(iter(part.scorers.values())))
        by_word = isinstance(scorer, VectorScorer) and len(scorer.centres) > 1
        if not by_word or len(words) == len(bundle.vocabulary):
            return part
        return replace(part, scored_words=np.array([bundle.vocabulary.index(word) for word in words]))

    bundle = replace(bundle, parts=[limited(part) for part in bundle.parts])
    if lacking := [word for word in bundle.vocabulary if word not in bundle.scored_words]:
        faults.warnings.append(
            f"Fewer than {_LEAST_SPEAKERS_OF_A_WORD} speakers say {' '.join(lacking)}. The new model checks these"
            " words in a prompt, but judges the voice by the others."
        )
    return bundle


def adapted(bundle: Bundle, utterances: list[Utterance], where: object, faults: Faults, mapper: Mapper) -> Bundle:
    """`where` names the corpus in messages."""
    spoken = _chosen(utterances, where, faults)
    bundle = _limited(bundle, spoken, where, faults)
    utterances = [utterance for own in spoken for utterance in own]
    speakers = np.repeat(np.arange(len(spoken)), [len(own) for own in spoken])
    folds = speakers % _ALIGNER_FOLDS
    *of_fold, bundle = _with_adapted_aligners(bundle, utterances, folds, faults, mapper)
    runs = split(np.arange(len(utterances)), 40)
    heard = list(mapper(_hear, [[(row, utterances[row], of_fold[folds[row]]) for row in run.tolist()] for run in runs]))
    measures = [measure for _, own in heard for measure in own]
    if 2 * (misread := sum(measure.misread for measure in measures)) > len(measures):
        cause = f"the model hears other words than the transcript's in {misread} of {len(measures)} recordings"
        raise fault(where, cause, "Check the transcripts. Another language needs a model of its own: run the recipe")

    genders = np.array([utterance.gender for utterance in utterances])
    sample = _Sample(joined_speech([speech for speech, _ in heard]), speakers, genders)
    held_out = mapper(partial(_held_out_trials, bundle, sample), _held_out_groups(sample))
    scores, target = map(np.concatenate, zip(*held_out))
    calibration = train_calibration(scores, target, _FUSION_FREEDOM)
    if not calibration.trained:
        raise fault(where, "the model cannot tell these speakers apart", "Check the speakers' names, or train on them")
    impostors = held_out_impostors(calibration(scores), target)
    parts = _adapted_parts(bundle, sample, np.arange(len(spoken)))
    traits, narrow_band = np.array([m.traits for m in measures]), np.array([m.narrow_band for m in measures])
    profile = fit_profile(traits, narrow_band, speakers)
    return replace(
        bundle,
        id=model_id(bundle.vocabulary, bundle.aligner, parts),
        parts=parts,
        calibration=calibration,
        dev_nontargets=impostors,
        threshold=max(0.0, fitted_threshold(_HELD_OUT_FALSE_ACCEPT, impostors)),
        prompt_check=fit_prompt_check(np.stack([measure.probes for measure in measures])),
        profile=profile and replace(profile, doubt_from=_DOUBT_FROM),
    )
