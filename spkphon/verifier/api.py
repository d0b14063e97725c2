"""The verifier. It cuts, extracts and scores with the very objects that stage 8 used."""

import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from spkphon.align.acoustic import word_errors
from spkphon.arrays import Array
from spkphon.backend.calibration import FLOOR
from spkphon.backend.scorer import fused
from spkphon.errors import SpkphonError, fault
from spkphon.evaluation.metrics import supports, threshold_at
from spkphon.formats.audio import AudioError
from spkphon.formats.words import MAX_WORDS
from spkphon.takes import Cuts, Takes
from spkphon.verifier.bundle import Bundle
from spkphon.verifier.utterance import Audio, Recitation
from spkphon.verifier.voiceprint import Voiceprint

DEFAULT_FALSE_ACCEPT = 0.01


@dataclass(frozen=True)
class Digit:
    word: str
    start: float
    end: float
    confidence: float
    score: float | None = None
    """On the scale of the LLR; None if the digit was never enrolled, or only aligned."""


@dataclass(frozen=True)
class Decision:
    accepted: bool
    reason: str
    llr: float
    threshold: float
    prompt_matched: bool
    heard: str
    digits: list[Digit]


class Verifier:
    def __init__(self, model: str | Path) -> None:
        """Load the model/ folder of a run."""
        self._bundle = Bundle.load(Path(model))
        self._blas = ThreadpoolController()

    @property
    def vocabulary(self) -> list[str]:
        return list(self._bundle.vocabulary)

    def random_prompt(self, length: int = 5, voiceprint: Voiceprint | None = None) -> str:
        """Unpredictable words, without repeats while there are enough; only enrolled ones if a voiceprint is given."""
        if not 1 <= length <= MAX_WORDS:
            raise SpkphonError(f"a prompt has from 1 to {MAX_WORDS} words, not {length}.")
        words = [word for word in self.vocabulary if not voiceprint or voiceprint.takes.get(word)]
        return " ".join(secrets.SystemRandom().sample(words * -(-length // len(words)), length))

    def threshold(self, false_accept: float | None = None) -> float:
        """The LLR above which this share of dev's impostor trials lay.

        The default is that of 1%, but at least 0; if dev is too small to show 1%, the LLR that bounds it.
        """
        impostors = self._bundle.dev_nontargets
        if not self._bundle.calibration.trained:
            raise SpkphonError(
                "the model was not calibrated on a dev set, so it has no threshold. Give one with --threshold."
            )
        if false_accept is not None:
            return threshold_at(false_accept, impostors)
        if supports(DEFAULT_FALSE_ACCEPT, len(impostors)):
            return max(0.0, threshold_at(DEFAULT_FALSE_ACCEPT, impostors))
        return float(-np.log(DEFAULT_FALSE_ACCEPT))

    def _spelt(self, words: Iterable[int]) -> str:
        return " ".join(self._bundle.vocabulary[word] for word in words)

    def _digits(self, cuts: Cuts, scores: Array | None = None) -> list[Digit]:
        known = [None] * len(cuts) if scores is None else [None if s == FLOOR else s for s in scores.tolist()]
        return [
            Digit(self._bundle.vocabulary[word], round(float(start), 3), round(float(end), 3), float(sure), score)
            for word, start, end, sure, score in zip(cuts.word, cuts.start, cuts.end, cuts.confidence, known)
        ]

    def align(self, audio: Audio, prompt: str) -> list[Digit]:
        return self._digits(self._said(audio, prompt).cuts)

    def _said(self, audio: Audio, prompt: str) -> Recitation:
        """For trusted input, where a misheard word or a stray noise may pass but another text may not."""
        utterance = Recitation(audio, prompt, self._bundle)
        hearing, words = utterance.hearing, utterance.words
        missed = word_errors(words, hearing.heard) - max(0, len(hearing.heard) - len(words)) / 2
        if hearing.mismatch > self._bundle.max_mismatch and 2 * missed > len(words):
            cause = f"'{self._spelt(hearing.heard) or 'nothing'}' was heard, not '{self._spelt(words)}'"
            raise fault(utterance.name, cause, "Correct the digits, or record it again")
        return utterance

    def enroll(self, recordings: Iterable[tuple[Audio, str]], gender: str | None = None) -> Voiceprint:
        """From recordings and their digits. Without a gender, 'm' or 'f', the closer cohort is used."""
        bundle, utterances = self._bundle, [self._said(audio, prompt) for audio, prompt in recordings]
        if not utterances:
            raise SpkphonError("enrolment needs at least one recording.")
        cohorts = sorted({name for part in bundle.parts for name in part.scorers} - {""}) or [""]
        if gender and cohorts != [""]:
            if gender not in cohorts:
                raise SpkphonError(
                    f"the model has no cohort of gender '{gender}'. Give {' or '.join(cohorts)}, or none."
                )
            cohorts = [gender]
        said = Counter(word for utterance in utterances for word in utterance.words)
        takes = {word: said[number] for number, word in enumerate(bundle.vocabulary)}
        candidates = [
            Voiceprint(
                bundle.id,
                name,
                takes,
                [
                    part.scorer(name).enrol([Takes.joined([utterance.takes(part, name) for utterance in utterances])])[
                        0
                    ]
                    for part in bundle.parts
                ],
            )
            for name in cohorts
        ]
        if len(candidates) == 1:
            return candidates[0]
        affinities = [
            [float(m["affinity"][0]) for m in candidate.models if "affinity" in m] for candidate in candidates
        ]
        if not affinities[0]:
            raise SpkphonError("this model cannot choose a cohort by itself. Give --gender m or --gender f.")
        return candidates[int(np.sign(np.subtract(affinities[1], affinities[0])).sum() > 0)]

    def verify(self, voiceprint: Voiceprint, audio: Audio, prompt: str, threshold: float | None = None) -> Decision:
        """Accept only if the recording says the prompt and the speaker's LLR reaches the threshold."""
        bundle, threshold = self._bundle, self.threshold() if threshold is None else threshold
        if voiceprint.model_id != bundle.id:
            raise SpkphonError(
                "the voiceprint was made with another model. Use that model, or enrol again with this one."
            )
        if not np.isfinite(threshold):
            raise SpkphonError(f"the threshold is {threshold}. Give a finite number.")
        totals, by_digit = [], []
        try:
            with self._blas.limit(limits=1):  # threads only slow matrices this small
                utterance = Recitation(audio, prompt, bundle)
                for part, model in zip(bundle.parts, voiceprint.models):
                    takes = utterance.takes(part, voiceprint.gender)
                    scores = part.scorer(voiceprint.gender).score([model], takes)
                    totals.append(fused(scores, takes.cuts, part.weighting)[0, 0])
                    own_digits = np.array_equal(takes.cuts.word, utterance.words)
                    by_digit.append(scores[0] if own_digits else np.full(len(utterance.words), totals[-1]))
        except AudioError as error:
            if error.defect not in ("silent", "short"):
                raise
            reason = "the recording is silent" if error.defect == "silent" else "the recording is too short"
            return Decision(False, reason, FLOOR, threshold, False, "", [])
        llr, matched = (
            float(bundle.calibration(np.array([totals]))[0]),
            utterance.hearing.mismatch <= bundle.max_mismatch,
        )
        objections = {
            "the recording does not say the prompt": not matched,
            "none of the prompt's digits is enrolled": llr == FLOOR,
            "the voice does not match": llr < threshold,
        }
        objection = next((text for text, holds in objections.items() if holds), None)
        digits = self._digits(utterance.cuts, bundle.calibration(np.array(by_digit).T))
        reason, heard = objection or "the voice and the prompt match", self._spelt(utterance.hearing.heard)
        return Decision(not objection, reason, llr, threshold, bool(matched), heard, digits)
