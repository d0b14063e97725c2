"""Reading text files."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spkphon.errors import fault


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


def read_json(path: Path) -> Any:
    return json.loads(read_text(path))
