"""The sections of a config that do not choose a part. A step's signature names those that it reads."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, field_validator, model_validator

from spkphon.features.front_end_kind import FrontEndKind
from spkphon.formats.pronunciations import lexicon_path
from spkphon.parts import PartKind
from spkphon.settings import Settings

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}$")]


def chosen_kind(base: type[PartKind], default: str) -> BeforeValidator:
    """Reads a section as the class that its `kind` names. Keys of its other kinds are dropped; the rest must fit."""

    def choose(section: Any) -> Any:
        if not isinstance(section, dict):
            return section
        name, kinds = str(section.get("kind") or default), base.kinds()
        kind = kinds.get(name) or kinds.get(name.casefold().replace("-", "_"))
        if kind is None:
            raise ValueError(f"there is no kind '{name}'; choose from {', '.join(kinds)}, or name a file in `plugins`")
        others = {key for other in kinds.values() for key in other.model_fields} - kind.model_fields.keys()
        return kind.model_validate({key: value for key, value in section.items() if key not in {*others, "kind"}})

    return BeforeValidator(choose)


FeatureSettings = Annotated[SerializeAsAny[FrontEndKind], chosen_kind(FrontEndKind, "plp")]


class AlignerSettings(Settings):
    features: FeatureSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """The aligner's own front end, with the keys of `features`."""
    lexicon: str | None = None
    """`english`, or a file of `word phone phone ...` lines, for triphones. Without one, each word has its own HMM."""
    senones: int = Field(1164, ge=10, le=5000)
    """A ceiling on tied triphone states."""
    gaussians: int = Field(4000, ge=10, le=100_000)
    """A ceiling on Gaussians in all."""
    word_states: Annotated[int, Field(ge=2, le=30)] | None = 10
    """States of a whole-word HMM, from 2 to 30; `null` gives one for every two loud frames of a word, from 8 to 20."""
    lda_dim: int = Field(40, ge=2, le=200)
    """Dimensions after LDA on seven spliced frames."""
    margin: int = Field(2, ge=0, le=20)
    """Quiet frames beside speech that the flat start gives to words. More keeps weak consonants, and noise."""
    max_wer: float = Field(10, ge=0)
    """Stop if the WER on the training data, in percent, is above this, or on another set above five times this."""

    def files(self) -> list[Path]:
        return [lexicon_path(self.lexicon)] if self.lexicon else []


def copy_variants(speeds: list[float], distorted_copies: int) -> list[tuple[float, int]]:
    """The speed of each copy of a recording, and its number at that speed. Number 0 is not distorted."""
    return [(speed, copy) for speed in dict.fromkeys([1.0, *speeds]) for copy in range(distorted_copies + 1)][1:]


class TrainingSettings(Settings):
    sets: list[Literal["bkg", "dev"]] = Field(["bkg"], min_length=1)
    """What trains the aligner and all speaker models. A set that trains is not scored. Folds override this."""
    add_dev_below: int = Field(0, ge=0)
    """If bkg has fewer digits than this, dev also trains the speaker models and the cohort for eval and the verifier.
    Dev itself is scored by a second set of models, from bkg alone."""
    by_gender: bool = False
    """Train speaker models for each gender apart. The aligner stays shared."""
    distorted_copies: int = Field(0, ge=0, le=20)
    """Copies of each training recording in a random room, handset and noise, at each speed."""
    speeds: list[Annotated[float, Field(ge=0.7, le=1.4)]] = Field([], max_length=8)
    """Further speeds, each of which makes new speakers."""
    most_copied_digits: Annotated[int, Field(ge=100)] | None = None
    """Copy only an even sample of each set's recordings, which holds about this many digits."""
    seed: int = Field(0, ge=0)
    """For all that is random in training the speaker models, distorted copies included. The aligner ignores it."""
    repeats: int = Field(1, ge=1, le=20)
    """Train at this many seeds, from `seed` up. Error rates are their mean, and intervals include their spread."""

    @property
    def augmented(self) -> bool:
        return bool(copy_variants(self.speeds, self.distorted_copies))

    def copies_of(self, digits: float) -> float:
        """How many times its own size the copies of a set of so many digits have."""
        variants = len(copy_variants(self.speeds, self.distorted_copies))
        return variants * min(1, (self.most_copied_digits or digits) / max(digits, 1))


class SegmentationSettings(Settings):
    kind: Literal["hmm", "dtw", "vad", "ctm"] = "hmm"
    """Forced alignment; DTW from reference digits; voice detection, which knows no digits; or your own CTM."""
    reference_ctm: Path | None = None
    """For `dtw`: boundaries in one training speaker's recordings. By default the aligner's."""
    ctm: Path | None = None
    """For `ctm`: another aligner's word boundaries, for all sets in one file."""

    @model_validator(mode="after")
    def _has_its_file(self) -> Self:
        if self.kind == "ctm" and not self.ctm:
            raise ValueError("kind ctm needs segmentation.ctm")
        return self


class UbmSettings(Settings):
    components: int = Field(256, ge=1, le=4096)
    """Gaussians in each mixture."""
    per_digit: bool = False
    """A model for each digit, and with it an extractor and a back end for each."""
    states: int = Field(1, ge=1, le=16)
    """HMM states within each digit's model."""
    adapted: bool = False
    """MAP-adapt each digit's means from one GMM of all speech."""
    iterations: int = Field(8, ge=1, le=200)
    """EM iterations at full size."""
    min_posterior: float = Field(0.025, ge=0, le=0.1)
    """Smaller frame posteriors are dropped from Baum-Welch statistics."""


class FusionSettings(Settings):
    weights: Literal["equal", "confidence", "duration"] = "confidence"
    """Of the digit scores: `equal` is Eq. 8 and `confidence` Eq. 10."""
    systems: list[Name] = []
    """Make this system a logistic fusion of those, trained on dev or by folds. Its other settings have no effect."""


class SweepSettings(Settings):
    key: str | None = None
    """A setting to vary, such as `extractor.rank`. `--sweep KEY=A,B,C` sets this and `values`."""
    values: list[str | None] = Field([], max_length=50)
    """Two or more. Each makes a further system, whatever value the swept system gives that setting itself."""
    systems: list[Name] = []
    """The systems to vary; by default the primary. In a fusion, every part is varied."""

    @field_validator("values", mode="before")
    @classmethod
    def _are_single(cls, values: object) -> object:
        if isinstance(values, list) and any(isinstance(value, list | dict) for value in values):
            raise ValueError("a list cannot be swept. Run each value with --set, and use `spkphon compare`")
        return values

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.key or self.values or self.systems) and not (self.key and len(self.values) > 1):
            raise ValueError("it needs a key and at least two values, as in --sweep extractor.rank=100,200,400")
        return self

    @property
    def labels(self) -> list[str]:
        return ["null" if value is None else value for value in self.values]

    def point_name(self, system: str, place: int) -> str:
        """As in paper+rank-100. Values that cannot be part of a folder's name are numbered."""
        usable = all(re.fullmatch(r"[\w.+-]{1,20}", label, re.ASCII) for label in self.labels)
        return f"{system}+{str(self.key).rpartition('.')[2]}-{self.labels[place] if usable else place + 1}"


class ReportSettings(Settings):
    tables: list[Literal["yao2019", "novoselov2014"]] = []
    """Papers whose tables to write."""
    replicates: int = Field(1000, ge=100, le=20_000)
    """Bootstrap draws of speakers."""
    false_accept_rates: list[Annotated[float, Field(gt=0, lt=1)]] = [0.05, 0.01, 0.001]
    """Rates at which to report thresholds."""
