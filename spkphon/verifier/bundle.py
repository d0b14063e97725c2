"""EXP/model/: everything that verification needs, as arrays and JSON."""

import json
from collections.abc import Sequence
from dataclasses import InitVar, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from spkphon import __version__
from spkphon.align.prompt_check import PromptCheck
from spkphon.align.segmenter import Aligner, PlainSegmenter
from spkphon.arrays import Array, groups, spread_out
from spkphon.backend.calibration import FLOOR, Calibration
from spkphon.backend.scorer import Scorer
from spkphon.backend.thresholds import default_threshold
from spkphon.errors import SpkphonError, fault
from spkphon.features.frontend import FrontEnd
from spkphon.files import write_json
from spkphon.formats import storage
from spkphon.formats.audio import Recording
from spkphon.formats.text import read_json
from spkphon.hashing import digest
from spkphon.sharding import Mapper, split
from spkphon.speaker.extractor_kind import Extractor
from spkphon.tags import stored
from spkphon.verifier.familiarity import AudioProfile, fit_profile, is_narrow_band, traits_of

FORMAT = 2
"""Of models and voiceprints. Every release opens every earlier format; see tests/stored/."""
EARLIER_MODELS = "earlier_models"
_PROFILED_RECORDINGS = 150


def require_known_format(path: Path, version: object) -> None:
    if version not in range(1, FORMAT + 1):
        raise fault(path, f"has format version {version}, and this spkphon reads up to {FORMAT}", "Upgrade spkphon")


@stored("part")
@dataclass
class Part:
    """One plain system. Extractors and scorers are keyed by gender, or by '' if they serve everyone."""

    frontend: FrontEnd
    segmenter: Aligner | PlainSegmenter
    whole: bool
    weighting: str
    extractors: dict[str, Extractor]
    scorers: dict[str, Scorer]
    scored_words: Array | None = None
    """If given, the takes of other words do not count: the part was adapted on speech that lacked them."""

    def scorer(self, gender: str) -> Scorer:
        return self.scorers.get(gender) or self.scorers[""]

    def extractor(self, gender: str) -> Extractor | None:
        return self.extractors.get(gender) or self.extractors.get("")


@stored("bundle")
@dataclass(kw_only=True)
class Bundle:
    id: str
    """What voiceprints carry; see model_id."""
    vocabulary: list[str]
    synthetic: bool
    aligner: Aligner
    parts: list[Part]
    calibration: Calibration
    dev_nontargets: Array
    """The LLRs of held-out impostor trials, in ascending order."""
    threshold: float | None = None
    """The default one. Format 1 has none stored, and neither has a model that is not calibrated."""
    prompt_check: PromptCheck = None  # type: ignore[assignment]
    profile: AudioProfile | None = None
    max_mismatch: InitVar[float | None] = None
    """Format 1 stored this in place of a prompt check."""

    def __post_init__(self, max_mismatch: float | None) -> None:
        if max_mismatch is not None:
            self.prompt_check = PromptCheck(max_mismatch)

    @property
    def rate(self) -> int:
        return self.aligner.frontend.rate

    @property
    def cohorts(self) -> list[str]:
        """The genders that have scorers of their own, or [''] if there are none."""
        return sorted({name for part in self.parts for name in part.scorers} - {""}) or [""]

    def cohorts_for(self, gender: str) -> list[str]:
        """The cohort of a speaker of this gender, which may be ''; or, if the model has none, those to choose from."""
        has_own = gender in self.cohorts if gender else all("" in part.scorers for part in self.parts)
        return [gender] if has_own else self.cohorts

    @property
    def scored_words(self) -> list[str]:
        limits = [part.scored_words for part in self.parts if part.scored_words is not None]
        return [word for number, word in enumerate(self.vocabulary) if all(number in limit for limit in limits)]

    def save(self, folder: Path) -> None:
        description = {
            "format_version": FORMAT,
            "id": self.id,
            "written_by": f"spkphon {__version__}",
            "sample_rate": self.rate,
            "vocabulary": self.vocabulary,
            "calibrated": self.calibration.trained,
            "threshold": self.threshold,
            "synthetic": self.synthetic,
        }
        write_json(folder / "model.json", description)
        storage.save(folder / "model.npz", self)

    @staticmethod
    def load(folder: Path) -> Bundle:
        version, name = _version_and_id(folder)
        require_known_format(folder, version)
        bundle = storage.load(folder / "model.npz")
        if not isinstance(bundle, Bundle) or bundle.id != name:
            raise fault(folder, "its two files are not of one model", "Copy the model again")
        return bundle


