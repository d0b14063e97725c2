"""What files hold, as digests that are worked out again only when a file's time stamps change."""

import os
import time
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR

from spkphon.errors import SpkphonError
from spkphon.formats import storage
from spkphon.formats.archives import ORIGIN, read_locations
from spkphon.formats.journal import Journal
from spkphon.formats.text import read_table
from spkphon.formats.wav_scp import audio_files
from spkphon.hashing import content_digest, digest
from spkphon.pipeline.code import code_digest, defining

ABSENT = "absent"
# A small file could be rewritten within one tick of a coarse clock, and is cheap to read again.
_SETTLING_NANOSECONDS = 2 * 10**9
_LARGE_BYTES = 1 << 20


class Digests:
    def __init__(self, file: Path) -> None:
        self._journal = Journal(file)
        self._by_state: dict[str, str] = self._journal.entries.copy()
        self._pointers: dict[str, tuple[str, list[str]]] = {}
        self._classes: dict[str, set[type]] = {}

    def of_bytes(self, path: Path | str) -> str:
        """Of a folder, the names in it."""
        try:
            status = os.stat(path)  # noqa: PTH116
            if S_ISDIR(status.st_mode):
                return digest(sorted(name for name in os.listdir(path) if not name.startswith(".")))  # noqa: PTH208
            state = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            if not (found := self._by_state.get(state)):
                found = content_digest(Path(path))
                if status.st_size > _LARGE_BYTES or time.time_ns() - status.st_ctime_ns > _SETTLING_NANOSECONDS:
                    self._by_state[state] = found
        except OSError:
            return ABSENT
        return found

    def _pointers_in(self, path: Path) -> tuple[str, list[str]]:
        """A digest of an scp's lines without their paths, and the files that they lead to."""
        if path.name == "wav.scp":
            files = [str(file) for own in audio_files(path).values() for file in own]
            return digest(read_table(path)), files
        locations = read_locations(path)
        archives = {name: place for place, name in enumerate(dict.fromkeys(own.archive for own in locations.values()))}
        lines = [(key, archives[own.archive], *own[1:]) for key, own in locations.items()]
        origins = dict.fromkeys(str(Path(name).with_name(ORIGIN)) for name in archives)
        return digest(lines), [*archives, *origins]

    def of_meaning(self, path: Path, as_scp: bool = False) -> str:
        """Also of what the file leads to: an scp's audio or archives, wherever they lie, and a model's code."""
        own = self.of_bytes(path)
        if own != ABSENT and path.suffix == ".npz":
            if own not in self._classes:
                self._classes[own] = storage.classes_in(path)
            return digest(own, code_digest(defining(self._classes[own])))
        if own != ABSENT and (as_scp or path.suffix == ".scp") and path.is_file():
            with suppress(SpkphonError):  # the step that reads it will say what is wrong
                if own not in self._pointers:
                    self._pointers[own] = self._pointers_in(path)
                lines, files = self._pointers[own]
                return digest(lines, [self.of_bytes(file) for file in files])
        return own

    def save(self) -> None:
        with suppress(OSError):
            self._journal.update(self._by_state)
