"""Trials of two prompts each, scored by the mean of the two (Novoselov et al., Section 4.4)."""

import numpy as np

from spkphon.arrays import Array
from spkphon.backend.calibration import FLOOR
from spkphon.evaluation.results import Results, TrialFacts
from spkphon.hashing import digest


def paired_trials(facts: TrialFacts) -> tuple[Array, Array]:
    """The rows of each pair's first and second trial.

    Both set one model against one speaker, in one condition. Tests pair up in the order of their ids, each once, so
    the last of an odd number is left over.
    """
    kinds = np.stack([facts.says_every_word, facts.channel, facts.target, facts.test_speaker, facts.model])
    order = np.lexsort([facts.test, *kinds])
    like_previous = np.r_[False, (np.diff(kinds[:, order]) == 0).all(axis=0)][: len(order)]
    places = np.arange(len(order))
    place_in_group = places - np.maximum.accumulate(np.where(like_previous, 0, places))
    seconds = np.flatnonzero(place_in_group % 2)
    return order[seconds - 1], order[seconds]


def with_two_prompts(results: Results) -> Results:
    """The same systems and sets, with each pair of trials as one."""
    pairs = {name: paired_trials(facts) for name, facts in results.facts.items() if name not in results.pools}

    def facts_of(name: str) -> TrialFacts:
        facts, (first, second) = results.facts[name], pairs[name]
        columns = {column: values[first] for column, values in vars(facts).items() if column != "key"}
        columns["words"] += facts.words[second]
        return TrialFacts(**columns, key=digest(facts.key, "two prompts"))

    def averaged(scores: dict[str, Array]) -> dict[str, Array]:
        both = {name: own[np.stack(pairs[name])] for name, own in scores.items()}
        return {name: np.where((own == FLOOR).any(axis=0), FLOOR, own.mean(axis=0)) for name, own in both.items()}

    return Results(
        {name: facts_of(name) for name in pairs},
        {system: averaged(scores) for system, scores in results.scores.items()},
        results.replicates,
        results.pools,
        {system: list(map(averaged, repeats)) for system, repeats in results.repeats.items()},
    )
