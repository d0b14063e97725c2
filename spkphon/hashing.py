"""Short, stable digests of settings, arrays and files."""

import hashlib
import json
from pathlib import Path

import numpy as np

_LENGTH = 16


def digest(*parts: object) -> str:
    summary = hashlib.sha256()
    for part in parts:
        summary.update(part.tobytes() if isinstance(part, np.ndarray) else json.dumps(part, sort_keys=True).encode())
    return summary.hexdigest()[:_LENGTH]


def content_digest(content: Path | bytes) -> str:
    """Of a file's bytes."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()[:_LENGTH]
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]
