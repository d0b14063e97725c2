"""Reading text files."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spkphon.errors import Faults, fault

# A space must follow, since `#7` is an id like any other.
REMARK = re.compile(r"#+(\s|$)")

Entry = tuple[str, str]
"""A value, and the 'file:line' at which it stands."""


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise fault(path, str(error.strerror).lower(), "Check the path") from None


def read_text(path: Path, errors: str = "strict") -> str:
    return decoded(read_bytes(path), path, errors)


def decoded(data: bytes, path: Path, errors: str = "strict") -> str:
    """The bytes of a file as text, with \\n for every kind of line end."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors).read()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise fault(f"{path}:{line}", "not UTF-8 text", "Save the file as UTF-8") from None
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise fault(f"{path}:{line}", "holds a NUL character", "Save the file as plain UTF-8 text")
    return text.replace("\n\ufeff", "\n")  # lists that were joined with cat keep their byte-order marks


def _lines(path: Path) -> list[str]:
    """Stripped; a remark, or a line with nothing but separators, is empty."""
    lines = map(str.strip, read_text(path).split("\n"))
    return [text if text[:1] not in "#,;" or (text.strip(",;") and not REMARK.match(text)) else "" for text in lines]


def numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is neither empty nor a remark, stripped, after its 'file:line'."""
    name = str(path)
    return ((f"{name}:{number}", text) for number, text in enumerate(_lines(path), 1) if text)


def read_entries(path: Path, faults: Faults) -> dict[str, Entry]:
    """A Kaldi list: each line is a key, then its value."""
    entries: dict[str, Entry] = {}
    for where, line in numbered_lines(path):
        key, *value = line.split(maxsplit=1)
        if key in entries:
            faults.add(
                where,
                f"duplicate id '{key}', as at {entries[key][1]}",
                "Join or delete lines, to leave one for each id",
            )
        elif not value:
            faults.add(where, f"'{key[:80]}' has nothing after it", "Write the id, a space and its value")
        else:
            entries[key] = value[0], where
    return entries


def read_table(path: Path) -> dict[str, str]:
    """A Kaldi list as keys and values. Raises one error that lists every fault."""
    lines = list(filter(None, _lines(path)))
    table = dict(fields for line in lines if len(fields := line.split(None, 1)) == 2)
    if len(table) < len(lines):
        read_entries(path, faults := Faults())
        faults.raise_if_any()
    return table


def read_json(path: Path) -> Any:
    return json.loads(read_text(path))
