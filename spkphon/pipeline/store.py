"""Finished outputs, each in a folder named by a digest of all that made it. Any that is damaged is made again."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from spkphon.files import write_json
from spkphon.formats.journal import Journal
from spkphon.formats.owned import files_in
from spkphon.hashing import content_digest, digest
from spkphon.pipeline.digests import Digests
from spkphon.work import Work

_RECORD = "record.json"


@dataclass
class Record:
    files: dict[str, str]
    """The digest of each file. That of an scp covers its archives, which may be another output's."""
    sources: dict[str, str]
    """The digest of each file that the step found and read by itself."""
    facts: dict[str, Any]
    settings: dict[str, Any]
    size: int


@dataclass
class Output:
    folder: Path
    record: Record

    @cached_property
    def version(self) -> str:
        return digest(self.folder.name, self.record.sources)


class Store:
    def __init__(self, folder: Path, digests: Digests) -> None:
        self.folder, self._digests = folder, digests
        self._by_recipe = Journal(folder / ".recipes")

    def _record(self, name: str) -> Record | None:
        try:
            stored = json.loads((self.folder / name / _RECORD).read_bytes())
            return Record(**stored["record"]) if stored["digest"] == digest(stored["record"]) else None
        except OSError, ValueError, LookupError, TypeError:
            return None

    def _digest(self, path: Path) -> str:
        own = self._digests.of_bytes(path)
        return own + self._digests.of_meaning(path) if path.name in ("feats.scp", "ivector.scp") else own

    def _changed(self, record: Record) -> list[str]:
        return [path for path, was in record.sources.items() if self._digests.of_bytes(path) != was]

    def changed_sources(self, name: str) -> list[str]:
        return self._changed(record) if (record := self._record(name)) else []

    def find(self, name: str) -> Output | None:
        """The output, if it is there, whole, and made from sources that are still the same."""
        folder, record = self.folder / name, self._record(name)
        if not record or self._changed(record):
            return None
        whole = all(self._digest(folder / file) == was for file, was in record.files.items())
        return Output(folder, record) if whole else None

    def note_recipe(self, recipe: str, name: str) -> None:
        """A recipe, unlike a name, is known before the inputs are made. It serves only to foresee what a run adds."""
        self._by_recipe.update({recipe: name})

    def has_made(self, recipe: str) -> bool:
        return bool((name := self._by_recipe.entries.get(recipe)) and (self.folder / name / _RECORD).exists())

    def names(self) -> list[str]:
        return [path.parent.name for path in self.folder.glob(f"*/{_RECORD}") if not path.parent.is_symlink()]

    def files_of(self, name: str) -> tuple[list[Path], list[Path]]:
        """Those in an output's folder that are as we wrote them, and the others."""
        record, ours, others = self._record(name), list[Path](), list[Path]()
        written = record.files if record else {}
        for file, path in files_in(self.folder / name).items():
            if file in written and not path.is_symlink() and written[file].startswith(content_digest(path)):
                ours.append(path)
            elif file != _RECORD or not record:
                others.append(path)
        return ours + [self.folder / name / _RECORD] * bool(record), others

    def discard(self, name: str, files: list[Path]) -> None:
        """Remove these files of an output, and any of its folders that is then empty."""
        for path in files:
            path.unlink()
        for folder in sorted([self.folder / name, *(self.folder / name).rglob("*")], reverse=True):
            with suppress(OSError):
                folder.rmdir()

    def keep(self, name: str, draft: Path, work: Work, settings: Mapping[str, Any]) -> Output:
        folder, files = self.folder / name, files_in(draft)
        size = sum(path.stat().st_size for path in files.values())
        try:
            draft.rename(folder)
        except OSError:  # a damaged or outdated one is there; only the files of that name are replaced
            for file, path in files.items():
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                path.replace(folder / file)
        record = Record(
            files={file: self._digest(folder / file) for file in files},
            sources={path: self._digests.of_bytes(path) for path in sorted(set(map(str, work.sources)))},
            facts=json.loads(json.dumps(work.facts)),
            settings=dict(settings),
            size=size,
        )
        write_json(folder / _RECORD, {"digest": digest(vars(record)), "record": vars(record)})
        return Output(folder, record)
