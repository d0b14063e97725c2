"""A job's arguments as they now stand on disk, and the name that its output has in the store."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spkphon.config.schema import Config
from spkphon.errors import fault
from spkphon.folders.given import Folder
from spkphon.hashing import digest
from spkphon.pipeline.code import code_digest, defining
from spkphon.pipeline.digests import Digests
from spkphon.pipeline.jobs import Job, Supply
from spkphon.pipeline.step import Input, Step, plain
from spkphon.pipeline.store import Output
from spkphon.settings import Settings


@dataclass
class Call:
    arguments: dict[str, Any]
    name: str
    settings: dict[str, Any]
    files: dict[str, str]
    """For each file that it reads, the digest of its bytes and that of its meaning."""


class Binder:
    """Steps read the files that users see, so that an edit counts. Only the rest comes from the store."""

    def __init__(self, config: Config, results: Path, outputs: Mapping[Job, Output | None], digests: Digests) -> None:
        self._config, self._results, self._outputs, self._digests = config, results, outputs, digests

    def _path(self, job: Job, file: str) -> Path:
        output = self._outputs[job]
        return (self._results / job.place if job.shows(file) or not output else output.folder) / file

    def _folder(self, source: Supply, wanted: Input) -> Folder:
        job, output = source.job, self._outputs[source.job]
        folder = Folder.at(self._results / job.place / source.within, wanted.reads, job.step)
        files = {name: path for name, path in folder.files.items() if job.shows(name)}
        stored = output.record.files if output and job.stored_only else ()
        files |= {name: self._path(job, name) for name in stored if not job.shows(name) and wanted.reads.covers(name)}
        if source.features and wanted.reads.covers("feats.scp"):
            files["feats.scp"] = self._path(source.features, "feats.scp")
        return Folder(folder.path, dict(sorted(files.items())), source.name)

    def _meaning(self, path: Path, files: dict[str, str], is_users: bool = False) -> str:
        as_scp = is_users and path.suffix not in (".ctm", ".csv", ".tsv", ".xlsx")
        meaning = self._digests.of_meaning(path, as_scp)
        files[str(path)] = f"{self._digests.of_bytes(path)} {meaning}"
        return meaning

    def _bound(self, given: Any, wanted: Input, files: dict[str, str]) -> tuple[Any, Any]:
        """An input as the step takes it, and as the cache key has it."""
        if isinstance(given, Sequence):
            pairs = [self._bound(source, wanted, files) for source in given]
            return [value for value, _ in pairs], [key for _, key in pairs]
        if given is None:
            return None, None
        if isinstance(given, Supply) and wanted.is_folder:
            folder = self._folder(given, wanted)
            return folder, [folder.name, {name: self._meaning(path, files) for name, path in folder.files.items()}]
        path = self._path(given.job, given.within) if isinstance(given, Supply) else given
        if not path.exists():
            raise fault(path, "does not exist", "Check the path, and that its disk is mounted")
        # A step that is given a folder by its path reports what it found there, in Work.sources.
        return path, str(path) if path.is_dir() else self._meaning(path, files, is_users=path is given)

    def call(self, job: Job, step: Step, by_hand: Iterable[str]) -> Call:
        """`by_hand` names the files in use that the user made or edited, which a report must own up to."""
        files: dict[str, str] = {}
        inputs = {name: self._bound(given, step.inputs[name], files) for name, given in job.inputs.items()}
        values = step.values(self._config, job.system, job.options)
        if job.facts_of:
            found = {name: [self._outputs[own] for own in jobs] for name, jobs in job.facts_of.items()}
            values["facts"] = {name: [own.record.facts for own in outputs if own] for name, outputs in found.items()}
            values["facts"][""].append({"by_hand": sorted(by_hand)})

        sections = [value for value in values.values() if isinstance(value, Settings)]
        named = [self._meaning(path, files, is_users=True) for section in sections for path in section.files()]
        code = code_digest([step.script, *defining(map(type, sections))])
        settings = {name: plain(value) for name, value in values.items()}
        key = digest(settings, named, {name: key for name, (_, key) in inputs.items()}, code)
        settings.pop("facts", None)
        return Call(
            {name: value for name, (value, _) in inputs.items()} | values, f"{step.name}-{key}", settings, files
        )
