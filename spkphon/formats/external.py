"""Vectors that the user supplies in Kaldi's formats.

kaldiio's general readers also run commands and load pickles, so only its plain matrix readers are called.
"""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from kaldiio import matio

from spkphon.arrays import Array
from spkphon.errors import Faults, fault
from spkphon.formats.text import numbered_lines

_ENTRY = re.compile(r"(\S+)\s+(.+):(\d+)")


def _entries(scp: Path) -> Iterator[tuple[str, str, Path, int]]:
    places: dict[str, Path] = {}
    for where, line in numbered_lines(scp):
        if not (match := _ENTRY.fullmatch(line)):
            raise fault(where, f"cannot read '{line[:80]}'", "Write 'key file.ark:offset'; commands are not run")
        if (name := match[2]) not in places:
            places[name] = Path(name) if Path(name).exists() else scp.parent / name
        yield where, match[1], places[name], int(match[3])


def archives_of(path: Path) -> list[Path]:
    """The file, and those that it points into."""
    return [path] if path.suffix == ".ark" else [path, *sorted({archive for _, _, archive, _ in _entries(path)})]


def _vector(file: BinaryIO, where: str) -> Array:
    start = file.tell()
    binary = file.read(2) == b"\0B"
    file.seek(start)
    try:
        values = np.asarray(matio.read_matrix_or_vector(file) if binary else matio.read_ascii_mat(file), np.float32)
    except (ValueError, RuntimeError, AssertionError, struct.error):
        raise fault(where, "there is no Kaldi vector here", "Write the archive again") from None
    if values.size != max(values.shape, default=0) or not values.size or not np.isfinite(values).all():
        raise fault(where, f"an array of shape {values.shape} is not a finite vector", "Correct or remove it")
    return values.ravel()


def _all_vectors(path: Path) -> Iterator[tuple[str, str, Array]]:
    if path.suffix == ".ark":
        with path.open("rb") as file:
            while (key := matio.read_token(file)) and key.strip():
                yield f"{path} ({key})", key.strip(), _vector(file, f"{path} ({key})")
        return
    for where, key, archive, offset in _entries(path):
        with archive.open("rb") as file:
            file.seek(offset)
            yield where, key, _vector(file, where)


def read_vectors(path: Path, keys: list[str]) -> Array:
    """One row for each key."""
    faults, vectors = Faults(), dict[str, Array]()
    for where, key, vector in _all_vectors(path):
        size = len(next(iter(vectors.values()), vector))
        if key in vectors or len(vector) != size:
            cause = "is given twice" if key in vectors else f"has {len(vector)} values, and the first has {size}"
            faults.add(where, f"'{key}' {cause}", "Give each key one vector, all of one size")
        vectors.setdefault(key, vector)
    if missing := [key for key in keys if key not in vectors]:
        remedy = "Key the vectors as in ali/SET.segments, or by utterance with extractor.unit: utterance"
        faults.add(path, f"no vector for {len(missing):,} of {len(keys):,} keys, such as '{missing[0]}'", remedy)
    faults.raise_if_any()
    return np.array([vectors[key] for key in keys])
