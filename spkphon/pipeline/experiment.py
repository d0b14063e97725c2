"""A config at work in a folder: brings a step's outputs up to date, and checks all that they rest on."""

import logging
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from spkphon.config.schema import Config
from spkphon.errors import SpkphonError
from spkphon.hashing import digest
from spkphon.pipeline.calls import Binder, Call
from spkphon.pipeline.drafts import drafted
from spkphon.pipeline.jobs import Job
from spkphon.pipeline.outline import READS, Outline
from spkphon.pipeline.plan import Plan, corpus_job
from spkphon.pipeline.publisher import Publisher
from spkphon.pipeline.session import Session
from spkphon.pipeline.status import Status
from spkphon.pipeline.step import Step, load_step, plain
from spkphon.pipeline.store import Output

log = logging.getLogger(__name__)

CONTENTS = "contents.json"


class Experiment:
    """Made afresh for each step, since anything may have changed between two."""

    def __init__(self, config: Config, session: Session, force: bool = False) -> None:
        self.config, self.session = config, session
        self.folder, self.store = session.folders.results, session.store
        self.publisher = Publisher(session, force, self._is_read)
        self.status = Status(self.publisher.ledger)
        self.corpus = corpus_job(config)
        self.outputs: dict[Job, Output | None] = {}
        """Of the jobs found fresh so far; None where the user supplied the file."""
        self.made: list[Job] = []
        self._binder = Binder(config, self.folder, self.outputs, session.digests)
        self._steps: dict[str, Step] = {}
        self._recipes: dict[Job, str] = {}
        self._running = ""

    def step_of(self, job: Job) -> Step:
        if job.step not in self._steps:
            self._steps[job.step] = load_step(job.step)
        return self._steps[job.step]

    @cached_property
    def plan(self) -> Plan:
        """Stage 0 must be settled first."""
        return Plan(self.config, self.corpus, Outline(self.folder / self.corpus.place))

    def recipe(self, job: Job) -> str:
        """A digest of the corpus and the settings that lead to a job's output. Stage 0 must be settled first."""
        if job is self.corpus and (output := self.outputs[job]):
            return output.version
        if job not in self._recipes:
            values = self.step_of(job).values(self.config, job.system, job.options)
            inputs = [
                (name, source.within, [self.recipe(own) for own in (source.job, source.features) if own])
                for name, source in job.sources()
            ]
            self._recipes[job] = digest(job.step, list(map(plain, values.values())), inputs)
        return self._recipes[job]

    def _resting_on(self, job: Job) -> list[str]:
        """The places of a job and of all that is made from it."""
        if job in self.corpus.lineage():
            return list(self.status.places)
        reached = {job}
        for later in self.plan.jobs:
            if reached.intersection(later.needs):
                reached.add(later)
        return [own.place for own in reached]

    def _stale(self, job: Job, call: Call) -> SpkphonError:
        stage, before = self.step_of(job).stage, self.status.places.get(job.place)
        if not before:
            cause = f"stage {stage} has not made {job.place} with these settings and this data"
            return SpkphonError(f"{cause}. Give the options of the earlier run, or run again with --stage {stage}.")
        now = self._relative(call.files)
        changed = self.store.changed_sources(before["name"])
        changed += [name for name in before["inputs"] | now if before["inputs"].get(name) != now.get(name)]
        what = "a setting or the code has changed"
        if changed:
            what = f"{self.folder / changed[0]} has changed" + ", or what it points to" * changed[0].endswith(".scp")
        return SpkphonError(
            f"{job.place} is stale: since stage {stage} made it, {what}. Run again with --stage {stage}."
        )

    def _relative(self, files: dict[str, str]) -> dict[str, str]:
        """As they are remembered: the store's are left out, since only users' files are worth naming."""
        own = {name: value for name, value in files.items() if not name.startswith(f"{self.store.folder}/")}
        return {name.removeprefix(f"{self.folder}/"): value for name, value in own.items()}

    def _make(self, job: Job, call: Call) -> Output:
        log.info("making %s", Path(job.place, job.supplied))
        step, session = self.step_of(job), self.session
        workers = replace(session.workers, label=job.place)
        near, final = self.store.folder, self.store.folder / call.name
        try:
            with drafted(
                step, call.arguments, workers, final, near, session.draft_prefix, session.times, may_be_empty=True
            ) as (draft, work):
                self.made.append(job)
                return self.store.keep(call.name, draft, work, call.settings)
        except SpkphonError as error:
            log.debug("error: %s", error)
            raise SpkphonError(f"making {job.place}: {error}" if step.stage else str(error)) from None

    def _is_read(self, job: Job, file: str) -> bool:
        if job is not self.corpus and Path(file).name == "segments":
            return False  # the frames of digits are cut by the CTM, and their times here only describe that
        if job is self.corpus and any(fnmatchcase(file, f"{job.place}/{own}") for own in READS.patterns):
            return True  # the plan itself is made from these
        for later in self.plan.jobs:
            for parameter, source in later.sources():
                wanted = self.step_of(later).inputs[parameter]
                if source.features is job and file == f"{job.place}/feats.scp":
                    return True
                base = Path(job.place, source.within)
                within = Path(file).relative_to(base).as_posix() if Path(file).is_relative_to(base) else ""
                if source.job is job and within and (within == "." or wanted.reads.covers(within)):
                    return True
        return False

    def settle(self, job: Job, stage: int) -> None:
        """See that a job's files are in place and fresh. One of an earlier stage is remade only if it is damaged."""
        if job in self.outputs:
            return
        for need in job.needs:
            self.settle(need, stage)
        step, before = self.step_of(job), self.status.places.get(job.place, {})
        call = self._binder.call(job, step, self.publisher.by_hand)
        if job.supplied and self.publisher.supplied(job, call.name):
            self.outputs[job] = None
            self.status.fresh(job.place, call.name, "supplied", {})
            return

        output = self.session.corpora.get(call.name) or self.store.find(call.name)
        if output:
            outdated = before.get("version") != output.version
        else:
            outdated = before.get("name") != call.name or bool(self.store.changed_sources(call.name))
        if outdated and self.status.places and (before or job in self.corpus.lineage()):
            self.status.mark(self._resting_on(job))
        if not output and outdated and step.stage < stage and not step.on_demand:
            raise self._stale(job, call)

        self.outputs[job] = output = output or self._make(job, call)
        if not step.stage:
            self.session.corpora[call.name] = output
        elif job.step == self._running:
            self.store.note_recipe(self.recipe(job), call.name)
        is_final = job.step in ("make_model", "report")
        self.publisher.publish(job, output, is_final)
        self.status.fresh(job.place, call.name, output.version, self._relative(call.files))

    def run(self, step: Step) -> list[Job]:
        """Returns the step's jobs."""
        self._steps[step.name], self._running = step, step.name
        try:
            self.settle(self.corpus, step.stage)
            jobs = [job for job in (self.plan.jobs if step.stage else self.corpus.lineage()) if job.step == step.name]
            for job in jobs:
                self.settle(job, step.stage)
            if step.name == "calibrate":
                self._write_summaries()
            if step.name == "report":
                for place in set(self.status.places) - {job.place for job in self.plan.jobs}:
                    self.publisher.withdraw(place)
                    self.status.forget(place)
        except SpkphonError as error:
            if edited := [path for path in self.publisher.edits if f"{path}:" in str(error)]:
                raise SpkphonError(f"{error} You have edited {edited[0]}; deleting it remakes it.") from None
            raise
        finally:
            with suppress(OSError):
                self.status.show()
        return jobs

    def _write_summaries(self) -> None:
        sizes: dict[str, int | None] = {}
        for job in self.plan.made_for(self.config.primary):
            self.settle(job, self.step_of(job).stage)
            sizes = (output.record.facts.get("sizes", {}) if (output := self.outputs[job]) else {}) | sizes
        self.publisher.write_json("sizes.json", {"ubm_components": None, "ivector_rank": None} | sizes)
        self.publisher.write_json(CONTENTS, self.plan.contents())

    def survey(self) -> None:
        """After a run that stopped early: mark just those later results as stale whose inputs have changed."""
        if self.corpus not in self.outputs:
            return
        for job in (job for job in self.plan.jobs if job not in self.outputs):
            before = self.status.places.get(job.place)
            if before and all(need in self.outputs for need in job.needs):
                with suppress(SpkphonError):
                    call = self._binder.call(job, self.step_of(job), self.publisher.by_hand)
                    if before["version"] == "supplied":
                        self.outputs[job] = None
                    elif call.name == before["name"] and (output := self.store.find(call.name)):
                        self.outputs[job] = output
                        self.status.fresh(job.place, call.name, output.version, before["inputs"])
        self.status.mark(set(self.status.places) - {job.place for job in self.outputs})
        self.status.show()
