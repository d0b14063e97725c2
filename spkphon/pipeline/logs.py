"""Messages on the terminal, and in a log for each stage."""

import logging
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from pathlib import Path

_log = logging.getLogger("spkphon")
_HEADING = "# A log of spkphon, to which each run adds.\n"


@contextmanager
def _logging_to(handler: logging.Handler, level: int, layout: str) -> Iterator[None]:
    logging.raiseExceptions = False  # a full disk is reported once, by the write that fails
    handler.setLevel(level)
    handler.setFormatter(logging.Formatter(layout))
    _log.setLevel(logging.DEBUG)
    _log.addHandler(handler)
    try:
        yield
    finally:
        _log.removeHandler(handler)


def to_terminal() -> AbstractContextManager[None]:
    return _logging_to(logging.StreamHandler(sys.stdout), logging.INFO, "  %(message)s")


def _is_ours(path: Path) -> bool:
    if not path.is_file() or path.is_symlink():
        return not path.exists() and not path.is_symlink()
    with path.open("rb") as file:
        return file.readline(len(_HEADING)) == _HEADING.encode()


@contextmanager
def to_file(folder: Path, name: str) -> Iterator[None]:
    """A file of this name that is not a log of ours is left alone, and the next name taken."""
    folder.mkdir(parents=True, exist_ok=True)
    path = next(filter(_is_ours, (folder / f"{name}{f'.{number}' * bool(number)}.log" for number in count())))
    with path.open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.write(_HEADING * (not file.tell()))
        with _logging_to(logging.StreamHandler(file), logging.DEBUG, "%(asctime)s %(message)s"):
            yield
