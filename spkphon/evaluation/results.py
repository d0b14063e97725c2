"""Scores together with what is known of their trials, and the figures that follow from them."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from spkphon.arrays import Array
from spkphon.backend.calibration import FLOOR
from spkphon.corpora.corpus import SETS
from spkphon.corpora.index import Index
from spkphon.evaluation.bootstrap import Difference, Resampler, interval, over_seeds, paired_test
from spkphon.evaluation.metrics import actual_costs, cllr, detection, min_cllr
from spkphon.hashing import digest
from spkphon.tags import stored

METRICS = {"eer": "EER (%)", "min_dcf08": "minDCF08", "min_dcf10": "minDCF10"}
CHANNELS = ("unknown", "matched", "mismatched")
POOLED = "pooled"


@stored("trial_facts")
@dataclass
class TrialFacts:
    """One entry for each trial."""

    target: Array
    model_speaker: Array
    test_speaker: Array
    gender: Array
    channel: Array
    """Counts into CHANNELS."""
    says_every_word: Array
    words: Array
    key: str
    """Equal for lists of the same trials."""
    model: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    test: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    """Numbers in the order of the ids. Reports of earlier releases have neither."""

    @staticmethod
    def of(index: Index, name: str) -> TrialFacts:
        trials = index.trials[name]
        model_row, speakers = trials.model_row[trials.model], index.speaker_numbers.astype(np.int32)
        labels, channels = np.unique(index.channels, return_inverse=True)
        pairs = [model * len(labels) + c for model, rows in enumerate(trials.enrolments) for c in channels[rows]]
        matched = np.isin(trials.model * len(labels) + channels[trials.test], pairs)
        known = (labels != "")[channels]
        complete = np.array([len(set(words)) == len(index.vocabulary) for words in index.transcripts])
        tests, test_number = np.unique(trials.test, return_inverse=True)
        return TrialFacts(
            trials.target,
            speakers[model_row],
            speakers[trials.test],
            index.genders[model_row],
            ((2 - matched) * (known[model_row] & known[trials.test])).astype(np.int8),
            complete[trials.test],
            index.word_counts[trials.test].astype(np.int8),
            digest(trials.models, trials.model, index.ids[tests].tolist(), test_number, trials.target),
            trials.model.astype(np.int32),
            trials.test.astype(np.int32),
        )

    @staticmethod
    def joined(parts: list[TrialFacts]) -> TrialFacts:
        names = vars(parts[0]).keys() - {"key"}
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return TrialFacts(**columns, key=digest([part.key for part in parts]))


@dataclass(frozen=True)
class Selection:
    """Some trials of a set. What is left empty does not restrict."""

    set: str
    gender: str = ""
    channel: str = ""
    condition: str = ""
    """'global' for tests that say every word, or 'prompted'."""
    words: int = 0

    def rows(self, facts: TrialFacts) -> Array:
        chosen = np.ones(len(facts.target), bool)
        if self.gender:
            chosen &= facts.gender == self.gender
        if self.channel:
            chosen &= facts.channel == CHANNELS.index(self.channel)
        if self.condition:
            chosen &= facts.says_every_word == (self.condition == "global")
        if self.words:
            chosen &= facts.words == self.words
        return np.flatnonzero(chosen)


@dataclass
class Figures:
    targets: int
    nontargets: int
    floored: int
    values: dict[str, float]
    """Means over the seeds."""
    replicates: dict[str, Array]
    by_seed: list[dict[str, float]] = field(default_factory=list)

    @property
    def seeds(self) -> int:
        return len(self.by_seed)

    def interval(self, metric: str) -> tuple[float, float]:
        low, high = interval(self.replicates[metric])
        return max(low, 0.0), high if metric == "eer" else min(high, 1.0)

    def minus(self, other: Figures) -> Difference:
        return paired_test(self.replicates["eer"], other.replicates["eer"])


def pools_of(lists: Collection[str], folded: Collection[str]) -> dict[str, list[str]]:
    """All the sets that were scored; and apart from them the folds, to tune by, if eval was kept out of those."""
    scored = [name for name in SETS if name in lists]
    folds = [name for name in scored if name in folded]
    pools = {"folds": folds if folds != scored else [], POOLED: scored}
    return {pool: names for pool, names in pools.items() if len(names) > 1}


@dataclass
class Results:
    facts: dict[str, TrialFacts]
    scores: dict[str, dict[str, Array]]
    """By system, then by set."""
    replicates: int
    pools: dict[str, list[str]] = field(default_factory=dict)
    """Further sets, each of which joins some of the others."""
    repeats: dict[str, list[dict[str, Array]]] = field(default_factory=dict)
    """By system, the scores of its further seeds. They count in `figures`; `selected` gives the first seed's."""
    _resamplers: dict[Selection, Resampler] = field(default_factory=dict)
    _figures: dict[tuple[str, Selection], Figures | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        joined = {pool: TrialFacts.joined([self.facts[name] for name in names]) for pool, names in self.pools.items()}
        self.facts = self.facts | joined

    @property
    def genders(self) -> list[str]:
        """Those of a cell: male and female, or everyone together."""
        return [g for g in "mf" if any(g in facts.gender for facts in self.facts.values())] or [""]

    @property
    def seeds(self) -> int:
        """The most that any system has."""
        return 1 + max(map(len, self.repeats.values()), default=0)

    def selected(self, system: str, selection: Selection) -> tuple[Array, Array] | None:
        """Scores and labels, unless the system did not score these trials or they are all of one kind."""
        return self._selected(self.scores.get(system, {}), selection)

    def _selected(self, scored: dict[str, Array], selection: Selection) -> tuple[Array, Array] | None:
        names = self.pools.get(selection.set, [selection.set])
        if not all(name in scored for name in names):
            return None
        rows = selection.rows(facts := self.facts[selection.set])
        scores, target = np.concatenate([scored[name] for name in names])[rows], facts.target[rows]
        return (scores, target) if 0 < target.sum() < len(target) else None

    def figures(self, system: str, selection: Selection) -> Figures | None:
        if (system, selection) not in self._figures:
            runs = self.scores.get(system, {}), *self.repeats.get(system, [])
            found = [trials for scored in runs if (trials := self._selected(scored, selection))]
            measured = self._measured(selection, [scores for scores, _ in found], found[0][1]) if found else None
            self._figures[system, selection] = measured
        return self._figures[system, selection]

    def _measured(self, selection: Selection, runs: list[Array], target: Array) -> Figures:
        if selection not in self._resamplers:
            rows = selection.rows(facts := self.facts[selection.set])
            self._resamplers[selection] = Resampler(
                facts.model_speaker[rows], facts.test_speaker[rows], target, self.replicates
            )
        counts = int(target.sum()), int((~target).sum()), int(np.sum(runs[0] == FLOOR))
        by_seed = [detection(scores, target) for scores in runs]
        drawn = [self._resamplers[selection].replicates(scores) for scores in runs]
        means, replicates = {}, {}
        for metric in METRICS:
            values = np.array([own[metric] for own in by_seed])
            means[metric] = float(values.mean())
            replicates[metric] = over_seeds(values, np.stack([own[metric] for own in drawn]))
        return Figures(*counts, means, replicates, by_seed)


def calibration_figures(scores: Array, target: Array) -> dict[str, float]:
    """Floored trials count as rejections in the costs. They have no likelihood ratio, so Cllr omits them."""
    real = scores > FLOOR
    if not 0 < target[real].sum() < real.sum():
        return {}
    return actual_costs(scores, target) | {
        "cllr": cllr(scores[real], target[real]),
        "min_cllr": min_cllr(scores[real], target[real]),
    }
