"""The test that a recording says its prompt, with limits learnt from held-out recordings."""

from dataclasses import dataclass

import numpy as np

from spkphon.align.acoustic import Hearing
from spkphon.align.segmenter import Aligner
from spkphon.arrays import Array, seeded
from spkphon.tags import stored

_DRAWS = 3
_LEAST_LIMIT = 50.0


def _prompts(words: tuple[int, ...], vocabulary: int, rng: np.random.Generator) -> list[tuple[int, ...]]:
    """The right prompt, then other random ones, then ones with a single word changed."""
    right = np.array(words)
    near = np.tile(right, (_DRAWS, 1))
    near[np.arange(_DRAWS), rng.integers(len(right), size=_DRAWS)] += rng.integers(1, max(vocabulary, 2), _DRAWS)
    other = rng.integers(vocabulary, size=near.shape)
    other = np.where((other == right).all(axis=1, keepdims=True), near, other)
    return [tuple(prompt) for prompt in (np.vstack([right, other, near]) % vocabulary).tolist()]


def probe_prompts(aligner: Aligner, frames: Array, words: tuple[int, ...], key: str) -> Array:
    """Evidence of one fixed shape, from a recording set against its own words and wrong prompts seeded by `key`."""
    model = aligner.model
    prompts = _prompts(words, len(model.lexicon.pronunciations), seeded(key))
    return np.array(model.mismatches(aligner.emissions(frames), prompts))


@stored("prompt_check")
@dataclass
class PromptCheck:
    """A format 1 model's check is PromptCheck(max_mismatch)."""

    max_mismatch: float

    def passes(self, hearing: Hearing) -> bool:
        return bool(hearing.mismatch <= self.max_mismatch)

    def rates(self, probes: Array) -> dict[str, float]:
        """Percentages of errors on stacked rows of probe_prompts, by column title."""
        passed = probes <= self.max_mismatch
        return {
            "Right prompts refused (%)": float(100 * np.mean(~passed[:, 0])),
            "Other prompts accepted (%)": float(100 * np.mean(passed[:, 1 : 1 + _DRAWS])),
            "One digit wrong, accepted (%)": float(100 * np.mean(passed[:, 1 + _DRAWS :])),
        }


def fit_prompt_check(probes: Array) -> PromptCheck:
    """From stacked rows of probe_prompts on held-out recordings, of which there may be none."""
    if not len(probes):
        return PromptCheck(2 * _LEAST_LIMIT)
    # Room for 99% of right prompts and half as much again, unless wrong prompts would then pass.
    right = 1.5 * np.quantile(probes[:, 0], 0.99, method="higher")
    wrong = np.quantile(probes[:, 1 : 1 + _DRAWS], 0.003, method="lower")
    return PromptCheck(float(min(max(right, _LEAST_LIMIT), max(wrong, _LEAST_LIMIT), 1e6)))
