"""What a config needs made: a graph of outputs, each named by a hash of all that it depends on."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from spkphon.config.schema import Config, Features, System
from spkphon.corpora.index import Index
from spkphon.files import signature
from spkphon.formats.external import archives_of
from spkphon.formats.pronunciations import lexicon_path
from spkphon.formats.text import read_text
from spkphon.hashing import digest
from spkphon.settings import Settings

# For each kind of output: the step that makes it, and the code whose change makes it stale.
KINDS = {
    "demo": ("prepare_data", "local/demo.py local/synthesiser.py features/augment.py"),
    "corpus": ("prepare_data", "data local features/augment.py stages/corpus.py"),
    "features": ("make_features", "features data/audio.py data/takes.py stages/speech.py stages/features.py"),
    "aligner": ("train_aligner", "gmm align stages/aligner.py"),
    "alignment": ("align", "stages/alignment.py"),
    "segmentation": ("align", "gmm align stages/segmentation.py"),
    "ubm": ("train_ubm", "speaker/background.py stages/ubm.py"),
    "extractor": ("train_extractor", "speaker stages/extractor.py"),
    "vectors": ("extract_vectors", "data/external.py stages/vectors.py"),
    "backend": ("train_backend", "backend stages/backend.py"),
    "scores": ("score", "stages/cohort.py stages/scores.py"),
    "calibration": ("score", "stages/calibration.py"),
    "prompt_check": ("score", "stages/prompt_check.py"),
    "model": ("score", "verifier stages/model.py"),
    "report": ("report", "evaluation report stages/report.py"),
}


@cache
def _code_digest(kind: str) -> str:
    folders = ("formats", "corpora") if kind in ("demo", "corpus") else KINDS[kind][1].split()
    places = [Path(__file__).parents[1] / name for name in folders]
    files = [file for place in places for file in ([place] if place.is_file() else sorted(place.glob("[!.]*.*")))]
    return digest([file.read_text(encoding="utf-8") for file in files])


@dataclass(eq=False)
class Output:
    kind: str
    settings: dict[str, Any]
    inputs: dict[str, "Output"] = field(default_factory=dict)
    system: str = ""
    """The first system that needs it, for messages."""

    @cached_property
    def name(self) -> str:
        inputs = {role: output.name for role, output in self.inputs.items()}
        return f"{self.kind}-{digest(self.settings, inputs, _code_digest(self.kind))}"

    @property
    def step(self) -> str:
        return KINDS[self.kind][0]

    def lineage(self) -> Iterator["Output"]:
        """This output and all that went into it; some may come more than once."""
        yield self
        for output in self.inputs.values():
            yield from output.lineage()


def corpus_output(config: Config, state: object = None) -> Output:
    """`state` is that of the corpus's files; without it, the output stands for the settings alone."""
    lexicons = {system.aligner.lexicon or "" for system in config.systems.values()}
    texts = [read_text(lexicon_path(name)) if name else None for name in sorted(lexicons)]
    return Output("corpus", {"corpus": config.corpus.model_dump(), "lexicons": digest(texts), "files": state})


def _only(section: Settings, *keys: str) -> dict[str, Any]:
    return section.model_dump(include=set(keys))


_BACKEND_KEYS = {
    "cosine": ("digit_means", "backoff"),
    "lda": ("digit_means", "backoff", "lda_dim", "shrinkage"),
    "plda": ("digit_means", "backoff", "plda_rank", "shrinkage"),
    "nap": ("digit_means", "backoff", "nap"),
    "svm": ("nap", "svm_cost", "impostors"),
    "gmm": (),
    "hilam": (),
}
_EXTRACTOR_KEYS = {
    "ivector": ("train_on", "rank", "iterations", "method", "whiten_uncertainty"),
    "eigenvoice": ("rank", "iterations", "method"),
    "supervector": ("relevance",),
}


