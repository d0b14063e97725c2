"""How often the verifier refuses right prompts, and passes those one digit off, on an experiment's eval tests."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from benchmark_pauses import EvalSet

from spkphon.arrays import seeded
from spkphon.verifier import Verifier

DRAWS = 3


def _slips(words: list[str], vocabulary: list[str], rng: np.random.Generator) -> dict[str, list[str]]:
    """Prompts, by what a recording of `words` does with them."""
    place, gap = rng.integers(len(words)), rng.integers(len(words) + 1)
    other = str(rng.choice([word for word in vocabulary if word != words[place]]))
    return {
        "wrong": [*words[:place], other, *words[place + 1 :]],
        "added": words[:place] + words[place + 1 :],
        "left out": [*words[:gap], rng.choice(vocabulary), *words[gap:]],
    }


def prompt_rows(experiment: Path) -> Iterator[tuple[str, str]]:
    """A title and a result. The prompts are drawn apart from stage 8's, and judged by `verify`."""
    verifier, data = Verifier(experiment / "model"), EvalSet.of(experiment)
    anyone = verifier.enroll(data.speech[name] for name in next(iter(data.enrolments.values())))
    refused, passed = [], defaultdict(list)
    for test in data.trials:
        audio, text = data.speech[test]
        refused.append(not verifier.verify(anyone, audio, text).prompt_matched)
        for draw in range(DRAWS):
            for slip, prompt in _slips(text.split(), verifier.vocabulary, seeded(test, "slip", draw)).items():
                passed[slip].append(verifier.verify(anyone, audio, " ".join(prompt)).prompt_matched)
    slips = ", ".join(f"{slip} {100 * np.mean(own):.1f}%" for slip, own in passed.items())
    right = f"right prompts refused {100 * np.mean(refused):.1f}% of {len(refused):,}"
    yield "the prompt check", f"{right}; passed with one digit {slips}, each of {DRAWS * len(refused):,}"
