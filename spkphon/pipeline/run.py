"""Running a step for an experiment, alone or as one of the many that run.sh sends to one process."""

import argparse
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from spkphon.config.load import load_config
from spkphon.config.schema import Config
from spkphon.errors import SpkphonError
from spkphon.pipeline import logs
from spkphon.pipeline.disk import require_room
from spkphon.pipeline.experiment import Experiment
from spkphon.pipeline.folder import result_name
from spkphon.pipeline.session import Session
from spkphon.pipeline.step import STAGES, Step
from spkphon.pipeline.usage import measured

log = logging.getLogger(__name__)


class Run(ExitStack):
    """Keeps each experiment's session open from one step to the next."""

    current: Run | None = None

    def __init__(self) -> None:
        super().__init__()
        self._sessions: dict[str, Session] = {}
        self._configs: dict[str, Config] = {}
        self._last: dict[Session, Experiment] = {}

    def config(self, options: argparse.Namespace, first: Sequence[str] = ()) -> Config:
        """Read once a run, so that its file can be edited for the next one meanwhile."""
        arguments = options.config, [*first, *options.set], options.corpus, options.cmd != "local"
        if (key := repr(arguments)) not in self._configs:
            self._configs[key] = load_config(*arguments)
        return self._configs[key]

    def session(self, config: Config, options: argparse.Namespace) -> Session:
        name = result_name(options.config, options.set)
        key = str(options.exp.resolve()) if options.exp else name
        if key not in self._sessions:
            self._sessions[key] = self.enter_context(Session(config, options.exp, name, options.cmd, options.nj))
            self.callback(self._finish, self._sessions[key])
        return self._sessions[key].for_name(name)

    def _finish(self, session: Session) -> None:
        if experiment := self._last.get(session):
            with suppress(SpkphonError, OSError):
                experiment.survey()

    def step(self, step: Step, config: Config, options: argparse.Namespace) -> None:
        session, started = self.session(config, options), time.perf_counter()
        self._last[session] = experiment = Experiment(config, session, options.force)
        stage, title = list(STAGES.items())[step.stage]
        if session.stage != step.stage:
            print(f"Stage {step.stage}: {title}", flush=True)
            session.stage = step.stage
        with logs.to_file(experiment.folder / "log", f"{step.stage}_{stage}"), measured(experiment, step):
            jobs = experiment.run(step)
        made = sum(job in experiment.made for job in jobs)
        if jobs:
            log.info(
                "%s: %d made, %d up to date, %.1f s", step.name, made, len(jobs) - made, time.perf_counter() - started
            )
        lines = [
            line for job in jobs if (own := experiment.outputs[job]) for line in own.record.facts.get("summary", [])
        ]
        if step.name == "report":
            report = experiment.folder / "report"
            print("", *lines, *session.last_words, "", sep="\n")
            print(f"Report: {report / 'results.md'} and {report / 'index.html'}", flush=True)
        else:
            for line in lines:
                log.info("%s", line)
        if step.name == "prepare_data":
            require_room(experiment)


@contextmanager
def ongoing() -> Iterator[Run]:
    """The run that is under way in this process, or else a new one."""
    if Run.current:
        yield Run.current
        return
    with Run() as Run.current:
        try:
            yield Run.current
        finally:
            Run.current = None
