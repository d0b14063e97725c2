"""The verifier. It cuts, extracts and scores with the very objects that stage 8 used."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import ThreadpoolController

from spkphon.arrays import Array
from spkphon.backend.calibration import FLOOR
from spkphon.backend.thresholds import BOUNDING_LLR, DEFAULT_FALSE_ACCEPT, supports
from spkphon.errors import Faults, SpkphonError, fault
from spkphon.evaluation.metrics import threshold_at
from spkphon.formats.audio import AudioError
from spkphon.formats.words import MAX_WORDS
from spkphon.parts import load_plugin
from spkphon.takes import Cuts
from spkphon.verifier import guards
from spkphon.verifier.bundle import Bundle, kept_model, stored_id
from spkphon.verifier.scoring import (
    Enrolled,
    Speech,
    enrol,
    frames_of,
    joined_speech,
    llr_and_digit_scores,
    part_scores,
    speech_of,
)
from spkphon.verifier.utterance import UNSCORABLE, Audio, Recitation
from spkphon.verifier.voiceprint import Voiceprint

if TYPE_CHECKING:
    import polars as pl

    from spkphon.corpora.options import CorpusSettings
    from spkphon.corpora.source import Source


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

    def __bool__(self) -> bool:
        """Or `if verifier.verify(...)` would let everyone in."""
        return self.accepted


@dataclass(frozen=True)
class Identification:
    speaker: str | None
    """None for nobody."""
    reason: str
    llr: float
    """Of the likeliest voiceprint."""
    threshold: float
    prompt_matched: bool
    heard: str
    llrs: dict[str, float]
    """Of every voiceprint, highest first."""

    def __bool__(self) -> bool:
        return self.speaker is not None


@dataclass(frozen=True)
class Scored:
    trials: "pl.DataFrame"
    """Columns model, test and score, in the order of the list; and target, if the trials have labels."""
    warnings: list[str]


def _acceptance(recitation: Recitation) -> str:
    if recitation.hearing.heard != recitation.words:
        return "the voice matches, and the prompt fits the recording almost as well as what was heard"
    return "the voice and the prompt match"


class Verifier:
    def __init__(self, model: str | Path, plugins: Iterable[str | Path] = ()) -> None:
        """Load the model/ folder of a run, after running the files that define any parts of the user's own."""
        for plugin in [plugins] if isinstance(plugins, str | Path) else plugins:
            load_plugin(plugin)
        self._folder = Path(model)
        self._bundle = Bundle.load(self._folder)
        self._blas = ThreadpoolController()

    @property
    def vocabulary(self) -> list[str]:
        return list(self._bundle.vocabulary)

    @property
    def synthetic(self) -> bool:
        """Whether the model was trained on synthetic speech, as the demo's is."""
        return self._bundle.synthetic

    def random_prompt(self, length: int = 5, voiceprint: Voiceprint | None = None) -> str:
        """Unpredictable words, without repeats while there are enough; only enrolled ones if a voiceprint is given."""
        if not 1 <= length <= MAX_WORDS:
            raise SpkphonError(f"a prompt has from 1 to {MAX_WORDS} words, not {length}.")
        if voiceprint:
            self._require_own(voiceprint)
        words = [word for word in self._bundle.scored_words if not voiceprint or voiceprint.takes.get(word)]
        return " ".join(secrets.SystemRandom().sample(words * -(-length // len(words)), length))

    def threshold(self, false_accept: float | None = None, voiceprints: int = 1) -> float:
        """The LLR that this share of held-out impostors reach against any of so many voiceprints; by default 1%."""
        bundle, impostors = self._bundle, self._bundle.dev_nontargets
        if not bundle.calibration.trained:
            raise SpkphonError(
                "the model was not calibrated on a dev set, so it has no threshold. Give one with --threshold."
            )
        if false_accept is not None:
            threshold = threshold_at(false_accept, impostors)
        elif bundle.threshold is not None:
            threshold = bundle.threshold
        elif supports(DEFAULT_FALSE_ACCEPT, len(impostors)):  # the rule of format 1
            threshold = max(0.0, threshold_at(DEFAULT_FALSE_ACCEPT, impostors))
        else:
            threshold = BOUNDING_LLR
        # Each voiceprint gets its share of the rate, on a normal tail of the impostors' own deviation.
        rate, quantile = false_accept or DEFAULT_FALSE_ACCEPT, NormalDist().inv_cdf
        return threshold + self._impostor_deviation() * (quantile(rate) - quantile(rate / voiceprints))

    def _impostor_deviation(self) -> float:
        return float(self._bundle.dev_nontargets.std()) if len(self._bundle.dev_nontargets) > 1 else 1.0

    def _digits(self, cuts: Cuts, scores: Array | None = None) -> list[Digit]:
        known = [None] * len(cuts) if scores is None else [None if s == FLOOR else s for s in scores.tolist()]
        return [
            Digit(self._bundle.vocabulary[word], round(float(start), 3), round(float(end), 3), float(sure), score)
            for word, start, end, sure, score in zip(cuts.word, cuts.start, cuts.end, cuts.confidence, known)
        ]

    def align(self, audio: Audio, prompt: str) -> list[Digit]:
        recitation = Recitation(audio, prompt, self._bundle)
        guards.require_its_words(self._bundle, recitation)
        return self._digits(recitation.cuts)

    def _require_own(self, voiceprint: Voiceprint, name: str = "the voiceprint") -> None:
        if not isinstance(voiceprint, Voiceprint):
            raise SpkphonError(f"{name} is a {type(voiceprint).__name__}. Give what Voiceprint.load(path) returns.")
        if voiceprint.model_id == self._bundle.id:
            return
        kept = kept_model(self._folder, voiceprint.model_id)
        remedy = f"That model is kept in {kept}. Use it" if kept else "Use that model"
        raise SpkphonError(f"{name} was made with another model. {remedy}, or enrol again with this one.")

    def _cohorts(self, gender: str | None) -> list[str]:
        cohorts = self._bundle.cohorts
        if gender and cohorts != [""] and gender not in cohorts:
            raise SpkphonError(f"the model has no cohort of gender '{gender}'. Give {' or '.join(cohorts)}, or none.")
        return self._bundle.cohorts_for(gender or "")

    def _earlier(self, voiceprint: Voiceprint, gender: str | None) -> tuple[Speech, Array]:
        """The speech and the traits that a voiceprint was made from."""
        self._require_own(voiceprint)
        if voiceprint.speech is None or voiceprint.traits is None:
            raise SpkphonError(
                "the voiceprint is of format 1, which does not keep the takes that more would be added to."
                " Enrol again from all the recordings, old and new, with --force in place of --add."
            )
        cohorts = self._cohorts(gender) if gender else list(voiceprint.speech)
        if not set(cohorts) <= voiceprint.speech.keys():
            raise SpkphonError(f"the voiceprint was enrolled with gender '{voiceprint.gender}'. Give that, or none.")
        return {cohort: voiceprint.speech[cohort] for cohort in cohorts}, voiceprint.traits

    def enroll(
        self, recordings: Iterable[tuple[Audio, str]], gender: str | None = None, add_to: Voiceprint | None = None
    ) -> Voiceprint:
        """From recordings and their digits, and from all that `add_to` was made of, which itself stays as it is.

        Without a gender, 'm' or 'f', the closer cohort is used.
        """
        bundle, earlier = self._bundle, self._earlier(add_to, gender) if add_to else None
        cohorts, first = (list(earlier[0]), len(earlier[1])) if earlier else (self._cohorts(gender), 0)
        with self._blas.limit(limits=1):  # threads only slow matrices this small
            recitations = [Recitation(audio, prompt, bundle) for audio, prompt in recordings]
            if not recitations:
                raise SpkphonError("enrolment needs at least one recording.")
            traits = np.array([recitation.traits for recitation in recitations])
            traits = np.concatenate([earlier[1], traits]) if earlier else traits
            guards.require_enrollable(bundle, recitations, traits)
            frames = [frames_of(bundle, recitation, number) for number, recitation in enumerate(recitations, first)]
            speech = speech_of(bundle, frames, cohorts)
            speech = joined_speech([earlier[0], speech]) if earlier else speech
            (enrolled,) = enrol(bundle, speech, [np.arange(len(traits))], [""])
        if enrolled is None:
            raise SpkphonError(f"the model judges voices by {' '.join(bundle.scored_words)} alone. Enrol some of them.")
        said = Counter(bundle.vocabulary[word] for recitation in recitations for word in recitation.words)
        said.update(add_to.takes if add_to else {})
        takes = {word: said[word] for word in bundle.vocabulary}
        return Voiceprint(bundle.id, enrolled.cohort, takes, enrolled.models, speech, traits)

    def _base_threshold(self, threshold: float | None, false_accept: float | None, voiceprints: int) -> float:
        if threshold is None:
            return self.threshold(false_accept, voiceprints)
        if false_accept is not None:
            raise SpkphonError("give a threshold or a false-accept rate, not both.")
        if not np.isfinite(threshold):
            raise SpkphonError(f"the threshold is {threshold}. Give a finite number.")
        return threshold

    def _surcharge(self, voiceprint: Voiceprint, recitation: Recitation) -> float:
        """What the threshold rises by, if the voiceprint and the test both lie far from the model's own audio."""
        if not (profile := self._bundle.profile) or voiceprint.traits is None:
            return 0.0
        return self._impostor_deviation() * profile.doubt(voiceprint.traits, recitation.traits[None])

    def _objection(self, recitation: Recitation, llr: float, threshold: float, surcharge: float) -> str | None:
        """Why a recording is rejected, if it is. A cause that the speaker is not to blame for comes first."""
        bundle, matched = self._bundle, self._bundle.prompt_check.passes(recitation.hearing)
        if matched and llr > FLOOR and llr >= threshold + surcharge:
            return None
        if cause := guards.narrow_band_cause(bundle, recitation):
            return cause
        clipping = guards.clipping_remark(recitation)
        if not matched:
            return f"the recording does not say the prompt{clipping}"
        if llr == FLOOR:
            return "none of the prompt's digits is enrolled"
        if llr >= threshold or (bundle.profile and bundle.profile.is_foreign(recitation.traits[None])):
            cause = clipping or f", and {guards.foreign_cause(bundle)}; see `spkphon adapt`"
            return f"the voice does not match well enough{cause}"
        return f"the voice does not match{clipping}"

    def _test(self, audio: Audio, prompt: str, cohorts: Iterable[str]) -> tuple[Recitation, Speech] | str:
        """The recording and its speech, or why it is rejected unheard."""
        try:
            recitation = Recitation(audio, prompt, self._bundle)
            return recitation, speech_of(self._bundle, [frames_of(self._bundle, recitation, 0)], sorted(set(cohorts)))
        except AudioError as error:
            if error.defect not in UNSCORABLE:
                raise
            return UNSCORABLE[error.defect]

    def verify(
        self,
        voiceprint: Voiceprint,
        audio: Audio,
        prompt: str,
        threshold: float | None = None,
        false_accept: float | None = None,
    ) -> Decision:
        """Accept only if the recording says the prompt and the speaker's LLR reaches the threshold.

        One that is given is used as it is. One from a false-accept rate rises for audio unlike the model's own.
        """
        bundle, base = self._bundle, self._base_threshold(threshold, false_accept, 1)
        self._require_own(voiceprint)
        with self._blas.limit(limits=1):
            if isinstance(test := self._test(audio, prompt, [voiceprint.gender]), str):
                return Decision(False, test, FLOOR, base, False, "", [])
            (recitation, speech), model = test, Enrolled(voiceprint.gender, voiceprint.models)
            llr, by_digit = llr_and_digit_scores(bundle, model, speech, np.array(recitation.words))
            surcharge = self._surcharge(voiceprint, recitation) if threshold is None else 0.0
            objection = self._objection(recitation, llr, base, surcharge)
        return Decision(
            accepted=not objection,
            reason=objection or _acceptance(recitation),
            llr=llr,
            threshold=base + surcharge,
            prompt_matched=bundle.prompt_check.passes(recitation.hearing),
            heard=guards.spelt(bundle, recitation.hearing.heard),
            digits=self._digits(recitation.cuts, by_digit),
        )

    def identify(
        self,
        voiceprints: Mapping[str, Voiceprint],
        audio: Audio,
        prompt: str,
        threshold: float | None = None,
        false_accept: float | None = None,
    ) -> Identification:
        """Who of these spoke, if anyone. The false-accept rate is that of a stranger against all of them together."""
        if not voiceprints:
            raise SpkphonError("identification needs at least one voiceprint.")
        bundle, base = self._bundle, self._base_threshold(threshold, false_accept, len(voiceprints))
        faults, names = Faults(), list(voiceprints)
        for name, voiceprint in voiceprints.items():
            faults.attempt(self._require_own, voiceprint, f"the voiceprint '{name}'")
        faults.raise_if_any()
        models = [Enrolled(voiceprint.gender, voiceprint.models) for voiceprint in voiceprints.values()]
        with self._blas.limit(limits=1):
            if isinstance(test := self._test(audio, prompt, (model.cohort for model in models)), str):
                return Identification(None, test, FLOOR, base, False, "", dict.fromkeys(names, FLOOR))
            recitation, speech = test
            llrs = bundle.calibration(part_scores(bundle, models, speech, 1)[:, 0])
            best = int(llrs.argmax())
            surcharge = self._surcharge(voiceprints[names[best]], recitation) if threshold is None else 0.0
            objection = self._objection(recitation, llrs[best], base, surcharge)
        return Identification(
            speaker=None if objection else names[best],
            reason=objection or _acceptance(recitation),
            llr=float(llrs[best]),
            threshold=base + surcharge,
            prompt_matched=bundle.prompt_check.passes(recitation.hearing),
            heard=guards.spelt(bundle, recitation.hearing.heard),
            llrs={names[row]: float(llrs[row]) for row in np.argsort(-llrs, kind="stable")},
        )

    @contextmanager
    def _source(self, path: str | Path, settings: "CorpusSettings | None", jobs: int | None) -> Iterator["Source"]:
        from spkphon.corpora.options import CorpusSettings
        from spkphon.corpora.source import Source
        from spkphon.files import scratch_folder
        from spkphon.pipeline.workers import available_cores, local_workers

        if not Path(path).exists():
            raise fault(path, "does not exist", "Give a data directory or a table")
        if jobs is not None and jobs < 1:
            raise SpkphonError(f"{jobs} is not a number of workers. Give 1 or more.")
        with scratch_folder() as scratch, local_workers(jobs or available_cores()) as pool, self._blas.limit(limits=1):
            yield Source(Path(path).resolve(), settings or CorpusSettings(), scratch, Faults(), pool)

    def score(
        self,
        data: str | Path,
        trials: str | Path | None = None,
        settings: "CorpusSettings | None" = None,
        jobs: int | None = None,
    ) -> Scored:
        """The LLR of every trial on a data directory or a table, as stage 8 and `verify` would give it."""
        import polars as pl

        from spkphon.verifier.batch import score_test_set
        from spkphon.verifier.datasets import read_test_set

        with self._source(data, settings, jobs) as source:
            test_set = read_test_set(source, Path(trials) if trials else None, self._bundle.vocabulary)
            llrs = score_test_set(self._bundle, test_set, source)
        return Scored(test_set.trials.drop("line").with_columns(score=pl.Series(llrs)), source.faults.warnings)

    def adapt(
        self,
        corpus: str | Path,
        new_model: str | Path,
        force: bool = False,
        settings: "CorpusSettings | None" = None,
        jobs: int | None = None,
    ) -> list[str]:
        """Write a model that is fitted to the room, microphone and accent of a corpus. Returns any warnings."""
        from spkphon.formats.owned import owned_folder, require_apart
        from spkphon.verifier.adaptation import adapted
        from spkphon.verifier.datasets import read_utterances

        new_model = Path(new_model)
        require_apart([new_model], [self._folder])
        if new_model.exists() and not new_model.is_dir():
            raise fault(new_model, "is a file, and a model is a folder", "Name another place")
        with self._source(corpus, settings, jobs) as source:
            utterances = read_utterances(source, self._bundle.vocabulary)
            bundle = adapted(self._bundle, utterances, corpus, source.faults, source.mapper)
        if not force and (new_model / "model.json").exists() and stored_id(new_model) != bundle.id:
            cause = "holds another model, whose voiceprints would not work with this one"
            raise fault(new_model, cause, "Name another folder, or replace it with --force")
        with owned_folder(new_model, force, by="adapt", inputs=self._folder.iterdir()) as draft:
            bundle.save(draft)
        return source.faults.warnings
