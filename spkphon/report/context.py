"""All that the sections of a report draw on."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spkphon.config.schema import Config
from spkphon.corpora.index import Index
from spkphon.evaluation.metrics import Roc, roc
from spkphon.evaluation.results import Results, Selection


@dataclass
class Context:
    config: Config
    index: Index
    results: Results
    facts: dict[str, list[dict[str, Any]]]
    """For each system, the facts recorded by every output that went into it, its own first; under '', the run's."""
    folder: Path

    def title(self, system: str) -> str:
        return (system in self.config.systems and self.config.systems[system].title) or system

    @property
    def stamp(self) -> str:
        """A word for plots, which travel without their report."""
        return "synthetic speech" if self.index.synthetic else ""

    @property
    def main_set(self) -> str:
        """The set whose trials the details are about."""
        return next(name for name in ("eval", "dev", *self.results.facts) if name in self.results.facts)

    def calibrated(self, system: str) -> bool:
        """Scores that come with no record are taken at their word."""
        return all(self.recorded(system, "calibrated"))

    def recorded(self, system: str, fact: str) -> list[Any]:
        return [own[fact] for own in self.facts.get(system, []) if fact in own]

    def curves(self, systems: Iterable[str], selection: Selection) -> dict[str, Roc]:
        found = {system: self.results.selected(system, selection) for system in systems}
        titles = [self.title(system) for system in found]
        return {
            (t if titles.count(t) == 1 else s): roc(*trials) for t, (s, trials) in zip(titles, found.items()) if trials
        }
