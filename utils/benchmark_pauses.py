"""How far five seconds of hiss, zeros or room noise move a model's two error rates on its experiment's eval trials."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from spkphon.arrays import Array, seeded
from spkphon.formats.audio import FULL_SCALE
from spkphon.formats.text import numbered_lines, read_table
from spkphon.formats.wav_scp import read_recordings
from spkphon.verifier import Verifier, Voiceprint

SECONDS = 5
NOISES = "hiss", "zeros", "room noise"
PLACES = "before", "between", "after"
Spoken = tuple[tuple[Array, int], str]


@dataclass
class EvalSet:
    speech: dict[str, Spoken]
    enrolments: dict[str, list[str]]
    trials: dict[str, dict[str, bool]]
    """By test and then model, whether it is a target trial."""

    @staticmethod
    def of(experiment: Path) -> EvalSet:
        folder, speech = experiment / "data" / "eval", {}
        texts = read_table(folder / "text")
        for name, recording in read_recordings(folder / "wav.scp", None, False, folder).items():
            samples, rate = recording.read()
            speech[name] = (samples / FULL_SCALE, rate), texts[name]
        trials: dict[str, dict[str, bool]] = {}
        for model, test, label in (line.split() for _, line in numbered_lines(folder / "trials")):
            trials.setdefault(test, {})[model] = label == "target"
        return EvalSet(speech, {model: own.split() for model, own in read_table(folder / "enroll").items()}, trials)


def _with_pause(verifier: Verifier, spoken: Spoken, noise: str, place: str, key: str) -> Spoken:
    """Hiss is white and room noise a rumble, each from 10 to 40 dB below the recording."""
    (samples, rate), text, rng = *spoken, seeded(key, noise)
    pause = rng.standard_normal(SECONDS * rate)
    if noise == "room noise":
        pause = lfilter([1], [1, -0.98], pause)
    pause *= 0 if noise == "zeros" else samples.std() / pause.std() * 10 ** (-rng.uniform(10, 40) / 20)
    at = 0 if place == "before" else len(samples)
    if place == "between":
        digits = verifier.align(*spoken)
        earlier, later = max(zip(digits, digits[1:]), key=lambda pair: pair[1].start - pair[0].end)
        at = round((earlier.end + later.start) / 2 * rate)
    return (np.concatenate([samples[:at], pause, samples[at:]]), rate), text


def _voiceprints(verifier: Verifier, data: EvalSet, speech: dict[str, Spoken]) -> dict[str, Voiceprint]:
    return {model: verifier.enroll(speech[name] for name in own) for model, own in data.enrolments.items()}


def _errors(
    verifier: Verifier, data: EvalSet, enrolled: dict[str, dict[str, Voiceprint]], speech: dict[str, Spoken]
) -> dict[str, Array]:
    """For each way of enrolling, the percentages of owners rejected and of impostors accepted."""
    threshold, accepted = verifier.threshold(), {way: list[bool]() for way in enrolled}
    for test, models in data.trials.items():
        voiceprints = {f"{way} {model}": own[model] for way, own in enrolled.items() for model in models}
        found = verifier.identify(voiceprints, *speech[test], threshold=threshold)
        for way, model in product(enrolled, models):
            accepted[way].append(found.prompt_matched and found.llrs[f"{way} {model}"] >= threshold)
    target = np.array([label for models in data.trials.values() for label in models.values()])
    wrong = {way: np.array(outcomes) != target for way, outcomes in accepted.items()}
    return {way: 100 * np.array([own[target].mean(), own[~target].mean()]) for way, own in wrong.items()}


def pause_rows(experiment: Path) -> Iterator[tuple[str, str]]:
    """Titles and results. Each range covers a pause before, between and after the digits, in enrolment, test and both.

    An owner whose prompt is refused counts as rejected.
    """
    verifier, data = Verifier(experiment / "model"), EvalSet.of(experiment)
    plain = _voiceprints(verifier, data, data.speech)
    enrolled, rates = {"plain": plain}, {noise: list[Array]() for noise in NOISES}
    for noise, place in product(NOISES, PLACES):
        speech = {name: _with_pause(verifier, spoken, noise, place, name) for name, spoken in data.speech.items()}
        enrolled[f"{noise} {place}"] = paused = _voiceprints(verifier, data, speech)
        rates[noise] += _errors(verifier, data, {"plain": plain, "paused": paused}, speech).values()
    on_plain_tests = _errors(verifier, data, enrolled, data.speech)
    yield "no pause", "owners rejected {:.1f}%; impostors accepted {:.1f}%".format(*on_plain_tests["plain"])
    for noise, own in rates.items():
        rejected, accepted = np.array(own + [on_plain_tests[f"{noise} {place}"] for place in PLACES]).T
        spans = (f"{errors.min():.1f} to {errors.max():.1f}%" for errors in (rejected, accepted))
        yield f"{SECONDS} s of {noise}", "owners rejected {}; impostors accepted {}".format(*spans)
