"""Every setting, with its default and its meaning. docs/configuration.md is generated from this file."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from spkphon.backend.cohort import NormalisationSettings
from spkphon.config.queues import ClusterSettings
from spkphon.corpora.options import CorpusSettings
from spkphon.features.utterance_norm import Normalise
from spkphon.settings import Settings

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}$")]
MAX_SYSTEMS = 200


class Features(Settings):
    kind: Literal["plp", "mfcc", "mel", "linear"] = "plp"
    """`plp` is Kaldi's and `mfcc` python_speech_features'; `mel` and `linear` are cepstra of such bands."""
    cepstra: int = Field(20, ge=2, le=80)
    """Static coefficients, log energy included."""
    bands: int = Field(23, ge=4, le=128)
    """Triangular filters."""
    window_ms: float = Field(25, ge=10, le=100)
    """The Hamming window."""
    shift_ms: float = Field(10, ge=4, le=20)
    """Time between frames."""
    deltas: int = Field(2, ge=0, le=3)
    """Orders of deltas."""
    normalise: Normalise = "mean_variance"
    """Over the whole utterance, before cutting; `level` removes only the loudness."""
    dither: float = Field(1.0, ge=0, le=100)
    """The deviation of fixed noise, at int16 scale."""

    @model_validator(mode="after")
    def _enough_bands(self) -> Self:
        if self.cepstra > self.bands:
            raise ValueError(f"{self.cepstra} cepstra need at least as many bands, not {self.bands}")
        return self


class Aligner(Settings):
    features: Features = Field(default_factory=Features)
    lexicon: str | None = None
    """`english`, or a file of `word phone phone ...` lines, for triphones. Without one, each word has its own HMM."""
    senones: int = Field(1164, ge=10, le=5000)
    """A ceiling on tied triphone states."""
    gaussians: int = Field(4000, ge=10, le=100_000)
    """A ceiling on Gaussians in all."""
    word_states: int = Field(10, ge=2, le=30)
    """States of a whole-word HMM."""
    lda_dim: int = Field(40, ge=2, le=200)
    """Dimensions after LDA on seven spliced frames."""
    margin: int = Field(2, ge=0, le=20)
    """Quiet frames beside speech that the flat start gives to words. More keeps weak consonants, and noise."""
    max_wer: float = Field(10, ge=0)
    """Stop if the WER on the training data, in percent, is above this, or on another set above five times this."""


class Training(Settings):
    sets: list[Literal["bkg", "dev"]] = Field(["bkg"], min_length=1)
    """What trains the aligner and all speaker models. A set that trains is not scored."""
    by_gender: bool = False
    """Train speaker models for each gender apart. The aligner stays shared."""
    distorted_copies: int = Field(0, ge=0, le=20)
    """Copies of each training recording in a random room, handset and noise, at each speed."""
    speeds: list[Annotated[float, Field(ge=0.7, le=1.4)]] = Field([], max_length=8)
    """Further speeds, each of which makes new speakers."""


class Segmentation(Settings):
    kind: Literal["hmm", "dtw", "vad"] = "hmm"
    """Forced alignment, DTW from reference digits, or voice detection, which knows no digits."""
    reference_ctm: str | None = None
    """For `dtw`: boundaries in one training speaker's recordings. By default the aligner's."""


class Ubm(Settings):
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


class Extractor(Settings):
    kind: Literal["ivector", "supervector", "eigenvoice", "external", "frames"] = "ivector"
    """`frames` extracts nothing, for the `gmm` and `hilam` back ends."""
    unit: Literal["digit", "utterance"] = "digit"
    """What one vector stands for."""
    train_on: Literal["digit", "utterance"] = "digit"
    """What trains the T-matrix: digits (Eq. 9, /phon.) or utterances (Eq. 1, /con.)."""
    rank: int = Field(400, ge=1, le=1000)
    """Of the T-matrix or the eigenvoices."""
    iterations: int = Field(10, ge=1, le=100)
    """Of EM, each with minimum divergence."""
    method: Literal["exact", "fast"] = "exact"
    """`fast` approximates the posteriors in all iterations but the last."""
    whiten_uncertainty: bool = False
    """Normalise i-vectors by their mean posterior covariance."""
    relevance: float = Field(16, gt=0)
    """The relevance factor of MAP adaptation."""
    scp: str | None = None
    """For `external`: a Kaldi scp or ark of vectors, keyed by digit segment or by utterance."""


class Backend(Settings):
    kind: Literal["cosine", "lda", "plda", "nap", "svm", "gmm", "hilam"] = "plda"
    """`lda` is LDA then cosine; `nap` is soft NAP then cosine; `svm` is NAP then a linear SVM."""
    lda_dim: int = Field(200, ge=1)
    """Dimensions after LDA."""
    plda_rank: int = Field(400, ge=1)
    """Columns of U in Eq. 6."""
    shrinkage: float = Field(0, ge=0)
    """Pulls LDA and PLDA covariances towards spheres, with the weight of this many examples a dimension."""
    digit_means: bool = False
    """Remove each digit's own mean, not the overall one."""
    backoff: float = Field(0, ge=0)
    """The weight, in takes, of all a speaker's digits in the model of each digit."""
    nap: int = Field(50, ge=0)
    """Nuisance directions, for `nap` and `svm`."""
    svm_cost: float = Field(10, gt=0)
    """C, for supervectors scaled to unit total variance."""
    impostors: int = Field(1200, ge=2, le=5000)
    """A ceiling on the SVMs' background passphrases."""


