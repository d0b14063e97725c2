"""Choosing and locking an experiment's folder."""

import fcntl
import logging
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from spkphon.errors import fault
from spkphon.formats.journal import Journal
from spkphon.formats.owned import BOOK
from spkphon.hashing import digest

log = logging.getLogger(__name__)

DEFAULT_ROOT = Path("exp")
SHARED_STORE = ".store"
_USERS = ".experiments"
HELD = "SPKPHON_HELD"
"""Set by run.sh to the folder that it has locked, so that a step which it starts by itself may work there too."""


def result_name(config: str, assignments: Sequence[str]) -> str:
    name = "+".join([Path(config).stem, *(text for text in assignments if not text.startswith("cluster."))])
    safe = re.sub(r"[^\w+=.-]", "_", re.sub(r"(?<=extractor\.network=)[^+]*/", "", name))  # without its folder
    return safe if safe == name and len(safe) <= 80 else f"{safe[:70]}-{digest(name)[:8]}"


@dataclass
class Folders:
    experiment: Path
    store: Path
    name: str
    first_name: str
    locked: bool
    """Whether we are sure that no other process is at work here."""

    @property
    def results(self) -> Path:
        """A folder's top level belongs to the first name that had results in it; others go under variants/."""
        return self.experiment if self.name == self.first_name else self.experiment / "variants" / self.name

    @property
    def varied(self) -> Path | None:
        """The results of the experiment of which these are a variant, if there is one."""
        if self.name != self.first_name:
            return self.experiment
        sibling = self.experiment.with_name(self.name.partition("+")[0])
        is_default = self.experiment.name == self.name and self.store.parent == self.experiment.parent
        return sibling if is_default and sibling != self.experiment and sibling.is_dir() else None


def _take(lock: TextIO, folder: Path, mode: int, cause: str, remedy: str) -> bool:
    for _ in range(10):  # a run that was just killed needs a moment to let go
        try:
            fcntl.flock(lock, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
        except OSError as error:
            log.warning("warning: %s cannot be locked (%s), so start no other run in it.", folder, error.strerror)
            return False
        else:
            return True
    raise fault(folder, cause, remedy)


@contextmanager
def held_alone(store: Path) -> Iterator[None]:
    """Keeps every run out of a store. Runs themselves share it."""
    with (store / ".lock").open("a+") as lock:
        _take(lock, store, fcntl.LOCK_EX, "a run is using this store", "Wait for it to end")
        yield


def users_of(store: Path) -> list[Path]:
    """The experiments that have run with a store, and those beside it that were renamed or copied since."""
    known = [*map(Path, Journal(store / _USERS).entries), store.parent, *store.parent.iterdir()]
    return [folder for folder in dict.fromkeys(known) if (folder / "store").resolve() == store]


def _has_results(folder: Path) -> bool:
    return any((results / name).exists() for results in (folder, *folder.glob("variants/*")) for name in (BOOK, "data"))


@contextmanager
def claimed(chosen: Path | None, name: str) -> Iterator[Folders]:
    folder = (chosen or DEFAULT_ROOT / name).resolve()
    owner, store = folder / ".name", folder / "store"
    if folder.is_file():
        raise fault(folder, "is a file", "Give --exp a folder")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("a") as lock:
        busy = "another run is using this folder", "Wait for it, or choose another --exp"
        locked = os.environ.get(HELD) != str(folder) and _take(lock, folder, fcntl.LOCK_EX, *busy)
        if chosen is None and not store.exists() and not store.is_symlink():
            store.symlink_to(Path("..") / SHARED_STORE)
        store.resolve().mkdir(exist_ok=True)
        if locked and not _has_results(folder):  # a run that was refused at the start has no claim
            owner.unlink(missing_ok=True)
        with suppress(FileExistsError), owner.open("x", encoding="utf-8") as file:
            file.write(name)
        first_name = owner.read_text(encoding="utf-8", errors="replace").strip() or name
        with (store / ".lock").open("a+") as shared:
            if locked:
                _take(shared, store, fcntl.LOCK_SH, "`spkphon clean` is at work here", "Wait for it to end")
            Journal(store / _USERS).update({str(folder): True})
            yield Folders(folder, store.resolve(), name, first_name, locked)
