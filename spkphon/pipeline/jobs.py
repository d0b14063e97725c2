"""One call of a step within an experiment: where its inputs come from, and where users find its output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from spkphon.config.schema import System

_ALWAYS_STORED = ("ark/*", "audio/*")


@dataclass
class Supply:
    """An input: a folder or file within a job's output."""

    job: Job
    within: str = ""
    name: str = ""
    """What the step calls it. It is part of the cache key, so it must not tell systems apart."""
    features: Job | None = None
    """For a data directory, the job whose feats.scp it has."""


Given = Supply | Path | Sequence[Supply] | None


@dataclass(eq=False)
class Job:
    step: str
    place: str
    """Its folder within the results."""
    system: System
    inputs: dict[str, Given] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    stored_only: tuple[str, ...] = ()
    """Patterns of files that users have no use for, and that stay in the store."""
    copies: dict[str, str] = field(default_factory=dict)
    """Further paths in the results for some of its files."""
    supplied: str = ""
    """A file that users may put in its place themselves, which spares the job."""
    facts_of: dict[str, list[Job]] = field(default_factory=dict)

    def sources(self) -> Iterator[tuple[str, Supply]]:
        for parameter, given in self.inputs.items():
            for source in given if isinstance(given, Sequence) else [given]:
                if isinstance(source, Supply):
                    yield parameter, source

    @property
    def needs(self) -> list[Job]:
        inputs = [job for _, source in self.sources() for job in (source.job, source.features) if job]
        return list(dict.fromkeys([*inputs, *(job for jobs in self.facts_of.values() for job in jobs)]))

    def lineage(self) -> list[Job]:
        """This job, then all that went into it, the nearest first."""
        found = [self]
        for job in found:
            found += [need for need in job.needs if need not in found]
        return found

    def shows(self, file: str) -> bool:
        return not any(fnmatchcase(file, pattern) for pattern in (*_ALWAYS_STORED, *self.stored_only))
