"""A config at work in a folder: brings a step's outputs up to date, and checks all that they rest on."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from spkphon.config.schema import Config
from spkphon.errors import SpkphonError, fault
from spkphon.formats.owned import Ledger, require_apart
from spkphon.pipeline.calls import Binder, Call
from spkphon.pipeline.drafts import drafted
from spkphon.pipeline.earlier_models import keep_model
from spkphon.pipeline.jobs import Job
from spkphon.pipeline.outline import Outline
from spkphon.pipeline.plan import Plan, corpus_job
from spkphon.pipeline.session import Session
from spkphon.pipeline.status import Status
from spkphon.pipeline.step import Step, load_step
from spkphon.pipeline.store import Output

log = logging.getLogger(__name__)

CONTENTS = "contents.json"


class Experiment:
    """Made afresh for each step, since anything may have changed between two."""

    def __init__(self, config: Config, session: Session, force: bool = False) -> None:
        self.config, self.session, self.force = config, session, force
        self.folder, self.store = session.folders.results, session.store
        self.ledger = Ledger(self.folder, quick_digest=session.digests.of_bytes)
        self.status = Status(self.ledger)
        self.corpus = corpus_job(config)
        self.outputs: dict[Job, Output | None] = {}
        """Of the jobs found fresh so far; None where the user supplied the file."""
        self.made: list[Job] = []
        self._binder = Binder(config, self.folder, self.outputs, session.digests)
        self._steps: dict[str, Step] = {}

    def _step(self, job: Job) -> Step:
        if job.step not in self._steps:
            self._steps[job.step] = load_step(job.step)
        return self._steps[job.step]

    @cached_property
    def plan(self) -> Plan:
        """Stage 0 must be settled first."""
        return Plan(self.config, self.corpus, Outline(self.folder / self.corpus.place))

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
        stage, before = self._step(job).stage, self.status.places.get(job.place)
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
        step, session = self._step(job), self.session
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
        for later in self.plan.jobs:
            for parameter, source in later.sources():
                wanted = self._step(later).inputs[parameter]
                if source.features is job and file == f"{job.place}/feats.scp":
                    return True
                base = Path(job.place, source.within)
                within = Path(file).relative_to(base).as_posix() if Path(file).is_relative_to(base) else ""
                if source.job is job and within and (within == "." or wanted.reads.covers(within)):
                    return True
        return False

    def _publish(self, job: Job, output: Output) -> None:
        shown = {file: output.folder / file for file in output.record.files if job.shows(file)}
        files = {f"{job.place}/{file}": path for file, path in shown.items()}
        files |= {copy: shown[file] for file, copy in job.copies.items()}
        if output.record.sources and self.status.places.get(job.place, {}).get("version") != output.version:
            with suppress(FileNotFoundError):
                changing = (name for name, path in files.items() if self._differs(name, path))
                require_apart([self.folder / name for name in changing], map(Path, output.record.sources))
        if job.step == "make_model":
            self._keep_model(output.folder)
        edits = self.ledger.update(job.place, files, self.force, keep_edits=True)
        read = [file for file in edits if self._is_read(job, file)]
        # Lists such as spk2utt merely follow from others, so they may change along with those.
        if edits and not read and any(job in later.needs for later in self.plan.jobs if later.step != "report"):
            cause = "was changed, but no stage reads it"
            remedy = "Change the file that it is made from (docs/steps.md lists them); deleting it remakes it"
            raise fault(self.folder / edits[0], cause, remedy)
        for file in edits:
            self.session.say_once(
                f"{'Using' if file in read else 'Keeping'} your edited {file}; deleting it remakes it."
            )

    def _differs(self, name: str, path: Path) -> bool:
        return self.session.digests.of_bytes(self.folder / name) != self.session.digests.of_bytes(path)

    def _keep_model(self, successor: Path | None) -> None:
        arrays = "model/model.npz"
        replaceable = self.force or self.ledger.state(arrays) == "ours"
        is_due = not successor or self._differs(arrays, successor / "model.npz")
        if replaceable and is_due and (kept := keep_model(self.folder / "model", successor)):
            self.session.say_once(f"The model that was here is kept in {kept}, for its voiceprints.", again_at_end=True)

    def settle(self, job: Job, stage: int) -> None:
        """See that a job's files are in place and fresh. One of an earlier stage is remade only if it is damaged."""
        if job in self.outputs:
            return
        for need in job.needs:
            self.settle(need, stage)
        if job.supplied and not self.force and self.ledger.state(f"{job.place}/{job.supplied}") == "foreign":
            self.session.say_once(f"Using your own {job.place}/{job.supplied}.")
            self.outputs[job] = None
            return

        step, before = self._step(job), self.status.places.get(job.place, {})
        call = self._binder.call(job, step)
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
        self._publish(job, output)
        self.status.fresh(job.place, call.name, output.version, self._relative(call.files))

    def run(self, step: Step) -> list[Job]:
        """Returns the step's jobs."""
        self._steps[step.name] = step
        try:
            self.settle(self.corpus, step.stage)
            jobs = [job for job in (self.plan.jobs if step.stage else self.corpus.lineage()) if job.step == step.name]
            for job in jobs:
                self.settle(job, step.stage)
            if step.name == "calibrate":
                self._write_summaries()
            if step.name == "report":
                self._withdraw(set(self.status.places) - {job.place for job in self.plan.jobs})
        finally:
            with suppress(OSError):
                self.status.show()
        return jobs

    def _withdraw(self, places: Iterable[str]) -> None:
        """Take away our unchanged files of outputs that the config no longer has."""
        for place in places:
            if place == "model":
                self._keep_model(None)
            self.ledger.update(place, {})
            self.status.forget(place)

    def write_own(self, name: str, value: object) -> None:
        """A file about the run as a whole. If the user has one of that name, theirs stays."""
        if self.force or self.ledger.state(name) in ("absent", "ours"):
            self.ledger.update(name, {name: json.dumps(value, indent=1).encode() + b"\n"}, self.force)
        else:
            self.session.say_once(f"Keeping your {name}, which is not brought up to date; deleting it remakes it.")

    def _write_summaries(self) -> None:
        sizes: dict[str, int | None] = {}
        for job in self.plan.made_for(self.config.primary):
            self.settle(job, self._step(job).stage)
            sizes = (output.record.facts.get("sizes", {}) if (output := self.outputs[job]) else {}) | sizes
        self.write_own("sizes.json", {"ubm_components": None, "ivector_rank": None} | sizes)
        self.write_own(CONTENTS, self.plan.contents())

    def survey(self) -> None:
        """After a run that stopped early: mark just those later results as stale whose inputs have changed."""
        if self.corpus not in self.outputs:
            return
        for job in (job for job in self.plan.jobs if job not in self.outputs):
            before = self.status.places.get(job.place)
            if before and all(need in self.outputs for need in job.needs):
                with suppress(SpkphonError):
                    call = self._binder.call(job, self._step(job))
                    if call.name == before["name"] and (output := self.store.find(call.name)):
                        self.outputs[job] = output
                        self.status.fresh(job.place, call.name, output.version, before["inputs"])
            elif job.supplied and self.ledger.state(f"{job.place}/{job.supplied}") == "foreign":
                self.outputs[job] = None
        self.status.mark(set(self.status.places) - {job.place for job in self.outputs})
        self.status.show()
