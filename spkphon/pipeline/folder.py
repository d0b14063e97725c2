"""Choosing and locking an experiment's folder."""

import fcntl
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from spkphon.errors import fault
from spkphon.files import write_text
from spkphon.formats.text import read_text
from spkphon.hashing import digest

DEFAULT_ROOT = Path("exp")
_RESULTS = ("data", "ali", "scores", "report", "model")


def result_name(config: str, assignments: Sequence[str]) -> str:
    name = "+".join([Path(config).stem, *(text for text in assignments if not text.startswith("cluster."))])
    safe = re.sub(r"[^\w+=.-]", "_", name)
    return safe if safe == name and len(safe) <= 80 else f"{safe[:70]}-{digest(name)[:8]}"


@dataclass
class Folders:
    experiment: Path
    store: Path
    results: Path


def _take(lock: TextIO, folder: Path) -> None:
    for _ in range(10):  # a run that was just killed needs a moment to let go
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(0.1)
    raise fault(folder, "another run is using this folder", "Wait for it, or choose another --exp")


@contextmanager
def claimed(chosen: Path | None, name: str) -> Iterator[Folders]:
    """A folder's top level belongs to the first result name that ran in it; others go under variants/."""
    folder = (chosen or DEFAULT_ROOT / name).absolute()
    owner, store = folder / ".name", folder / "store"
    if not owner.exists() and (taken := [part for part in _RESULTS if (folder / part).exists()]):
        raise fault(folder, f"is not an experiment, and a run would replace its {taken[0]}/", "Choose another --exp")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        _take(lock, folder)
        if chosen is None and not store.exists() and not store.is_symlink():
            store.symlink_to(Path("..") / ".store")
        store.resolve().mkdir(exist_ok=True)
        if not owner.exists():
            write_text(owner, name)
        yield Folders(folder, store.resolve(), folder if read_text(owner) == name else folder / "variants" / name)
