"""The one rule for the user's folders: remove or replace only a file that we wrote and that is unchanged since.

Every file that the product puts where users look goes through a Ledger, which remembers what it wrote.
"""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import platformdirs

from spkphon.errors import Faults, fault
from spkphon.files import replacing, scratch_folder
from spkphon.formats.journal import Journal
from spkphon.hashing import content_digest, digest

log = logging.getLogger(__name__)

BOOK = ".spkphon-ledger"
State = Literal["absent", "ours", "edited", "foreign"]
Content = Path | bytes


class Ledger:
    """What was written in one folder. Files are named by their path within it."""

    def __init__(
        self, folder: Path, book: Path | None = None, quick_digest: Callable[[Path], str] = content_digest
    ) -> None:
        self.folder, self._quick_digest = folder, quick_digest
        self._book = Journal(book or folder / BOOK)

    def _digests(self, name: str) -> list[str]:
        return list(self._book.entries.get(name, {}).get("digests", []))

    def _enter(self, name: str, writer: str, digests: list[str]) -> None:
        self._book.update({name: {"writer": writer, "digests": digests}})

    def written_by(self, writer: str) -> list[str]:
        return [name for name, entry in self._book.entries.items() if entry["writer"] == writer]

    def state(self, name: str, thorough: bool = False) -> State:
        """A thorough answer reads the file again, and does not trust its time stamps."""
        path, known = self.folder / name, self._digests(name)
        if not path.exists() and not path.is_symlink():
            return "absent"
        if not known:
            return "foreign"
        if path.is_symlink() or not path.is_file():
            return "edited"
        return "ours" if (content_digest if thorough else self._quick_digest)(path) in known else "edited"

    def is_edit_of(self, name: str, content: str) -> bool:
        """Whether the file is the user's edit of what has this digest."""
        return content in self._digests(name) and self.state(name) == "edited"

    def writer_of(self, name: str) -> str | None:
        return str(self._book.entries[name]["writer"]) if self.state(name) == "ours" else None

    def update(
        self,
        writer: str,
        files: Mapping[str, Content],
        force: bool = False,
        keep_edits: bool = False,
        move: bool = False,
        outlasting: tuple[str, ...] = (),
    ) -> list[str]:
        """Make these the files of this writer, or change nothing if one of the user's stands in the way.

        With `keep_edits`, the user's edit of the very content that would be written stays, even if forced.
        Returns those files.
        With `move`, the sources are drafts that may be used up.
        The writer's other files go, unless their names have one of the `outlasting` endings.
        """
        faults, edits, due, forced = Faults(), [], {}, list[Path]()
        for name, content in files.items():
            path = self.folder / name
            new = self._quick_digest(content) if isinstance(content, Path) else content_digest(content)
            if path.is_file() and self._quick_digest(path) == new:
                if self._digests(name):
                    self._enter(name, writer, [new])
                continue
            state = self.state(name, thorough=True)
            if path.is_dir():
                faults.add(path, "is a folder, where a file is to be written", "Move it away")
            elif state == "edited" and keep_edits and new in self._digests(name):
                edits.append(name)
            elif state in ("absent", "ours") or force:
                due[name], forced = new, forced + [path] * (state in _OBSTACLES)
            else:
                faults.add(path, *_OBSTACLES[state])
        faults.raise_if_any()
        for path in forced:
            log.warning("Replacing %s, as --force allows.", path)
        for name, new in due.items():
            self._write(name, writer, files[name], new, move)
        for name in self.written_by(writer):
            if name not in files and not name.endswith(outlasting):
                self.remove(name)
        return edits

    def _write(self, name: str, writer: str, content: Content, new: str, move: bool) -> None:
        with replacing(self.folder / name) as draft:
            if isinstance(content, bytes):
                draft.write_bytes(content)
            else:
                (shutil.move if move else shutil.copyfile)(content, draft)
            self._enter(name, writer, [*self._digests(name), new])  # after a kill, either may be there
        self._enter(name, writer, [new])

    def remove(self, name: str) -> None:
        """Remove a file if it is ours, and the folders that this leaves empty. One that was edited stays."""
        if self.state(name, thorough=True) == "ours":
            (self.folder / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (self.folder / parent).rmdir()
        self._book.update({name: None})


_OBSTACLES: dict[State, tuple[str, str]] = {
    "edited": (
        "was changed after spkphon wrote it, and a new version is due",
        "Moving or deleting it remakes it; --force replaces it",
    ),
    "foreign": ("is in the way, and this command did not write it", "Move it or write elsewhere; --force replaces it"),
}


def files_in(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def require_apart(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Not even --force lets a command write over what it reads."""
    read = {(status.st_dev, status.st_ino) for path in inputs if path.exists() and (status := path.stat())}
    for path in outputs:
        if path.exists() and ((status := path.stat()).st_dev, status.st_ino) in read:
            raise fault(path, "is both read and written by this command", "Write somewhere else")


@contextmanager
def owned_folder(folder: Path, force: bool, by: str, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A draft folder, whose files take their places in `folder` if the block succeeds."""
    with scratch_folder() as draft:
        yield draft
        files = files_in(draft)
        require_apart((folder / name for name in files), inputs)
        Ledger(folder).update(by, files, force, move=True)


@contextmanager
def owned_file(path: Path, force: bool, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """As owned_folder, for a lone file. Its ledger is kept in the user's cache, to leave nothing beside it."""
    require_apart([path], inputs)
    book = platformdirs.user_cache_path("spkphon") / "ledgers" / digest(str(path.absolute()))
    with scratch_folder() as draft:
        yield draft / path.name
        Ledger(path.parent, book).update("file", {path.name: draft / path.name}, force)
