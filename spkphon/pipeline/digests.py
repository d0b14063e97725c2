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
from spkphon.garbage import many_objects
from spkphon.hashing import content_digest, digest
from spkphon.pipeline.code import code_digest, defining

ABSENT = "absent"
# A small file could be rewritten within one tick of a coarse clock, and is cheap to read again.
_SETTLING_NANOSECONDS = 2 * 10**9
_LARGE_BYTES = 1 << 20


class Digests:
    def __init__(self, file: Path) -> None:
        self._journal = Journal(file)
        self._kept = self._journal.entries.copy()
        """For later runs: digests by the state of their file, and by its digest what an scp of absolute paths says."""
        self._pointers: dict[str, tuple[str, list[str]]] = {}
        self._classes: dict[str, set[type]] = {}

    def of_bytes(self, path: Path | str) -> str:
        """Of a folder, the names in it."""
        try:
            status = os.stat(path)  # noqa: PTH116
            if S_ISDIR(status.st_mode):
                return digest(sorted(name for name in os.listdir(path) if not name.startswith(".")))  # noqa: PTH208
            state = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            if not (found := self._kept.get(state)):
                found = content_digest(Path(path))
                if status.st_size > _LARGE_BYTES or time.time_ns() - status.st_ctime_ns > _SETTLING_NANOSECONDS:
                    self._kept[state] = found
        except OSError:
            return ABSENT
        return str(found)

    @many_objects()
    def _pointers_in(self, path: Path, own: str) -> tuple[str, list[str]]:
        """A digest of an scp's lines without their archives' paths, and the files that they lead to."""
        here = f"{own} {path.parent}"  # the same relative paths mean other files in another folder
        if found := self._kept.get(own) or self._pointers.get(here):
            return found[0], found[1]
        if path.name == "wav.scp":
            files = [str(file) for files in audio_files(path).values() for file in files]
            return self._pointers.setdefault(here, (digest(read_table(path)), files))
        locations = read_locations(path)
        archives = {name: place for place, name in enumerate(dict.fromkeys(at.archive for at in locations.values()))}
        lines = digest([(key, archives[at.archive], *at[1:]) for key, at in locations.items()])
        files = [*archives, *dict.fromkeys(str(Path(name).with_name(ORIGIN)) for name in archives)]
        if path.suffix == ".scp" and path.read_bytes().count(b" /") >= len(locations) > 0:
            self._kept[own] = [lines, files]
        return self._pointers.setdefault(here, (lines, files))

    def of_meaning(self, path: Path, as_scp: bool = False) -> str:
        """Also of what the file leads to: an scp's audio or archives, wherever they lie, and a model's code."""
        own = self.of_bytes(path)
        if own != ABSENT and path.suffix == ".npz":
            if own not in self._classes:
                self._classes[own] = storage.classes_in(path)
            return digest(own, code_digest(defining(self._classes[own])))
        if own != ABSENT and (as_scp or path.suffix == ".scp") and path.is_file():
            with suppress(SpkphonError):  # the step that reads it will say what is wrong
                lines, files = self._pointers_in(path, own)
                return digest(lines, [self.of_bytes(file) for file in files])
        return own

    def save(self) -> None:
        with suppress(OSError):
            self._journal.update(self._kept)
