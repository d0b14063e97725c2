"""The jobs that a config needs, wired as local/run_by_hand.sh wires them for one system.

Systems that cut speech alike share those jobs, and so any correction that a user makes to their files. From the
UBM on each system has its own folder, and the store sees to it that equal outputs are made only once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spkphon.config.schema import Config, System
from spkphon.errors import SpkphonError
from spkphon.features.front_end_kind import FrontEndKind
from spkphon.pipeline.jobs import Given, Job, Supply
from spkphon.pipeline.outline import Outline
from spkphon.settings import Settings
from spkphon.speaker.extractor_kind import ExternalVectors
from spkphon.speaker.network import Pretrained

_ALL = ("*",)


def corpus_job(config: Config) -> Job:
    system, path = config.systems[config.primary], config.corpus.path
    corpus: Given = Path(path) if path else None
    if path == "demo":
        corpus = Supply(Job("make_demo", "demo", system, stored_only=_ALL))
    return Job("prepare_data", "data", system, {"corpus": corpus})


@dataclass
class Division:
    """Which sets train some speaker models, which give their cohort, and which they score."""

    folder: str
    """Empty for the final models."""
    training: list[str]
    cohort: list[str]
    scored: list[str]
    fold: int = 0
    """Held out of training, and scored."""


@dataclass
class Branch:
    """One set of a system's speaker models: for everyone or one gender, and final or with some speakers held out."""

    is_final: bool
    gender: str
    segmenter: Job | None
    extractor: Job | None
    vectors: dict[str, Job]
    cohort: Job
    scores: Job | None


