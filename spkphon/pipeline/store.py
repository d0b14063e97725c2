"""Finished outputs, each in a folder named by its hash. A folder is there whole or not at all."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spkphon.files import remove
from spkphon.formats import storage
from spkphon.formats.text import read_json
from spkphon.hashing import digest
from spkphon.pipeline.plan import Output

RECORD = "record.json"
VALUE = "value.npz"


class Store:
    def __init__(self, folder: Path, owner: Path) -> None:
        """`owner` is the locked experiment folder; experiments that share a store keep their drafts apart."""
        self.folder = folder
        self._drafts = folder / f".drafts-{digest(str(owner))}"
        remove(self._drafts)

    def path(self, output: Output) -> Path:
        return self.folder / output.name

    def has(self, output: Output) -> bool:
        return (self.path(output) / RECORD).is_file()

    def record(self, output: Output) -> dict[str, Any]:
        return dict(read_json(self.path(output) / RECORD))

    def facts(self, output: Output) -> dict[str, Any]:
        return dict(self.record(output)["facts"])

    def load(self, output: Output, file: str = VALUE) -> Any:
        value = storage.load(self.path(output) / file)
        if hasattr(value, "folder"):  # archives are found from where the store is now
            value = dataclasses.replace(value, folder=str(self.path(output)))
        return value

    @contextmanager
    def draft(self) -> Iterator[Path]:
        self._drafts.mkdir()
        try:
            yield self._drafts
        finally:
            remove(self._drafts)

    def keep(self, draft: Path, folder: Path) -> None:
        try:
            draft.rename(folder)
        except OSError:
            if not (folder / RECORD).is_file():  # else another experiment has just made the same
                raise
