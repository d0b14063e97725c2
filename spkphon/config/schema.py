"""A whole config: its systems, and the rules by which their sections must fit together."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, SerializeAsAny, model_validator

from spkphon.backend.back_end_kind import BackEndKind
from spkphon.backend.cohort import NormalisationSettings
from spkphon.config.queues import ClusterSettings
from spkphon.config.sections import (
    AlignerSettings,
    FeatureSettings,
    FusionSettings,
    Name,
    ReportSettings,
    SegmentationSettings,
    SweepSettings,
    TrainingSettings,
    UbmSettings,
    chosen_kind,
)
from spkphon.corpora.options import CorpusSettings
from spkphon.settings import Settings
from spkphon.speaker.extractor_kind import ExtractorKind
from spkphon.speaker.network import Pretrained

MAX_SYSTEMS = 200

ExtractorSettings = Annotated[SerializeAsAny[ExtractorKind], chosen_kind(ExtractorKind, "ivector")]
BackEndSettings = Annotated[SerializeAsAny[BackEndKind], chosen_kind(BackEndKind, "plda")]


class System(Settings):
    title: str | None = None
    """A few words of your own, shown beside its name and the method that follows from its settings."""
    aligner: AlignerSettings = Field(default_factory=AlignerSettings)
    features: FeatureSettings = Field(default_factory=dict)  # type: ignore[assignment]
    training: TrainingSettings = Field(default_factory=TrainingSettings)
    segmentation: SegmentationSettings = Field(default_factory=SegmentationSettings)
    ubm: UbmSettings = Field(default_factory=UbmSettings)
    extractor: ExtractorSettings = Field(default_factory=dict)  # type: ignore[assignment]
    backend: BackEndSettings = Field(default_factory=dict)  # type: ignore[assignment]
    normalisation: NormalisationSettings = Field(default_factory=NormalisationSettings)
    fusion: FusionSettings = Field(default_factory=FusionSettings)

    @model_validator(mode="after")
    def _network_chooses_features(self) -> Self:
        if isinstance(self.extractor, Pretrained) and self.features.kind != "external":
            self.features = self.extractor.front_end()
        return self

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        extractor, backend, norm, ubm = self.extractor, self.backend, self.normalisation, self.ubm
        by_frames, whole, pooled = backend.scores_frames, extractor.unit == "utterance", extractor.trains_on_utterances
        knows_no_digits = self.segmentation.kind == "vad"
        from_outside = "external" in (extractor.kind, self.features.kind)
        for broken, message in (
            (by_frames != (extractor.kind == "frames"), "backend.kind gmm or hilam goes with extractor.kind frames"),
            (ubm.per_digit and (whole or pooled or by_frames), "ubm.per_digit needs vectors of digits"),
            ((ubm.states > 1 or ubm.adapted) and not ubm.per_digit, "ubm.states and ubm.adapted need ubm.per_digit"),
            (backend.kind == "hilam" and whole, "hilam needs extractor.unit digit"),
            (
                self.features.kind == "fbank" and self.segmentation.kind in ("dtw", "vad"),
                "a network's fbanks need segmentation.kind hmm or ctm",
            ),
            (self.aligner.features.kind == "fbank", "the aligner needs cepstra, not fbanks"),
            (knows_no_digits and not whole, "voice detection needs extractor.unit utterance"),
            (
                knows_no_digits and extractor.kind == "ivector" and not pooled,
                "voice detection needs extractor.train_on utterance",
            ),
            (from_outside and self.training.augmented, "external features or vectors cannot be augmented"),
            (norm.kind == "svm_s" and backend.kind != "svm", "svm_s needs backend.kind svm"),
            (norm.per_digit and not backend.scores_digits, "this back end has no digit scores to normalise"),
            (
                ubm.per_digit and getattr(backend, "backoff", 0) > 0,
                "backend.backoff needs one vector space for all digits",
            ),
        ):
            if broken:
                raise ValueError(message)
        return self


class Config(Settings):
    plugins: list[Path] = []
    """Python files that define further kinds of front end, extractor or back end. They are run."""
    corpus: CorpusSettings = Field(default_factory=CorpusSettings)
    primary: Name = "paper"
    """The system that gives `data/SET/feats.scp`, `ali/`, `model/` and `sizes.json`."""
    systems: dict[Name, System] = Field(min_length=1, max_length=MAX_SYSTEMS)
    only: list[Name] = []
    """Run just these systems, the primary and any that are swept, with the parts that they fuse."""
    sweep: SweepSettings = Field(default_factory=SweepSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    cluster: ClusterSettings = Field(default_factory=ClusterSettings)

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        if self.primary not in self.systems:
            raise ValueError(f"primary names '{self.primary}', but the systems are {', '.join(self.systems)}")
        for key, names in ("only", self.only), ("sweep.systems", self.sweep.systems):
            if unknown := [name for name in names if name not in self.systems]:
                raise ValueError(f"{key} names '{unknown[0]}', but the systems are {', '.join(self.systems)}")
        if len({name.casefold() for name in self.systems}) < len(self.systems):
            raise ValueError("systems are folders, so their names must differ by more than letter case")
        for name, system in self.systems.items():
            for part in system.fusion.systems:
                if part not in self.systems or self.systems[part].fusion.systems:
                    raise ValueError(f"'{name}' fuses '{part}', which must be a system, and not itself a fusion")
                if self.systems[part].training.sets != ["bkg"]:
                    raise ValueError(f"'{name}' is trained on dev, so '{part}' must train on bkg alone")
        return self

    @property
    def lexicons(self) -> list[str | None]:
        return list(dict.fromkeys(system.aligner.lexicon for system in self.systems.values()))

    def parts(self, name: str) -> list[str]:
        """The plain systems that make up a system."""
        return self.systems[name].fusion.systems or [name]

    @property
    def swept(self) -> list[str]:
        return list(dict.fromkeys(self.sweep.systems or [self.primary])) if self.sweep.key else []

    def narrowed(self) -> Self:
        """Without the systems that `only` leaves out."""
        named = {*(self.only or self.systems), self.primary, *self.swept}
        kept = named.union(*map(self.parts, named))
        return self.model_copy(update={"systems": {name: own for name, own in self.systems.items() if name in kept}})

    def sweep_points(self, name: str) -> dict[str, str]:
        """For each of the sweep's values, the system that is `name` with that value."""
        points = {label: self.sweep.point_name(name, place) for place, label in enumerate(self.sweep.labels)}
        return {label: point if point in self.systems else name for label, point in points.items()}

    def repeats(self, name: str) -> list[str]:
        """A system's further seeds, by their names in `with_repeats`. A fusion repeats as often as any of its parts."""
        count = max(self.systems[own].training.repeats for own in (name, *self.parts(name)))
        return [f"{name}/repeat{number}" for number in range(2, count + 1)]

    def with_repeats(self) -> Self:
        """With each repeat as a system of its own, which is how they are trained."""
        systems = dict(self.systems)
        for name in self.systems:
            for offset, repeat in enumerate(self.repeats(name), 1):
                suffix = repeat.removeprefix(name)
                for own in dict.fromkeys([*self.parts(name), name]):
                    first = self.systems[own]
                    training = first.training.model_copy(update={"seed": first.training.seed + offset})
                    fusion = first.fusion.model_copy(
                        update={"systems": [part + suffix for part in first.fusion.systems]}
                    )
                    systems[own + suffix] = first.model_copy(update={"training": training, "fusion": fusion})
        return self.model_copy(update={"systems": systems})
