"""Speaker labels that the voices contradict: one id over several people, or one person under two ids.

Nothing here is fitted to the labels. A back end is, and has learnt to hear a wrong training label as right. So the
likeness of two groups of recordings is the plain mean cosine between their takes of the same word, once that word's
mean vector is removed. Takes of one recording are never compared, since they share its noise. This mean does not
grow with the amount of speech, so it can be put on one scale for all speakers, a *sameness*:

    (likeness - that of strangers) / (that of one person - that of strangers)

which is near 1 for one person and near 0 for two. The corpus itself gives both ends, since most labels are right.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from spkphon.arrays import Array, groups, spread_out, sum_by, unit_length
from spkphon.takes import Cuts, Takes

SEVERAL_BELOW, ONE_ABOVE = 0.3, 0.55
"""Limits of sameness. Between them lie changes of handset and day, and voices that are merely alike."""
PAIRS_ALWAYS_LISTED, FURTHER_PAIRS_ABOVE = 5, 0.8
"""Pairs grow as the square of the speakers, and with them those that are alike by chance."""
LEAST_SPEAKERS = 4
MOST_RECORDINGS = 400
"""Of one speaker; from more, this many are taken evenly."""
_STANDARD_ERRORS = 2
_LEAST_MARGIN = 0.05
"""More speech does not average away a speaker's handsets and rooms."""
_STRANGERS_PERCENTILE = 75
"""Half of all pairs may differ in gender, so this is the median of the others."""
_SPEAKERS_AT_ONCE = 500
_TAKES_AT_ONCE = 4000


class Vectors(Protocol):
    """Takes with one vector each, which stay on disk until they are called for."""

    @property
    def cuts(self) -> Cuts: ...

    def __getitem__(self, chosen: Array) -> Self: ...

    def __call__(self) -> Takes: ...


@dataclass
class SeveralVoices:
    speaker: int
    apart: Array
    """The utterances that are unlike the speaker's others; empty if none is like any other."""
    sameness: float


@dataclass
class OneVoice:
    speakers: tuple[int, int]
    sameness: float


@dataclass
class _Likeness:
    """Of two groups of recordings, or of many such pairs along the arrays' axes."""

    total: Array
    """The sum of the cosines."""
    count: Array

    @property
    def mean(self) -> Array:
        return np.asarray(self.total / np.maximum(self.count, 1))


@dataclass
class _Speaker:
    sums: Array
    """(words, dim): of their unit vectors."""
    counts: Array
    """(words)."""
    own: _Likeness
    """Among all their recordings."""
    variance: float
    """Of one such cosine."""
    apart: Array
    """The smaller of the two groups into which their utterances fall best; empty if there is no such division."""
    across: _Likeness
    """Between the two groups."""
    within: float
    """The mean likeness within them."""


