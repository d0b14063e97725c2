"""How much disk a run will need. It errs low, so that a run which would fit is not refused."""

import logging
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass

from spkphon.errors import fault
from spkphon.features.front_end_kind import FrontEndKind
from spkphon.pipeline.experiment import Experiment
from spkphon.pipeline.jobs import Job
from spkphon.pipeline.outline import Amount, Outline
from spkphon.pipeline.step import STAGES

log = logging.getLogger(__name__)

STOP_STAGE = "SPKPHON_STOP_STAGE"
"""Set by run.sh, so that only the stages that will run are counted."""

_FLOAT = 4
_COPIES = 2  # of a list or a model: one in the store, and one among the results
_LISTS_OF_A_TAKE = 250
_SCORE_LINE = 35
_SECONDS_OF_A_WORD = 0.35
_COHORT_TAKES = 10_000


def readable(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _frame_bytes(features: FrontEndKind, seconds: float) -> float:
    if features.kind == "external":
        return 0
    return seconds * 1000 / features.shift_ms * features.dimension * (2 if features.compress else _FLOAT)


@dataclass
class _Sizes:
    """The bytes of a job of each step that writes much."""

    outline: Outline

    def _speech(self, job: Job) -> Amount:
        """What passes through a job that reads one set."""
        source = next(source for name, source in job.sources() if name in ("data", "digits"))
        amount = self.outline.amount(source.name) if source.within else self._speech(source.job)
        if job.step == "augment":
            return amount.times(job.system.training.copies_of(amount.words))
        return amount.times(0.5 if job.options.get("gender") else 1)

    def _vector_bytes(self, job: Job) -> int:
        ubm, features = job.system.ubm, job.system.features
        return _FLOAT * job.system.extractor.vector_size(ubm.states * ubm.components * features.dimension)

    def _trials(self, job: Job) -> float:
        """Those that a job of score.py scores."""
        lists = (source.name for name, source in job.sources() if name == "data")
        share = (0.5 if job.options["gender"] else 1) / (len(self.outline.all_folds) if job.options["fold"] else 1)
        return share * sum(map(self.outline.trial_count, lists))

    def make_features(self, job: Job) -> float:
        return _frame_bytes(job.options["features"], self._speech(job).seconds)

    def cut_digits(self, job: Job) -> float:
        return _COPIES * _LISTS_OF_A_TAKE * self._speech(job).words

    def augment(self, job: Job) -> float:
        return self.cut_digits(job) + _frame_bytes(job.system.features, _SECONDS_OF_A_WORD * self._speech(job).words)

    def import_network(self, job: Job) -> float:
        return sum(path.stat().st_size for path in job.system.extractor.files() if path.is_file())

    def extract_vectors(self, job: Job) -> float:
        speech = self._speech(job)
        takes = speech.words if job.system.extractor.unit == "digit" else speech.utterances
        return takes * (self._vector_bytes(job) + _COPIES * _LISTS_OF_A_TAKE)

    def make_cohort(self, job: Job) -> float:
        if job.system.extractor.unit != "digit":
            return 0
        takes = sum(self._speech(source.job).words for name, source in job.sources() if name == "vectors")
        return min(takes, _COHORT_TAKES) * self._vector_bytes(job)

    def score(self, job: Job) -> float:
        return _SCORE_LINE * self._trials(job)

    def calibrate(self, job: Job) -> float:
        parts = [source.job for name, source in job.sources() if name == "scores"]
        return _COPIES * sum(map(self.score, parts)) / max(1, len(set(job.options["systems"])))

    def make_model(self, job: Job) -> float:
        cohorts = sum(self.make_cohort(source.job) for name, source in job.sources() if name == "cohort")
        networks = (self.import_network(source.job) for name, source in job.sources() if name == "extractor")
        return _COPIES * (cohorts + max(networks, default=0))


def bytes_needed(experiment: Experiment, last_stage: int) -> float:
    """For the outputs that the store lacks, each counted once."""
    sizes, due = _Sizes(experiment.plan.outline), {}
    for job in experiment.plan.jobs:
        size: Callable[[Job], float] | None = getattr(sizes, job.step, None)
        if size and experiment.step_of(job).stage <= last_stage:
            recipe = experiment.recipe(job)
            due[recipe] = 0 if experiment.store.has_made(recipe) else size(job)
    return sum(due.values())


def require_room(experiment: Experiment) -> None:
    needed = bytes_needed(experiment, int(os.environ.get(STOP_STAGE, len(STAGES))))
    free = shutil.disk_usage(experiment.store.folder).free
    if needed > free:
        cause = f"the run needs at least {readable(needed)} more on this disk, which has {readable(free)} free"
        remedy = "Free some, as with `spkphon clean`, or give an --exp on another disk. --stage 1 goes on regardless"
        raise fault(experiment.store.folder, cause, remedy)
    if needed >= 1e6:
        log.info("The run needs at least %s more on disk, and %s is free.", readable(needed), readable(free))
