"""The cohort of background speakers that normalises a system's scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from spkphon.arrays import Array, spread_out
from spkphon.backend.normalise import MomentPrior, NormalisedScorer
from spkphon.backend.scorer import Model, Scorer, stacked
from spkphon.backend.svm_scorer import SvmScorer
from spkphon.backend.trial_scores import MODELS_PER_SHARD, enrolled
from spkphon.settings import Settings
from spkphon.sharding import Mapper, in_series, split
from spkphon.takes import LazyTakes

LEAST_COHORT_SPEAKERS = 4
_MOST_MODELS, _MOST_TESTS = 500, 3000


class NormalisationSettings(Settings):
    kind: Literal["none", "z", "t", "zt", "s", "adaptive_s", "svm_s"] = "s"
    """`s` is Yao et al., Eq. 7; `svm_s` is Novoselov et al., Section 3.3."""
    per_digit: bool = False
    """Normalise each digit's score before fusion, not the fused score."""
    top_share: float = Field(0.3, gt=0, le=1)
    """For `adaptive_s`: the closest share of the cohort that counts, and at least ten."""
    by_gender: bool = True
    """Use the cohort of the trial's gender."""
    skip_own_speaker: bool = False
    """If an enrolled voice is plainly that of a cohort speaker, normalise its scores by the others alone."""
    prior_speakers: float = Field(0, ge=0)
    """Pull each deviation towards the cohort's usual one, which weighs as this many speakers. Not for `svm`."""
    prior_on_means: bool = False
    """Pull each mean likewise."""


@dataclass
class Candidates:
    """Speech from which a cohort may be drawn. Utterances are numbered as in `speech.cuts`."""

    speech: LazyTakes
    speakers: Array
    """(utterances): a number for each speaker, which is the one that the back end was trained with."""
    genders: Array
    """(utterances): 'm', 'f' or ''."""
    enrolments: list[Array]
    """The utterances of each model."""
    tests: Array
    """The utterances that serve as tests."""


def _with_moments(scorer: NormalisedScorer, shard: tuple[list[Model], Array]) -> list[Model]:
    return scorer.with_moments(*shard)


def with_cohort(
    scorer: Scorer,
    candidates: Candidates,
    gender: str,
    settings: NormalisationSettings,
    weighting: str,
    words: int,
    note: Callable[[str], None],
    mapper: Mapper = in_series,
) -> Scorer:
    """The scorer, normalised against the cohort of this gender. `note` hears of any compromise."""
    speech, speakers, kind = candidates.speech, candidates.speakers, settings.kind
    eligible = np.isin(np.arange(len(speakers)), speech.cuts.utterance)
    matched = eligible & (candidates.genders == gender)
    if settings.by_gender and len(np.unique(speakers[matched])) >= LEAST_COHORT_SPEAKERS:
        eligible = matched
    elif settings.by_gender and gender and kind != "none":
        note(f"There are too few training speakers of gender {gender} for a cohort, so all of them serve.")

    first_of_model = np.array([utterances[0] for utterances in candidates.enrolments], int)
    models = np.flatnonzero(eligible[first_of_model])
    tests = np.unique(candidates.tests[eligible[candidates.tests]])
    fewest = min(len(np.unique(speakers[utterances])) for utterances in (first_of_model[models], tests))
    if kind != "none" and fewest < LEAST_COHORT_SPEAKERS:
        note(f"Scores are not normalised: a cohort needs {LEAST_COHORT_SPEAKERS} training speakers with trials.")
        kind = "none"
    top_share = settings.top_share if kind == "adaptive_s" else 1.0

    if isinstance(scorer, SvmScorer):
        in_cohort = np.isin(scorer.speakers, speakers[eligible])
        too_few = len(np.unique(scorer.speakers[in_cohort])) < 2
        return replace(scorer, normalisation=kind, top_share=top_share, in_cohort=in_cohort | too_few)
    if kind == "none":
        return scorer

    chosen = models[spread_out(len(models), _MOST_MODELS)]
    cohort = enrolled(scorer, speech, candidates.enrolments, chosen, mapper)
    takes = speech.of(tests[spread_out(len(tests), _MOST_TESTS)])()
    bare = NormalisedScorer(scorer, kind, settings.per_digit, weighting, top_share, words, takes, [])
    if settings.skip_own_speaker:
        of_tests, of_models = speakers[np.unique(takes.cuts.utterance)], speakers[first_of_model[list(cohort)]]
        numbers = np.unique(np.concatenate([of_tests, of_models]), return_inverse=True)[1]
        bare = replace(bare, test_speakers=numbers[: len(of_tests)], model_speakers=numbers[len(of_tests) :])
    if kind != "zt" and not settings.prior_speakers:
        return replace(bare, cohort_models=list(cohort.values()))
    shards = [
        ([cohort[model] for model in part], speakers[first_of_model[part], None] == speakers[takes.cuts.utterance])
        for part in split(np.array(list(cohort)), MODELS_PER_SHARD)
    ]
    measured = [model for part in mapper(partial(_with_moments, bare), shards) for model in part]
    if weight := settings.prior_speakers:
        means, deviations = np.moveaxis(stacked(measured, "moments"), 2, 0)
        usual = np.square(deviations).mean(axis=0), means.mean(axis=0) if settings.prior_on_means else None
        bare = replace(bare, prior=MomentPrior(weight, weight / (weight + fewest), *usual))
    return replace(bare, cohort_models=measured if kind == "zt" else list(cohort.values()))
