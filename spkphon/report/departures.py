"""How a run's systems and protocol depart from a paper's. No quoted figure is shown without these."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from spkphon.corpora.summary import PUBLISHED_TRIALS, trial_counts
from spkphon.formats.text import read_text
from spkphon.report.context import Context
from spkphon.settings import Settings

_NO_DEPARTURE = {"title", "training.seed", "training.repeats", "aligner.max_wer"}
_METHOD = {"extractor.kind", "extractor.unit", "extractor.train_on", "ubm.per_digit", "backend.kind"}
_METHOD |= {"normalisation.kind", "fusion.weights", "fusion.systems", "training.sets", "training.by_gender"}
"""With one of these changed it is another system, and not the paper's with other settings."""
_RSR2015_RECORDINGS = 35_099
"""The paper drops the one that is silent."""


@cache
def published(paper: str) -> dict[str, Any]:
    """What is quoted from a paper, and the settings of its systems where they are not the defaults."""
    return dict(yaml.safe_load(read_text(Path(__file__).with_name(f"{paper}.yaml"))))


def changes(settings: Settings, stated: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The settings that are not as `stated`, by dotted key, or else not the default."""
    for name, value in vars(settings).items():
        key = prefix + name
        if isinstance(value, Settings):
            yield from changes(value, stated, f"{key}.")
        elif key not in _NO_DEPARTURE and value != stated.get(key, type(settings).model_fields[name].default):
            yield key, value


def assignment(key: str, value: Any) -> str:
    """As --set takes it."""
    return f"{key}={json.dumps(value, ensure_ascii=False, default=str)}".replace('"', "")


def of_protocol(context: Context, paper: str) -> list[str]:
    return _of_corpus(context, paper) + ["files edited by hand"] * bool(context.by_hand)


def _of_corpus(context: Context, paper: str) -> list[str]:
    index = context.index
    found = ["synthetic speech"] * index.synthetic
    is_rsr2015 = index.published_counts or any("layout of RSR2015" in note for note in index.notes)
    if paper != "yao2019" or not is_rsr2015:
        return (found or ["other corpus"]) + ["folds"] * bool(context.folded)

    is_whole = len(index.ids) >= _RSR2015_RECORDINGS
    found += ["partial copy"] * (not is_whole and not index.synthetic)
    found += ["trials made from file names"] * context.config.corpus.rsr2015.trials_from_names
    found += ["folds"] * bool(context.folded)
    same_counts = (
        name in index.trials and np.array_equal(trial_counts(index, name, gender), counts)
        for (name, gender), counts in PUBLISHED_TRIALS.items()
    )
    return found or ([] if all(same_counts) else ["other trials"])


@dataclass
class Departures:
    """Of one system."""

    protocol: list[str]
    settings: list[str]
    """Sizes that were capped among them."""
    is_other_system: bool

    @staticmethod
    def of(context: Context, paper: str, system: str) -> Departures:
        stated, protocol = published(paper)["systems"].get(system), of_protocol(context, paper)
        if stated is None:
            return Departures([*protocol, "built from a summary"], [], False)
        changed = dict(changes(context.config.systems[system], stated))
        settings = [assignment(key, value) for key, value in changed.items()]
        settings += dict.fromkeys(f"{size} capped" for size, _, _ in context.caps(system))
        return Departures(protocol, settings, bool(_METHOD & changed.keys()))

    @property
    def brief(self) -> str:
        """For the row itself."""
        system = ["not the paper's system"] if self.is_other_system else ["other settings"] * bool(self.settings)
        return ", ".join([*self.protocol, *system]) or "none"


def note(context: Context, paper: str, systems: Sequence[str] = ()) -> str:
    """All the departures of a table with these systems, for its caption."""
    run = [system for system in dict.fromkeys(systems) if system in context.config.systems]
    settings = {
        name: Departures.of(context, paper, name).settings for name in run if name in published(paper)["systems"]
    }
    shared = [item for item in next(iter(settings.values()), []) if all(item in own for own in settings.values())]
    sharing: dict[str, list[str]] = {}
    for system, own in settings.items():
        sharing.setdefault(", ".join(item for item in own if item not in shared), []).append(system)
    parts = [", ".join(of_protocol(context, paper)), ", ".join(shared)]
    parts += [f"{items} in {', '.join(names)}" for items, names in sharing.items() if items]
    return f"Departures from the paper: {'; '.join(filter(None, parts)) or 'none'}."