class Plan:
    """Each output lists only the settings that it reads, so that systems share all that they can."""

    def __init__(self, config: Config, index: Index, warnings: list[str]) -> None:
        self.config, self.index = config, index
        self.outputs: dict[str, Output] = {}
        self._system = config.primary
        primary = config.systems[config.parts(config.primary)[0]]
        self.alignment = self._alignment(primary)
        self.results = {name: self._calibration(name) for name in config.systems}
        self._system, aligned = config.primary, self.alignment.inputs
        self.prompt_check = self._add(
            "prompt_check", {"trials": index.trials_key, "sets": self._scored(primary)}, **aligned
        )
        parts = [config.systems[name] for name in config.parts(config.primary)]
        self.model: Output | None = None
        if all(part.extractor.kind != "external" for part in parts):
            self.model = self._add(
                "model", {}, calibration=self.results[config.primary], prompt_check=self.prompt_check
            )
        shown = config.model_dump(exclude={"cluster"})
        self.report = self._add(
            "report",
            {"config": shown, "warnings": warnings, "data": digest(index.notes, index.channels, index.synthetic)},
            alignment=self.alignment,
            prompt_check=self.prompt_check,
            **{f"system {name}": result for name, result in self.results.items()},
        )

    def _add(self, kind: str, settings: dict[str, Any], /, **inputs: Output) -> Output:
        output = Output(kind, settings, inputs, self._system)
        return self.outputs.setdefault(output.name, output)

    def _features(self, features: Features, system: System | None = None) -> Output:
        settings = {"features": features.model_dump(), "audio": self.index.audio_key}
        if system and (system.training.distorted_copies or system.training.speeds):
            settings |= {
                "augment": _only(system.training, "sets", "distorted_copies", "speeds"),
                "text": self.index.text_key,
            }
        return self._add("features", settings)

    def _alignment(self, system: System) -> Output:
        aligner, features = system.aligner, self._features(system.aligner.features)
        settings = aligner.model_dump(exclude={"features", "max_wer"}) | {
            "lexicon_text": aligner.lexicon and digest(read_text(lexicon_path(aligner.lexicon))),
            "sets": system.training.sets,
            "text": self.index.text_key,
        }
        model = self._add("aligner", settings, features=features)
        return self._add(
            "alignment",
            {"max_wer": aligner.max_wer, "truth": self.index.true_boundaries},
            features=features,
            aligner=model,
        )

    def _segmentation(self, system: System) -> Output:
        if system.segmentation.kind == "hmm":
            return self._alignment(system)
        settings, features = _only(system.segmentation, "kind"), self._features(system.features)
        if system.segmentation.kind == "vad":
            return self._add("segmentation", settings, features=features)
        ctm = system.segmentation.reference_ctm
        settings |= {
            "reference_ctm": ctm,
            "reference_text": ctm and digest(read_text(Path(ctm))),
            "sets": system.training.sets,
        }
        return self._add("segmentation", settings, features=features, alignment=self._alignment(system))

    def _backend(self, system: System, gender: str) -> Output:
        extractor, backend = system.extractor, system.backend
        training = {"sets": system.training.sets, "gender": gender, "text": self.index.text_key}
        speech = {"features": self._features(system.features, system), "cuts": self._segmentation(system)}
        settings = training | _only(backend, "kind", *_BACKEND_KEYS[backend.kind]) | _only(extractor, "unit")
        tested = {"unit": extractor.unit, "gender": gender, "trials": gender and self.index.trials_key}
        if extractor.kind == "external":
            scp = Path(str(extractor.scp))
            vectors = self._add("vectors", tested | {"scp": str(scp), "files": signature(archives_of(scp))}, **speech)
            return self._add("backend", settings | _only(system.ubm, "per_digit"), vectors=vectors, **speech)
        ubm = self._add("ubm", training | system.ubm.model_dump(), **speech)
        if extractor.kind == "frames":
            return self._add("backend", settings | _only(extractor, "relevance"), ubm=ubm, **speech)
        model = self._add(
            "extractor", training | _only(extractor, "kind", *_EXTRACTOR_KEYS[extractor.kind]), ubm=ubm, **speech
        )
        vectors = self._add("vectors", tested, extractor=model, **speech)
        return self._add("backend", settings | _only(system.ubm, "per_digit"), vectors=vectors, **speech)

    def _scored(self, system: System) -> list[str]:
        trained = {"bkg", *system.training.sets}
        return [name for name, trials in self.index.trials.items() if trials.set not in trained]

    def _scores(self, name: str) -> Output:
        self._system, system = name, self.config.systems[name]
        genders = (self.index.gender_names if system.training.by_gender else []) or [""]
        settings = {
            "normalisation": system.normalisation.model_dump(),
            "weights": system.fusion.weights,
            "sets": self._scored(system),
            "trials": self.index.trials_key,
        }
        return self._add("scores", settings, **{gender or "all": self._backend(system, gender) for gender in genders})

    def _calibration(self, name: str) -> Output:
        parts = {f"part {place}": self._scores(part) for place, part in enumerate(self.config.parts(name))}
        self._system = name
        return self._add("calibration", {}, **parts)