def _word_means(vectors: Vectors, words: int) -> Array:
    """(words, dim)."""
    rows = np.arange(len(vectors.cuts))
    blocks = (vectors[block]() for block in np.array_split(rows, 1 + len(rows) // _TAKES_AT_ONCE))
    sums = sum(sum_by(takes.cuts.word, takes.values, words).astype(np.float64) for takes in blocks)
    return np.asarray(sums / np.maximum(np.bincount(vectors.cuts.word, minlength=words), 1)[:, None], np.float32)


def _best_division(between: _Likeness) -> tuple[Array, _Likeness, float]:
    """Divide recordings in two, from their likeness (recordings, recordings), as spectral clustering does.

    They are ordered by the leading eigenvector of the likeness in excess of the mean, and cut where the likeness
    within the groups exceeds that across them by most standard errors. Returns what _Speaker holds of this.
    """
    excess = between.total - between.count * between.total.sum() / max(between.count.sum(), 1)
    scale = 1 / np.sqrt(np.maximum(between.count.sum(axis=1), 1))
    order = np.argsort(np.linalg.eigh(scale[:, None] * excess * scale)[1][:, -1] * scale)

    def at_each_cut(matrix: Array) -> tuple[Array, Array]:
        """The sums across and within the groups; each pair counts once."""
        corners = matrix[np.ix_(order, order)].cumsum(axis=0).cumsum(axis=1)
        across = (corners[:, -1] - corners.diagonal())[:-1]
        return across, corners[-1, -1] / 2 - across

    across, within = (_Likeness(*sums) for sums in zip(at_each_cut(between.total), at_each_cut(between.count)))
    usable = (across.count > 0) & (within.count > 0)
    usable[:1] = usable[-1:] = False  # one recording alone is more often spoilt by noise than another's
    if not usable.any():
        return order[:0], _Likeness(np.zeros(()), np.zeros(())), 0.0
    standing_out = (within.mean - across.mean) * np.sqrt(across.count * within.count)
    cut = int(np.where(usable, standing_out, -np.inf).argmax())
    smaller = min(order[: cut + 1], order[cut + 1 :], key=len)
    return np.sort(smaller), _Likeness(across.total[cut], across.count[cut]), float(within.mean[cut])


def _heard(takes: Takes, word_means: Array) -> _Speaker:
    """From all the takes of one speaker."""
    units, word = unit_length(takes.values - word_means[takes.cuts.word]), takes.cuts.word
    utterances, recording = np.unique(takes.cuts.utterance, return_inverse=True)
    size = len(utterances)
    sums, total, count, squares = np.zeros_like(word_means), np.zeros(size * size), np.zeros(size * size), 0.0
    for number, rows in groups(word):
        sums[number] = units[rows].sum(axis=0)
        first, second = np.meshgrid(recording[rows], recording[rows], copy=False)
        cosines, cells = (units[rows] @ units[rows].T)[first != second], (first * size + second)[first != second]
        total += np.bincount(cells, cosines, size * size)
        count += np.bincount(cells, minlength=size * size)
        squares += float(cosines @ cosines)
    own = _Likeness(np.asarray(total.sum() / 2), np.asarray(count.sum() / 2))
    variance = squares / max(count.sum(), 1) - float(own.mean) ** 2
    apart, across, within = _best_division(_Likeness(total.reshape(size, size), count.reshape(size, size)))
    counts = np.bincount(word, minlength=len(word_means))
    return _Speaker(sums, counts, own, variance, utterances[apart], across, within)


@dataclass
class _Scale:
    strangers: float
    one_person: float
    deviation: float
    """Of a single cosine."""

    def sameness(self, likeness: Array, one_person: Array | float) -> Array:
        return np.asarray((likeness - self.strangers) / (one_person - self.strangers))

    def margin(self, likeness: _Likeness) -> Array:
        """How far chance may have moved the mean."""
        return np.asarray(_STANDARD_ERRORS * self.deviation / np.sqrt(np.maximum(likeness.count, 1)))


def _several_voices(number: int, speaker: _Speaker, scale: _Scale) -> SeveralVoices | None:
    has_groups = len(speaker.apart) and scale.sameness(np.array(speaker.within), scale.one_person) > SEVERAL_BELOW
    likeness, apart = (speaker.across, speaker.apart) if has_groups else (speaker.own, speaker.apart[:0])
    one_person = max(scale.one_person, speaker.within)
    if likeness.count and scale.sameness(likeness.mean + scale.margin(likeness), one_person) < SEVERAL_BELOW:
        return SeveralVoices(number, apart, float(scale.sameness(likeness.mean, one_person)))
    return None


def _alike_pairs(numbers: list[int], sums: Array, counts: Array, own: Array, scale: _Scale) -> Iterator[OneVoice]:
    """`sums` is (speakers, words x dim), `counts` (speakers, words), and `own` (speakers) each one's own likeness."""
    for start in range(0, len(sums), _SPEAKERS_AT_ONCE):
        block = slice(start, start + _SPEAKERS_AT_ONCE)
        likeness = _Likeness(sums[block] @ sums.T, counts[block] @ counts.T)
        one_person = np.sqrt(own[block, None] * own)
        sameness = scale.sameness(likeness.mean, one_person)
        sure = scale.sameness(likeness.mean - scale.margin(likeness), one_person) > ONE_ABOVE
        sure &= sameness > ONE_ABOVE + _LEAST_MARGIN
        for first, second in zip(*np.nonzero(np.triu(sure, start + 1))):
            yield OneVoice((numbers[start + first], numbers[second]), float(sameness[first, second]))


def doubtful_labels(vectors: Vectors, speakers: Array) -> tuple[list[SeveralVoices], list[OneVoice]] | None:
    """The doubts of each kind, gravest first. `speakers` (takes) numbers them as they are labelled.

    None if there are too few speakers to tell, or the vectors do not tell them apart.
    """
    numbers, members = zip(*groups(speakers))
    if len(numbers) < LEAST_SPEAKERS:
        return None
    word_means, heard = _word_means(vectors, vectors.cuts.word.max() + 1), []
    for rows in members:
        utterances = np.unique(vectors.cuts.utterance[rows])
        kept = np.isin(vectors.cuts.utterance[rows], utterances[spread_out(len(utterances), MOST_RECORDINGS)])
        heard.append(_heard(vectors[rows[kept]](), word_means))
    repeating = [speaker for speaker in heard if speaker.own.count > 1]
    sums = np.stack([speaker.sums.ravel() for speaker in heard])
    counts = np.array([speaker.counts for speaker in heard], np.float32)

    sample = spread_out(len(heard), _SPEAKERS_AT_ONCE)
    pairs = _Likeness(sums[sample] @ sums[sample].T, counts[sample] @ counts[sample].T)
    strangers = pairs.mean[np.triu(pairs.count > 0, 1)]
    if not repeating or not len(strangers):
        return None
    scale = _Scale(
        strangers=float(np.percentile(strangers, _STRANGERS_PERCENTILE)),
        one_person=float(np.median([speaker.own.mean for speaker in repeating])),
        deviation=float(np.sqrt(np.median([max(speaker.variance, 0) for speaker in repeating]))),
    )
    if scale.one_person <= max(0, np.percentile(strangers, 90)):
        return None

    several = [doubt for number, own in zip(numbers, heard) if (doubt := _several_voices(number, own, scale))]
    # A speaker whose own recordings agree badly must not seem the same as everyone.
    measured = np.array([speaker.own.mean if speaker.own.count else scale.one_person for speaker in heard])
    own = np.maximum(measured, (scale.strangers + scale.one_person) / 2)
    alike = sorted(_alike_pairs(list(numbers), sums, counts, own, scale), key=lambda doubt: -doubt.sameness)
    further = [doubt for doubt in alike[PAIRS_ALWAYS_LISTED:] if doubt.sameness > FURTHER_PAIRS_ABOVE]
    return sorted(several, key=lambda doubt: doubt.sameness), alike[:PAIRS_ALWAYS_LISTED] + further
