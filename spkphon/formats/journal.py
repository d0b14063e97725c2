"""A mapping kept in a file that is only ever appended to, so that a kill can tear no more than its last line."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.entries: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path.is_file() else []:
            with suppress(ValueError, TypeError, AttributeError):
                self._apply(json.loads(line) if line else {})

    def _apply(self, changes: Mapping[str, Any]) -> None:
        for key, value in changes.items():
            if value is None:
                self.entries.pop(key, None)
            else:
                self.entries[key] = value

    def update(self, values: Mapping[str, Any]) -> bool:
        """Values must be plain JSON, and None removes a key. Returns whether anything changed."""
        if changes := {key: value for key, value in values.items() if self.entries.get(key) != value}:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write(f"\n{json.dumps(changes)}\n")
            self._apply(changes)
        return bool(changes)
