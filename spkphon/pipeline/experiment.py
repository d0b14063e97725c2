"""A config at work in a folder: the object that each script in steps/ is handed."""

import importlib
import logging
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from spkphon import __version__
from spkphon.config.schema import Config
from spkphon.corpora.index import Index
from spkphon.errors import SpkphonError
from spkphon.files import signature, write_json
from spkphon.formats import storage
from spkphon.formats.text import read_json
from spkphon.pipeline.folder import Folders
from spkphon.pipeline.job import Job
from spkphon.pipeline.plan import Output, Plan, corpus_output
from spkphon.pipeline.results import Results, wanted
from spkphon.pipeline.store import RECORD, VALUE, Store
from spkphon.pipeline.workers import Workers

log = logging.getLogger(__name__)


class Experiment:
    def __init__(self, config: Config, folders: Folders, workers: Workers, stage_of: dict[str, int]) -> None:
        self.config, self.workers, self.stage_of = config, workers, stage_of
        self.store = Store(folders.store, folders.experiment)
        self.results = Results(folders.results, self.store)
        self.times: dict[str, float] = {}
        self.made = 0
        self._sources = self.store.folder / f"{corpus_output(config).name}.sources.json"

    def _present_corpus(self) -> Output | None:
        """The prepared corpus, if none of the files that it was read from has changed since."""
        if not self._sources.exists():
            return None
        corpus = corpus_output(self.config, signature(read_json(self._sources)))
        if not self.store.has(corpus):
            self.results.withdraw_all_but({})
            return None
        return corpus

    @cached_property
    def corpus(self) -> Output:
        if corpus := self._present_corpus():
            return corpus
        raise self._stale(corpus_output(self.config))

    @cached_property
    def index(self) -> Index:
        index: Index = self.store.load(self.corpus)
        return index

    @cached_property
    def plan(self) -> Plan:
        plan = Plan(self.config, self.index, self.store.facts(self.corpus)["warnings"])
        self.results.withdraw_all_but(wanted(plan, self.corpus))
        return plan

    def _stale(self, output: Output) -> SpkphonError:
        stage, of = self.stage_of[output.step], f" for '{output.system}'" if output.system else ""
        return SpkphonError(
            f"stage {stage} has made no {output.kind}{of} with these settings and this data: it is missing or stale."
            f" Give the options of the earlier run, or run again with --stage {stage}."
        )

    def require_stages_before(self, stage: int) -> None:
        lacking = [output for output in self.plan.outputs.values() if not self.store.has(output)]
        first = min(lacking, key=lambda output: self.stage_of[output.step], default=None)
        if first and self.stage_of[first.step] < stage:
            raise self._stale(first)

    def _keep(self, output: Output, draft: Path, facts: dict[str, object], started: float) -> None:
        record = {
            "version": __version__,
            "settings": output.settings,
            "inputs": {role: source.name for role, source in output.inputs.items()},
            "seconds": round(time.perf_counter() - started, 3),
            "facts": facts,
        }
        write_json(draft / RECORD, record)
        self.store.keep(draft, self.store.path(output))
        self.made += 1
        log.debug("made %s in %.2f s", self.store.path(output), record["seconds"])

    def prepare_corpus(self) -> None:
        if corpus := self._present_corpus():
            self.corpus = corpus
        else:
            from spkphon.stages.corpus import make

            started = time.perf_counter()
            with self.store.draft() as draft:
                self.corpus, sources, facts = make(
                    self.config, draft, self.store, replace(self.workers, label="corpus")
                )
                write_json(self._sources, sources)
                self._keep(self.corpus, draft, facts, started)
        for line in self.store.facts(self.corpus)["summary"]:
            log.info("%s", line)

    def make(self, kind: str) -> None:
        """Make each output of this kind that the store lacks, with `make` from spkphon/stages/KIND.py."""
        outputs = [output for output in self.plan.outputs.values() if output.kind == kind]
        lacking = [output for output in outputs if not self.store.has(output)]
        if len(lacking) < len(outputs):
            log.info("%s: %d up to date", kind, len(outputs) - len(lacking))
        for output in lacking:
            label, started = f"{kind} for {output.system}", time.perf_counter()
            log.info("%s", label)
            with self.store.draft() as draft:
                job = Job(output, draft, self.index, self.store, replace(self.workers, label=label), self.times)
                # Imported only now, so that a run with nothing to do loads no numerical library.
                storage.save(draft / VALUE, importlib.import_module(f"spkphon.stages.{kind}").make(job))
                self._keep(output, draft, job.facts, started)

    def publish(self, step: str) -> None:
        """Bring the results of this and earlier steps into the results folder."""
        for place, output in wanted(self.plan, self.corpus).items():
            if self.stage_of[output.step] <= self.stage_of[step] and self.store.has(output):
                self.results.publish(place, output)