class Plan:
    def __init__(self, config: Config, corpus: Job, outline: Outline) -> None:
        self.listed = list(config.systems)
        """The systems that the user named. To the rest of the plan, each further seed is one more."""
        config = config.with_repeats()
        self.config, self.corpus, self.outline = config, corpus, outline
        self.jobs: list[Job] = corpus.lineage()[::-1]
        self._shared: dict[str, Job] = {}
        self._spelt: dict[int, str] = {}
        self.first = config.parts(config.primary)[0]
        """The plain system whose features, alignments and digits lie at the top of the results."""
        for name in outline.sets:
            self.features(self.first, name)
        self.ali = self._alignment(self.first)
        plain = [self.first, *(part for name in config.systems for part in config.parts(name))]
        self.branches = {name: self._branches(name) for name in dict.fromkeys(plain)}
        self.scores = {name: self._calibration(name) for name in config.systems}
        self.prompts = self._prompt_check()
        self.model = self._model()
        self.report = self._report()

    def _add(self, step: str, place: str, system: str, inputs: dict[str, Given], **more: Any) -> Job:
        self.jobs.append(Job(step, place, self.config.systems[system], inputs, **more))
        return self.jobs[-1]

    def _once(self, make: Callable[[], Job], *identity: object) -> Job:
        """The job that was made for an equal identity, if there is one."""
        for part in identity:
            if isinstance(part, Settings) and id(part) not in self._spelt:
                self._spelt[id(part)] = part.model_dump_json()
        if (key := repr([self._spelt.get(id(part), part) for part in identity])) not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def _home(self, system: str, folder: str) -> str:
        return folder if system == self.first else f"systems/{system}/{folder}"

    def _data(self, name: str, features: Job | None = None) -> Supply:
        return Supply(self.corpus, name, name, features)

    def _training_sets(self, system: System) -> list[str]:
        wanted = list(self.outline.folds) or system.training.sets
        return [name for name in self.outline.sets if name in wanted] or ["bkg"]

    # Stages 1 to 3

    def features(self, system: str, name: str, for_aligner: bool = False) -> Job:
        own = self.config.systems[system]
        settings: FrontEndKind = own.aligner.features if for_aligner else own.features
        place = f"systems/{system}/{'aligner_' * for_aligner}features/{name}"
        if system == self.first and not for_aligner:
            place = f"data/{name}"
        more = {"options": {"features": settings}, "supplied": "feats.scp"}
        return self._once(
            lambda: self._add("make_features", place, system, {"data": self._data(name)}, **more), settings, name
        )

    def _for_aligner(self, system: str, names: list[str]) -> list[Supply]:
        return [self._data(self.outline.lists[name], self.features(system, name, for_aligner=True)) for name in names]

    def _aligner(self, system: str, fold: int = 0) -> Job:
        own = self.config.systems[system]
        sets = self._training_sets(own)
        place = self._home(system, "aligner") + f"/fold{fold}" * bool(fold)
        inputs: dict[str, Given] = {"data": self._for_aligner(system, sets)}
        options = {"without_fold": fold}
        return self._once(
            lambda: self._add("train_aligner", place, system, inputs, options=options), own.aligner, sets, fold
        )

    def _aligners(self, system: str) -> dict[str, Given]:
        others = [Supply(self._aligner(system, fold)) for fold in self.outline.all_folds]
        return {"aligner": Supply(self._aligner(system)), "fold_aligners": others}

    def _alignment(self, system: str) -> Job:
        inputs = self._aligners(system) | {"data": self._for_aligner(system, self.outline.sets)}
        place = self._home(system, "ali")
        return self._once(lambda: self._add("align", place, system, inputs), "ali", self._aligner(system).place)

    def _segmentation(self, system: str) -> Job | None:
        own = self.config.systems[system]
        if own.segmentation.kind in ("hmm", "ctm"):
            return self._alignment(system) if own.segmentation.kind == "hmm" else None
        ali = self._alignment(system) if own.segmentation.kind == "dtw" else None
        data = [self._data(name, self.features(system, name)) for name in self.outline.sets]
        inputs: dict[str, Given] = {"data": data, "ali": Supply(ali) if ali else None}
        place = f"systems/{system}/segmentation"
        return self._once(
            lambda: self._add("segment", place, system, inputs), own.segmentation, own.features, ali and ali.place
        )

    def _boundaries(self, system: str, name: str) -> tuple[Given, object]:
        """A set's CTM, and what tells it from others."""
        job, given = self._segmentation(system), self.config.systems[system].segmentation.ctm
        return (Supply(job, f"{name}.ctm"), job.place) if job else (given, given)

    def _digits(self, system: str, name: str) -> Job:
        features, (ctm, identity) = self.features(system, name), self._boundaries(system, name)
        inputs: dict[str, Given] = {"data": self._data(name, features), "ctm": ctm}
        copies = {file: f"ali/{name}.{file}" for file in ("segments", "feats.scp") if system == self.first}
        place = self._home(system, f"digits/{name}")
        return self._once(
            lambda: self._add("cut_digits", place, system, inputs, copies=copies), features.place, identity
        )

    def _augmented(self, system: str, name: str) -> Job:
        own, (ctm, identity) = self.config.systems[system], self._boundaries(system, name)
        inputs: dict[str, Given] = {"data": self._data(name), "ctm": ctm}
        place = f"systems/{system}/digits/{name}-augmented"
        copies = own.training.distorted_copies, own.training.speeds, own.training.most_copied_digits
        identity = own.features, copies, own.training.seed, name, identity
        return self._once(lambda: self._add("augment", place, system, inputs), identity)

    # Stages 4 to 8

    def _branches(self, system: str) -> list[Branch]:
        outline, genders = self.outline, [""]
        if self.config.systems[system].training.by_gender and outline.genders != [""]:
            if "" in outline.genders:
                remedy = "Give every speaker one, or turn off training.by_gender."
                raise SpkphonError(f"'{system}' is trained for each gender, and some speakers have none. {remedy}")
            genders = outline.genders
        # With folds, the models of everyone are needed only for a set outside the folds, or for the verifier.
        final = len(outline.folds) < len(outline.sets) or system in self.config.parts(self.config.primary)
        divisions = [own for own in self._divisions(self.config.systems[system]) if final or own.folder]
        return [self._branch(system, gender, division) for division in divisions for gender in genders]

    def _divisions(self, system: System) -> list[Division]:
        """That of the final models, and then any that hold speakers out."""
        outline, sets = self.outline, self._training_sets(system)
        tested = [name for name in outline.sets if name not in ("bkg", *sets)]
        if outline.folds:
            having = {fold: [name for name, own in outline.folds.items() if fold in own] for fold in outline.all_folds}
            folds = [Division(f"fold{fold}", sets, sets, scored, fold) for fold, scored in having.items()]
            return [Division("", sets, sets, tested), *folds]
        if "dev" in tested and (few := system.training.add_dev_below) and outline.amount("bkg").words < few:
            both, others = [*sets, "dev"], [name for name in tested if name != "dev"]
            return [Division("", both, both, others), Division("without-dev", sets, sets, ["dev"])]
        return [Division("", sets, ["bkg"], tested)]

    def _branch(self, system: str, gender: str, division: Division) -> Branch:
        own, outline, fold = self.config.systems[system], self.outline, division.fold
        home = "/".join(filter(None, ["systems", system, division.folder, gender]))
        among = {"gender": gender, "without_fold": fold}

        def add(step: str, folder: str, inputs: dict[str, Given], options: dict[str, Any], **more: Any) -> Job:
            return self._add(step, f"{home}/{folder}", system, inputs, options=options, **more)

        def having(names: list[str]) -> list[str]:
            return [name for name in names if outline.has_speakers(outline.lists[name], gender)]

        sets = [name for name in division.training if outline.has_speakers(name, gender, fold)] or ["bkg"]
        cohort_sets = [name for name in division.cohort if name in sets] or ["bkg"]
        lists = having([name for name, of in outline.lists.items() if of in division.scored])
        digits = {name: self._digits(system, name) for name in having(outline.sets)}
        copies = {f"{name}-augmented": self._augmented(system, name) for name in sets if own.training.augmented}
        speech = [Supply(job) for job in (*(self._digits(system, name) for name in sets), *copies.values())]

        extractor, vectors = None, {}
        if isinstance(own.extractor, ExternalVectors):
            for name, job in digits.items():
                inputs: dict[str, Given] = {"vectors": own.extractor.scp, "digits": Supply(job)}
                vectors[name] = add("import_vectors", f"vectors/{name}", inputs, {})
        else:
            if isinstance(own.extractor, Pretrained):
                own.extractor.file()
                extractor = add("import_network", "extractor", {"digits": speech[: len(sets)]}, {}, stored_only=_ALL)
            else:
                ubm = add("train_ubm", "ubm", {"digits": speech}, among)
                extractor = add("train_extractor", "extractor", {"ubm": Supply(ubm), "digits": speech}, among)
            used = {*sets, *cohort_sets, *(outline.lists[name] for name in lists), *copies}
            for name, job in (digits | copies).items():
                if name in used:
                    # A gender's models also need any speech of the other gender that their trials test.
                    options = (
                        among
                        if name in copies
                        else {"gender": gender if gender and outline.keeps_genders_apart(name) else ""}
                    )
                    if isinstance(own.extractor, Pretrained):  # it is the same for all, so each set is embedded once
                        options = {}
                    inputs = {"extractor": Supply(extractor), "digits": Supply(job)}
                    vectors[name] = add("extract_vectors", f"vectors/{name}", inputs, options)

        inputs = {"vectors": [Supply(vectors[name]) for name in (*sets, *copies)]}
        inputs["extractor"] = Supply(extractor) if extractor and own.backend.scores_frames else None
        backend = add("train_backend", "backend", inputs, among)

        def with_data(names: list[str]) -> dict[str, Given]:
            found = [Supply(vectors[outline.lists[name]]) for name in names]
            return {"vectors": found, "data": [self._data(name) for name in names]}

        inputs = {"backend": Supply(backend), **with_data(cohort_sets)}
        cohort = add(
            "make_cohort", "cohort", inputs, among | {"also_genderless": "" in outline.genders}, stored_only=_ALL
        )
        inputs = {"cohort": Supply(cohort), **with_data(lists)}
        scores = (
            add("score", "raw_scores", inputs, {"gender": gender, "fold": fold}, stored_only=_ALL) if lists else None
        )
        segmenter = self._aligner(system) if own.segmentation.kind == "hmm" else self._segmentation(system)
        return Branch(not division.folder, gender, segmenter, extractor, vectors, cohort, scores)

    def _calibration(self, system: str) -> Job:
        parts = enumerate(self.config.parts(system))
        found = [(str(place), own.scores) for place, part in parts for own in self.branches[part] if own.scores]
        inputs: dict[str, Given] = {"corpus": Supply(self.corpus), "scores": [Supply(job) for _, job in found]}
        options = {"systems": [place for place, _ in found]}
        place = f"scores/{system}" if system in self.listed else f"systems/{system}/scores"
        return self._add("calibrate", place, system, inputs, options=options, stored_only=("*.npz",))

    def _prompt_check(self) -> Job:
        trained = ("bkg", *self._training_sets(self.config.systems[self.first]))
        held_out = [name for name in self.outline.sets if name in self.outline.folds or name not in trained]
        inputs = self._aligners(self.first) | {"data": self._for_aligner(self.first, held_out)}
        return self._add("check_prompts", "prompt_check", self.first, inputs, stored_only=_ALL)

    def _model(self) -> Job | None:
        """None if a part of the primary system was made elsewhere, since the verifier could not compute it."""
        parts = enumerate(self.config.parts(self.config.primary))
        final = [(str(place), own) for place, part in parts for own in self.branches[part] if own.is_final]
        if not all(own.segmenter and own.extractor for _, own in final):
            return None
        inputs: dict[str, Given] = {
            "corpus": Supply(self.corpus),
            "aligner": Supply(self._aligner(self.first)),
            "prompts": Supply(self.prompts),
            "scores": Supply(self.scores[self.config.primary]),
            "segmenter": [Supply(own.segmenter) for _, own in final if own.segmenter],
            "extractor": [Supply(own.extractor) for _, own in final if own.extractor],
            "cohort": [Supply(own.cohort) for _, own in final],
        }
        return self._add("make_model", "model", self.first, inputs, options={"systems": [place for place, _ in final]})

    def made_for(self, system: str) -> list[Job]:
        """All that went into a system; its final models come before those of the folds."""
        branches = (own for part in self.config.parts(system) for own in self.branches[part])
        ends = [job for own in branches for job in (own.scores, own.cohort) if job]
        return list(dict.fromkeys([self.scores[system], *(job for end in ends for job in end.lineage())]))

    def _speaker_checks(self) -> list[Job]:
        """By the first part of the primary system that has vectors: one check, or one for each gender's models."""
        parts = [
            name
            for name in self.config.parts(self.config.primary)
            if not self.config.systems[name].backend.scores_frames
        ]
        checks = []
        for branch in (own for part in parts[:1] for own in self.branches[part] if own.is_final):
            vectors = [Supply(job, name=name) for name, job in branch.vectors.items() if name in self.outline.sets]
            place = "speaker_check" + f"/{branch.gender}" * bool(branch.gender)
            more = {"options": {"gender": branch.gender}, "stored_only": _ALL}
            checks.append(self._add("check_speakers", place, parts[0], {"vectors": vectors}, **more))
        return checks

    def _report(self) -> Job:
        inputs: dict[str, Given] = {
            "corpus": Supply(self.corpus),
            "scores": [Supply(job, name=name) for name, job in self.scores.items()],
            "ali": Supply(self.ali),
            "doubts": [Supply(job) for job in self._speaker_checks()],
        }
        facts = {name: self.made_for(name) for name in self.listed}
        facts[""] = [self.ali, self.prompts, *filter(None, [self.model])]
        return self._add("report", "report", self.first, inputs, facts_of=facts)

    def contents(self) -> dict[str, Any]:
        """Where in the results each system's features and vectors lie."""
        systems = {}
        for name, branches in self.branches.items():
            features = {own: [self.features(name, own).place] for own in self.outline.sets}
            vectors: dict[str, list[str]] = {}
            for branch in (branch for branch in branches if branch.is_final):
                for own, job in branch.vectors.items():
                    vectors.setdefault(own, []).append(job.place)
            systems[name] = {"features": features, "vectors": vectors}
        return {
            "primary": self.config.primary,
            "systems": {name: systems.get(name, {}) for name in self.listed},
        }
