"""What outlasts one step of a run: the lock, the workers, and what is known of files."""

import logging
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from spkphon.config.schema import Config
from spkphon.hashing import digest
from spkphon.pipeline.digests import Digests
from spkphon.pipeline.drafts import DRAFTS, clear_abandoned
from spkphon.pipeline.folder import claimed
from spkphon.pipeline.store import Output, Store
from spkphon.pipeline.workers import Workers, chosen_workers

log = logging.getLogger(__name__)


class Session(ExitStack):
    def __init__(self, config: Config, exp: Path | None, name: str, cmd: str, jobs: int) -> None:
        super().__init__()
        self._where = cmd, jobs, config.cluster
        self.folders = self.enter_context(claimed(exp, name))
        self.digests = Digests(self.folders.store / ".digests")
        self.callback(self.digests.save)
        self.store = Store(self.folders.store, self.digests)
        # Experiments that share a store keep their drafts apart.
        self.draft_prefix = f"{DRAFTS}{digest(str(self.folders.experiment))}-"
        if self.folders.locked:
            clear_abandoned(self.store.folder, self.draft_prefix)
        self.corpora: dict[str, Output] = {}
        """Outputs of stage 0, which are checked against the corpus once a run."""
        self.times: dict[str, float] = {}
        self.stage: int | None = None
        self.last_words: list[str] = []
        self._said: set[str] = set()

    @cached_property
    def workers(self) -> Workers:
        """Started when they are first needed, so that a run with nothing to do submits no job."""
        return self.enter_context(chosen_workers(*self._where, self.folders.results / "log" / "cluster"))

    def for_name(self, name: str) -> Self:
        """Steps of another result name may follow in the same folder."""
        self.folders.name = name
        return self

    def say_once(self, message: str, again_at_end: bool = False) -> None:
        if message not in self._said:
            log.info("%s", message)
            self._said.add(message)
            self.last_words += [message] * again_at_end
