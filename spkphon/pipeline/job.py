"""What the code that makes one output is given."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spkphon.corpora.index import Index
from spkphon.pipeline.plan import Output
from spkphon.pipeline.store import Store
from spkphon.pipeline.workers import Workers

log = logging.getLogger(__name__)


@dataclass
class Job:
    output: Output
    folder: Path
    """A draft of the output's folder."""
    index: Index
    store: Store
    workers: Workers
    times: dict[str, float]
    facts: dict[str, Any] = field(default_factory=dict)
    """Figures for the output's record, from which the report and sizes.json are made."""

    def __getitem__(self, setting: str) -> Any:
        return self.output.settings[setting]

    def load(self, role: str) -> Any:
        return self.store.load(self.output.inputs[role])

    def note(self, message: str) -> None:
        """Tell the user now, and again in the report."""
        log.warning("%s", message)
        self.facts.setdefault("notes", []).append(message)

    def size(self, name: str, wanted: int, supported: int | None = None) -> int:
        """Record a model's size, cut down to what the data supports."""
        size = wanted if supported is None else max(1, min(wanted, int(supported)))
        if size < wanted:
            self.note(f"{name} is capped from {wanted} to {size}, which is what the training data supports.")
        self.facts.setdefault("sizes", {})[name] = size
        return size