def _version_and_id(folder: Path) -> tuple[object, object]:
    if not (folder / "model.json").is_file():
        raise fault(folder, "is not a model", "Give the model/ folder of a finished run")
    try:
        description = read_json(folder / "model.json")
        return description["format_version"], description["id"]
    except json.JSONDecodeError, LookupError, TypeError:
        raise fault(folder / "model.json", "is damaged", "Copy the model again") from None


def stored_id(folder: Path) -> object:
    """None if the folder holds no readable model."""
    try:
        return _version_and_id(folder)[1]
    except SpkphonError:
        return None


def kept_model(folder: Path, name: str) -> Path | None:
    """The model of this id among the present and earlier ones of the experiment that `folder` belongs to."""
    parent = folder.resolve().parent
    experiment = parent.parent if parent.name == EARLIER_MODELS else parent
    folders = [experiment / "model", *sorted((experiment / EARLIER_MODELS).glob("*"))]
    return next((other for other in folders if stored_id(other) == name), None)


def model_id(vocabulary: list[str], aligner: Aligner, parts: list[Part]) -> str:
    """A digest of all that goes into a voiceprint. Calibration and thresholds may change under it."""
    return digest(vocabulary, *map(storage.identity, [aligner, *parts]))


def held_out_impostors(llrs: Array, target: Array) -> Array:
    return np.sort(llrs[~target & (llrs > FLOOR)])


Spoken = tuple[Recording, tuple[int, ...], str]
"""A recording, its words and its speaker."""


def _measured(aligner: Aligner, recordings: list[Spoken]) -> list[tuple[Array, bool, str]]:
    rate, found = aligner.frontend.rate, []
    for recording, words, speaker in recordings:
        samples = recording.read(rate)[0]
        if cuts := aligner.hear(aligner.frontend(samples), words).cuts:
            found.append((traits_of(samples, rate, cuts), is_narrow_band(samples, rate), speaker))
    return found


def _profile(aligner: Aligner, recordings: Sequence[Spoken], mapper: Mapper) -> AudioProfile | None:
    by_speaker = [rows for _, rows in groups(np.unique([spoken[2] for spoken in recordings], return_inverse=True)[1])]
    share = max(2, _PROFILED_RECORDINGS // max(1, len(by_speaker)))
    chosen = np.array([row for rows in by_speaker for row in rows[spread_out(len(rows), share)]], int)
    shards = [[recordings[row] for row in rows] for rows in split(chosen, 40)]
    measured = [entry for shard in mapper(partial(_measured, aligner), shards) for entry in shard]
    return fit_profile(*map(np.array, zip(*measured))) if measured else None


def assemble(
    *,
    vocabulary: list[str],
    synthetic: bool,
    aligner: Aligner,
    prompt_check: PromptCheck,
    parts: list[Part],
    calibration: Calibration,
    held_out_llrs: Array,
    held_out_target: Array,
    recordings: Sequence[Spoken],
    mapper: Mapper,
) -> Bundle:
    """The model of a run. `recordings` are a sample of its own audio."""
    return Bundle(
        id=model_id(vocabulary, aligner, parts),
        vocabulary=vocabulary,
        synthetic=synthetic,
        aligner=aligner,
        parts=parts,
        calibration=calibration,
        dev_nontargets=held_out_impostors(held_out_llrs, held_out_target),
        threshold=default_threshold(held_out_llrs, held_out_target) if calibration.trained else None,
        prompt_check=prompt_check,
        profile=_profile(aligner, recordings, mapper),
    )
