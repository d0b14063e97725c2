"""Stage 8: the test that a recording says its prompt. Its limit is set on dev, and its errors counted."""

from functools import partial

import numpy as np

from spkphon.align.acoustic import AcousticModel
from spkphon.arrays import Array, seeded, spread_out
from spkphon.pipeline.job import Job
from spkphon.stages.speech import each_utterance

_MOST_TESTS = 1000
_DRAWS = 3
_LEAST_LIMIT = 50.0

Prompt = tuple[int, ...]


def _prompts(words: Prompt, vocabulary: int, rng: np.random.Generator) -> list[Prompt]:
    """The right prompt, then other random ones, then ones with a single word changed."""
    right = np.array(words)
    near = np.tile(right, (_DRAWS, 1))
    near[np.arange(_DRAWS), rng.integers(len(right), size=_DRAWS)] += rng.integers(1, max(vocabulary, 2), _DRAWS)
    other = rng.integers(vocabulary, size=near.shape)
    other = np.where((other == right).all(axis=1, keepdims=True), near, other)
    return [tuple(prompt) for prompt in (np.vstack([right, other, near]) % vocabulary).tolist()]


def _mismatches(model: AcousticModel, frames: Array, prompts: list[Prompt]) -> list[float]:
    return model.mismatches(model.emissions(frames), prompts)


def _limit(mismatches: Array) -> float:
    """Room for 99% of right prompts and half as much again, unless wrong prompts would then pass."""
    right = 1.5 * np.quantile(mismatches[:, 0], 0.99, method="higher")
    wrong = np.quantile(mismatches[:, 1 : 1 + _DRAWS], 0.003, method="lower")
    return float(min(max(right, _LEAST_LIMIT), max(wrong, _LEAST_LIMIT), 1e6))


def make(job: Job) -> float:
    index, features, model = job.index, job.load("features"), job.load("aligner").model
    found = {}
    for name in (name for name in job["sets"] if name in index.set_names and len(index.trials[name].test)):
        tests = np.unique(index.trials[name].test)
        tests = tests[spread_out(len(tests), _MOST_TESTS)]
        prompts = [_prompts(index.transcripts[row], len(index.vocabulary), seeded(index.ids[row])) for row in tests]
        found[name] = np.array(each_utterance(job, features.of(tests), partial(_mismatches, model), prompts))
    limit = _limit(found["dev"]) if "dev" in found else 2 * _LEAST_LIMIT
    job.facts["limit"] = limit
    job.facts["rates"] = {
        name: {
            "recordings": len(mismatches),
            "right_refused": float(100 * np.mean(mismatches[:, 0] > limit)),
            "wrong_accepted": float(100 * np.mean(mismatches[:, 1 : 1 + _DRAWS] <= limit)),
            "one_digit_accepted": float(100 * np.mean(mismatches[:, 1 + _DRAWS :] <= limit)),
        }
        for name, mismatches in found.items()
    }
    return limit
