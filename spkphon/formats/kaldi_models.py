"""Kaldi's model files: tokens, each followed by any vectors and matrices. We write binary, and read both."""

import io
import re
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from kaldiio import matio

from spkphon.arrays import Array
from spkphon.errors import fault

_BINARY = b"\0B"


def write_object(path: Path, items: Sequence[str | Array]) -> None:
    """Tokens such as '<Plda>', and arrays, which keep their precision."""
    parts = [_BINARY]
    for item in items:
        if isinstance(item, str):
            parts.append(f"{item} ".encode())
        else:
            matio.write_array(buffer := io.BytesIO(), np.ascontiguousarray(item))
            parts.append(buffer.getvalue().removeprefix(_BINARY))
    path.write_bytes(b"".join(parts))


def _binary_items(data: bytes) -> list[str | Array]:
    items: list[str | Array] = []
    while data:
        if data.startswith(b"<"):
            token, _, data = data.partition(b" ")
            items.append(token.decode())
        else:
            items.append(matio.read_matrix_or_vector(rest := io.BytesIO(_BINARY + data)))
            data = rest.read()
    return items


def _text_items(text: str) -> list[str | Array]:
    items: list[str | Array] = []
    for token, numbers in re.findall(r"(<[^>]*>)|\[([^\]]*)\]", text):
        rows = np.array([row.split() for row in numbers.splitlines() if row.strip()], float)
        items.append(token or (rows if "\n" in numbers else rows[0]))
    return items


def read_object(path: Path, layout: Sequence[str | int], name: str) -> list[Array]:
    """The arrays of a file whose items are these tokens, and arrays of these numbers of axes."""
    data = path.read_bytes()
    try:
        items = _binary_items(data[2:]) if data.startswith(_BINARY) else _text_items(data.decode())
    except ValueError, IndexError, RuntimeError, AssertionError, MemoryError, struct.error:
        items = []
    arrays = [item for item in items if not isinstance(item, str)]
    found = [item if isinstance(item, str) else item.ndim for item in items]
    if found != list(layout) or any(np.isnan(array).any() for array in arrays):
        raise fault(path, f"is not {name} in Kaldi's format", "Write it again")
    return [np.array(array, np.float64) for array in arrays]
