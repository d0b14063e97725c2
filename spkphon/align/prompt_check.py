"""The test that a recording says its prompt, with limits learnt from held-out recordings.

Its measure is the mismatch: the log-likelihood by which the words of a free decode beat the prompt. A recogniser
mishears some right prompts, so a small mismatch must pass. A wrong word, a word too many and a word too few each
leave a mismatch of their own size, and so each has its own limit.
"""

from dataclasses import dataclass

import numpy as np

from spkphon.align.acoustic import Hearing
from spkphon.align.segmenter import Aligner
from spkphon.arrays import Array, seeded
from spkphon.tags import stored

Words = tuple[int, ...]

# What a recording does with its prompt. The first three are also the places of their limits.
_LEAVES_OUT, _CHANGES, _ADDS, _SAYS_ANOTHER, _SAYS_IT = range(5)
_SLIPS = _LEAVES_OUT, _CHANGES, _ADDS
_PROBES = np.repeat([_SAYS_IT, _CHANGES, _LEAVES_OUT, _ADDS, _SAYS_ANOTHER], [1, 4, 2, 2, 1])
REFUSED = "Right prompts refused (%)"
_TITLES = {
    _SAYS_ANOTHER: "Other prompts accepted (%)",
    _CHANGES: "One digit wrong, accepted (%)",
    _ADDS: "One digit added, accepted (%)",
    _LEAVES_OUT: "One digit left out, accepted (%)",
}

_ROUNDING = 0.1  # two searches that find the same path agree to within this
_USUAL_LIMIT = 100.0
_LEAST_LIMIT = 30.0
_USUAL_LIMIT_RECORDINGS = 30  # the usual limit weighs as much as this many held-out recordings
_FORMAT_1_CEILING = 120.0
_SLIPS_ACCEPTED = np.linspace([0.01, 0.025], [0.055, 0.07], 10)
"""Bands for the share of slips that pass, from the strictest to the widest."""
_RIGHT_REFUSED = 0.02


def _prompt(words: Words, kind: int, vocabulary: int, rng: np.random.Generator) -> Words:
    """A prompt with which a recording of `words` does `kind`, if the words and the vocabulary allow one."""
    place, gap = int(rng.integers(len(words))), int(rng.integers(len(words) + 1))
    if kind == _CHANGES:
        other = (words[place] + int(rng.integers(1, max(vocabulary, 2)))) % vocabulary
        return (*words[:place], other, *words[place + 1 :])
    if kind == _LEAVES_OUT:
        return (*words[:gap], int(rng.integers(vocabulary)), *words[gap:])
    if kind == _ADDS:
        return words[:place] + words[place + 1 :] or words
    return tuple(rng.integers(vocabulary, size=len(words)).tolist()) if kind == _SAYS_ANOTHER else words


def _apparent_slip(heard: int, prompted: int) -> int:
    """From the numbers of words."""
    return _CHANGES if heard == prompted else _ADDS if heard > prompted else _LEAVES_OUT


def probe_prompts(aligner: Aligner, frames: Array, words: Words, key: str) -> Array:
    """Set a recording against its own words and against wrong prompts, which `key` seeds.

    Returns (prompts, 2): the mismatch, or NaN where no such wrong prompt exists, and the limit that would judge it.
    """
    vocabulary, rng = len(aligner.model.lexicon.pronunciations), seeded(key)
    prompts = [_prompt(words, kind, vocabulary, rng) for kind in _PROBES]
    heard, mismatches = aligner.compare(frames, prompts)
    exists = [(prompt == words) == (kind == _SAYS_IT) for prompt, kind in zip(prompts, _PROBES)]
    slips = [_apparent_slip(len(heard), len(prompt)) for prompt in prompts]
    return np.column_stack([np.where(exists, mismatches, np.nan), slips])


def _of_kind(probes: Array, kind: int) -> tuple[Array, Array]:
    """The mismatches and apparent slips of one kind of prompt."""
    mismatches, slips = probes[:, kind == _PROBES].reshape(-1, 2).T
    exists = ~np.isnan(mismatches)
    return mismatches[exists], slips[exists].astype(int)


def _passed(limits: Array, probes: Array, kind: int) -> Array:
    mismatches, slips = _of_kind(probes, kind)
    return np.asarray(mismatches <= limits[slips])


@stored("prompt_check")
@dataclass
class PromptCheck:
    """A format 1 model's check is PromptCheck(max_mismatch)."""

    max_mismatch: float
    limits: Array | None = None
    """(3): for a hearing of fewer words than the prompt, as many, and more."""

    def _limits(self) -> Array:
        # Format 1's one limit was set against wholly different prompts, and may be too wide for a single slip.
        return np.full(3, min(self.max_mismatch, _FORMAT_1_CEILING)) if self.limits is None else self.limits

    def passes(self, hearing: Hearing) -> bool:
        if hearing.cuts is None:
            return False
        return bool(hearing.mismatch <= self._limits()[_apparent_slip(len(hearing.heard), len(hearing.cuts))])

    def rates(self, probes: Array) -> dict[str, float]:
        """Percentages of errors on stacked rows of probe_prompts, by column title. No trials give no errors."""
        errors = {REFUSED: ~_passed(self._limits(), probes, _SAYS_IT)}
        errors |= {title: _passed(self._limits(), probes, kind) for kind, title in _TITLES.items()}
        return {title: float(100 * wrong.sum() / max(len(wrong), 1)) for title, wrong in errors.items()}


def _limit(probes: Array, slip: int, band: Array) -> float:
    """The usual limit, moved until the share of this slip that passes is in `band`, or right prompts have room."""
    right, right_slips = _of_kind(probes, _SAYS_IT)
    needed = np.where((right_slips == slip) & np.isfinite(right), right, 0)
    room = max(_USUAL_LIMIT, 1.5 * np.quantile(needed, 0.995, method="higher"))
    wrong = _of_kind(probes, slip)[0]
    limit = np.clip(_USUAL_LIMIT, *np.quantile(wrong, band, method="lower")) if len(wrong) else _USUAL_LIMIT
    blend = np.average([min(limit, room), _USUAL_LIMIT], weights=[len(probes), _USUAL_LIMIT_RECORDINGS])
    return max(_LEAST_LIMIT, float(blend))


def _expected_refusals(limits: Array, probes: Array) -> float:
    """The share of right prompts. Refusals are too few to count, so an exponential is fitted to all mishearings."""
    right, slips = _of_kind(probes, _SAYS_IT)
    misheard = right > _ROUNDING
    if not misheard.any():
        return 0.0
    scale = np.minimum(right[misheard], 3 * _USUAL_LIMIT).mean()
    return float(np.exp(-limits[slips[misheard]] / scale).sum() / len(right))


def fit_prompt_check(probes: Array) -> PromptCheck:
    """From stacked rows of probe_prompts on held-out recordings, of which there may be none.

    The limits rest on wrong prompts, which are plentiful, and widen only so far for right ones: a few bad recordings
    or transcripts cannot open the check to every slip.
    """
    limits = np.full(3, _USUAL_LIMIT)
    for band in _SLIPS_ACCEPTED if len(probes) else []:
        limits = np.array([_limit(probes, slip, band) for slip in _SLIPS])
        if _expected_refusals(limits, probes) <= _RIGHT_REFUSED:
            break
    return PromptCheck(float(limits.max()), limits)
