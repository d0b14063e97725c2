"""All that the sections of a report draw on."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spkphon.arrays import Array
from spkphon.config.schema import Config
from spkphon.corpora.index import Index
from spkphon.errors import plural
from spkphon.evaluation.metrics import Roc, roc
from spkphon.evaluation.results import Figures, Results, Selection
from spkphon.report.naming import method

CAPPED = re.compile(r"(\w+) is capped from (\d+) to (\d+)")
"""The note that Work.size makes."""


def folded_sets(index: Index, folds: Array) -> list[str]:
    return list(np.unique(index.sets[folds > 0]).tolist())


@dataclass
class Context:
    config: Config
    index: Index
    folds: Array
    """(utterances): 0 outside the folds."""
    results: Results
    facts: dict[str, list[dict[str, Any]]]
    """For each system, the facts recorded by every output that went into it, its own first; under '', the run's."""
    folder: Path

    def description(self, system: str) -> str:
        """What stands beside its name. A title cannot follow the settings, so it never stands alone."""
        own = self.config.systems[system]
        words = ": ".join(dict.fromkeys(filter(None, [own.title, method(own, bool(self.folded))])))
        return words + "; dev also trains for eval" * self.adds_dev(system)

    def adds_dev(self, system: str) -> bool:
        """Whether `training.add_dev_below` took effect."""
        trained_on_dev = any("dev" in sets for sets in self.recorded(system, "trained_on"))
        return trained_on_dev and not self.folded and "dev" in self.results.scores[system]

    @property
    def stamp(self) -> str:
        """A word for plots, which travel without their report."""
        return "synthetic speech" if self.index.synthetic else ""

    @cached_property
    def folded(self) -> list[str]:
        """The scored sets that are in folds."""
        return [name for name in folded_sets(self.index, self.folds) if name in self.results.facts]

    def lists(self, name: str) -> list[str]:
        """Those that make up a set of the results."""
        return self.results.pools.get(name, [name])

    @property
    def tuning_set(self) -> str:
        """The trials on which calibration is learnt: those of all the folds, or else dev."""
        return next((name for name in self.results.facts if set(self.lists(name)) == set(self.folded)), "dev")

    @property
    def main_set(self) -> str:
        """The set that ranks the systems: eval, unless that is only one of the folds."""
        wanted = [*["eval"] * ("eval" not in self.folded), self.tuning_set, *self.results.facts]
        return next(name for name in wanted if name in self.results.facts)

    @property
    def shown_sets(self) -> list[str]:
        """All, with the folds as one."""
        return [name for name in self.results.facts if name not in self.folded or name == self.tuning_set]

    @cached_property
    def ranked(self) -> list[str]:
        """The systems, best first."""

        def eer(system: str) -> float:
            figures = self.results.figures(system, Selection(self.main_set))
            return figures.values["eer"] if figures else np.inf

        return sorted(self.config.systems, key=eer)

    def calibrated(self, system: str) -> bool:
        """Scores that come with no record are taken at their word."""
        return all(self.recorded(system, "calibrated"))

    def recorded(self, system: str, fact: str) -> list[Any]:
        return [own[fact] for own in self.facts.get(system, []) if fact in own]

    @property
    def by_hand(self) -> list[str]:
        """The files among the results that the user made or edited."""
        return [file for files in self.recorded("", "by_hand") for file in files]

    def with_seeds(self, system: str, figures: Figures) -> str:
        """Its name, marked if it has fewer seeds than a caption says."""
        return system + f" ({plural(figures.seeds, 'seed')})" * (figures.seeds < self.results.seeds)

    def notes(self, system: str) -> list[str]:
        return list(dict.fromkeys(note for own in self.recorded(system, "notes") for note in own))

    def caps(self, system: str) -> list[tuple[str, int, int]]:
        """Each size that was cut down, with what was asked for and what was trained."""
        return [(found[1], int(found[2]), int(found[3])) for found in map(CAPPED.match, self.notes(system)) if found]

    def curves(self, systems: Iterable[str], selection: Selection) -> dict[str, Roc]:
        return {system: roc(*trials) for system in systems if (trials := self.results.selected(system, selection))}
