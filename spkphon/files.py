"""Reading text, and writing files so that a crash never leaves half of one."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spkphon.errors import fault
from spkphon.hashing import digest


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise fault(f"{path}:{line}", "not UTF-8 text", "Save the file as UTF-8") from None
    except OSError as error:
        raise fault(path, str(error.strerror).lower(), "Check the path") from None
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise fault(f"{path}:{line}", "holds a NUL character", "Save the file as plain UTF-8 text")
    return text


def numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is neither empty nor a # comment, stripped, after its 'file:line'."""
    name = str(path)
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if (text := line.strip()) and not text.startswith("#") and text.strip(",;"):
            yield f"{name}:{number}", text


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch name for a file or folder, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    remove(draft)
    try:
        yield draft
        if draft.is_dir():
            remove(path)
        os.replace(draft, path)  # noqa: PTH105
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(read_text(path))


def signature(paths: Iterable[Path | str]) -> str:
    """Changes when any of these files or folders appears, goes or is written to."""

    def state(path: Path | str) -> tuple[int, int, int] | None:
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    return digest([state(path) for path in paths])