class Fusion(Settings):
    weights: Literal["equal", "confidence", "duration"] = "confidence"
    """Of the digit scores: `equal` is Eq. 8 and `confidence` Eq. 10."""
    systems: list[Name] = []
    """Make this system a logistic fusion of those, trained on dev. Its other settings then have no effect."""


class System(Settings):
    title: str | None = None
    """Its name in tables."""
    aligner: Aligner = Field(default_factory=Aligner)
    features: Features = Field(default_factory=Features)
    training: Training = Field(default_factory=Training)
    segmentation: Segmentation = Field(default_factory=Segmentation)
    ubm: Ubm = Field(default_factory=Ubm)
    extractor: Extractor = Field(default_factory=Extractor)
    backend: Backend = Field(default_factory=Backend)
    normalisation: NormalisationSettings = Field(default_factory=NormalisationSettings)
    fusion: Fusion = Field(default_factory=Fusion)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        extractor, backend, norm, ubm = self.extractor, self.backend, self.normalisation, self.ubm
        by_frames, whole = backend.kind in ("gmm", "hilam"), extractor.unit == "utterance"
        pooled = extractor.kind == "ivector" and extractor.train_on == "utterance"
        augmented = bool(self.training.distorted_copies or self.training.speeds)
        shared_vectors = not (by_frames or backend.kind == "svm" or ubm.per_digit)
        for broken, message in (
            (by_frames != (extractor.kind == "frames"), "backend.kind gmm or hilam goes with extractor.kind frames"),
            (ubm.per_digit and (whole or pooled or by_frames), "ubm.per_digit needs vectors of digits"),
            ((ubm.states > 1 or ubm.adapted) and not ubm.per_digit, "ubm.states and ubm.adapted need ubm.per_digit"),
            (backend.kind == "hilam" and whole, "hilam needs extractor.unit digit"),
            (self.segmentation.kind == "vad" and not whole, "voice detection needs extractor.unit utterance"),
            (
                self.segmentation.kind == "vad" and extractor.kind == "ivector" and not pooled,
                "voice detection needs extractor.train_on utterance",
            ),
            (extractor.kind == "external" and not extractor.scp, "external vectors need extractor.scp"),
            (extractor.kind == "external" and augmented, "external vectors cannot be augmented"),
            (norm.kind == "svm_s" and backend.kind != "svm", "svm_s needs backend.kind svm"),
            (norm.per_digit and (by_frames or backend.kind == "svm"), "this back end has no digit scores to normalise"),
            (backend.backoff > 0 and not shared_vectors, "backend.backoff needs one vector space for all digits"),
        ):
            if broken:
                raise ValueError(message)
        return self


class Report(Settings):
    tables: list[Literal["yao2019", "novoselov2014"]] = []
    """Papers whose tables to write."""
    replicates: int = Field(1000, ge=100, le=20_000)
    """Bootstrap draws of speakers."""
    false_accept_rates: list[Annotated[float, Field(gt=0, lt=1)]] = [0.05, 0.01, 0.001]
    """Rates at which to report thresholds."""


class Config(Settings):
    corpus: CorpusSettings = Field(default_factory=CorpusSettings)
    primary: Name = "paper"
    """The system that gives `ali/`, `model/` and `sizes.json`."""
    systems: dict[Name, System] = Field(min_length=1, max_length=MAX_SYSTEMS)
    report: Report = Field(default_factory=Report)
    cluster: ClusterSettings = Field(default_factory=ClusterSettings)

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        if self.primary not in self.systems:
            raise ValueError(f"primary names '{self.primary}', but the systems are {', '.join(self.systems)}")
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
