"""Kaldi's archives of matrices and vectors, and the scp files that point into them.

kaldiio's general readers also run commands and load pickles, so only its plain matrix reader is called.
"""

import io
import json
import mmap
import os
import re
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import kaldiio
import numpy as np

from spkphon.arrays import Array, groups, offsets, ranges, seeded
from spkphon.errors import SpkphonError, fault
from spkphon.formats import two_byte
from spkphon.formats.text import read_table, read_text
from spkphon.garbage import many_objects
from spkphon.sharding import shard_count
from spkphon.takes import Cuts, Takes

ARCHIVES = "ark"
"""The subfolder of an output that holds its archives."""
ORIGIN = "origin.json"
"""Beside our own archives, it says what computed them. It thus follows any scp line that is copied elsewhere."""

_ROWS = r"(?:\[(\d{1,9}):(\d{1,9})\])?"
_IN_ARCHIVE, _IN_OWN_FILE = re.compile(rf"(.*):(\d{{1,18}}){_ROWS}"), re.compile(rf"(.*?)(){_ROWS}")
_PLAIN_LAYOUTS = (b"\0BFM \4", 6, 11), (b"\0BFV \4", None, 6), (two_byte.MARK, 14, 18)
"""Of objects that can be read in part: how each begins, and at which bytes it says its rows and its columns."""
_WHOLE = -1
_MANY_SHARDS = 32
_WRITE_BUFFER = 1 << 22


class Location(NamedTuple):
    archive: str
    offset: int
    first: int = 0
    last: int = _WHOLE
    """The rows meant, both included."""

    def __str__(self) -> str:
        return f"{self.archive}:{self.offset}" + (f"[{self.first}:{self.last}]" if self.last != _WHOLE else "")


def _text_object(file: BinaryIO) -> Array:
    lines = [file.readline()]
    if not lines[0].lstrip().startswith(b"["):
        raise ValueError
    while lines[-1] and b"]" not in lines[-1]:
        lines.append(file.readline())
    text = b"".join(lines).strip()
    if not text.endswith(b"]"):
        raise ValueError
    return np.array([row.split() for row in text[1:-1].splitlines() if row.strip()], np.float32)


def _decoded(file: BinaryIO, offset: int) -> Array:
    """The matrix or vector there as (rows, dim), whether it is binary, compressed or text."""
    file.seek(offset)
    binary = file.read(2) == b"\0B"
    file.seek(offset)
    try:
        values = kaldiio.matio.read_matrix_or_vector(file) if binary else _text_object(file)
    except ValueError, RuntimeError, AssertionError, MemoryError, struct.error:
        remedy = "Write the archive and its scp again"
        raise fault(f"{file.name}:{offset}", "there is no Kaldi matrix or vector here", remedy) from None
    return np.atleast_2d(np.asarray(values, np.float32))


def _is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb"\s*\S+\s+(\0B|\[)", file.read(4096)))


def _archive_locations(path: Path) -> dict[str, Location]:
    locations: dict[str, Location] = {}
    with path.open("rb") as file:
        while match := re.match(rb"\s*(\S+)\s", ahead := file.read(4096)):
            key, offset = match[1].decode(errors="replace"), file.tell() - len(ahead) + match.end()
            if key in locations:
                raise fault(path, f"'{key}' is given twice", "Give each key once")
            locations[key] = Location(str(path), offset)
            _decoded(file, offset)
    return locations


@many_objects()
def read_locations(path: Path) -> dict[str, Location]:
    """From an scp, or an archive itself. Relative paths start from the working folder, or else from the scp's."""
    if path.is_file() and _is_archive(path):
        return _archive_locations(path.absolute())
    locations, found = {}, dict[str, str]()
    for key, entry in read_table(path).items():
        match = _IN_ARCHIVE.fullmatch(entry) or _IN_OWN_FILE.fullmatch(entry)
        name, offset, first, last = match.groups()  # type: ignore[union-attr]
        if name not in found:
            if name.endswith(("|", "]")):
                remedy = "Write 'key file.ark:offset' or 'key file.ark:offset[first:last]'; commands are not run"
                raise fault(path, f"cannot read the entry of '{key}', '{entry[:80]}'", remedy)
            found[name] = str((Path(name) if Path(name).exists() else path.parent / name).absolute())
        locations[key] = Location(found[name], int(offset or 0), int(first or 0), int(last or _WHOLE))
    return locations


def scp_text(locations: Iterable[tuple[str, Location]]) -> str:
    return "".join(f"{key} {location}\n" for key, location in sorted(locations))


@dataclass
class ArchivedTakes:
    """Takes that stay in their archives until called, and so are cheap to hand to a worker."""

    archives: list[str]
    dimension: int
    archive: Array
    """(takes): counts into `archives`."""
    offset: Array
    header: Array
    """(takes): the bytes before the values if they can be read in part; else 0."""
    first: Array
    lengths: Array
    cuts: Cuts
    trusted: bool = False
    """Our own archives need no check for values that are not numbers."""

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, chosen: Array) -> ArchivedTakes:
        columns = "archive", "offset", "header", "first", "lengths", "cuts"
        return replace(self, **{name: getattr(self, name)[chosen] for name in columns})

    def _copy_bytes(self, file: BinaryIO, members: Array, bounds: Array, out: Array) -> None:
        """Through a map of the file: a system call for each take would make threads queue for the interpreter."""
        row_bytes = out.itemsize * self.dimension
        starts = self.offset[members] + self.header[members] + row_bytes * self.first[members]
        sizes, places = row_bytes * self.lengths[members], row_bytes * bounds[members]
        if (starts + sizes).max() > os.fstat(file.fileno()).st_size:
            raise fault(file.name, "is truncated", "Write it again")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped, memoryview(mapped) as source:
            target = out.reshape(-1).view(np.uint8).data
            for start, size, place in zip(starts.tolist(), sizes.tolist(), places.tolist()):
                target[place : place + size] = source[start : start + size]

    def _decode_whole(self, file: BinaryIO, members: Array, bounds: Array, out: Array) -> None:
        for offset, own in groups(self.offset[members]):
            matrix = _decoded(file, offset)
            for take in members[own].tolist():
                out[bounds[take] : bounds[take + 1]] = matrix[self.first[take] :][: self.lengths[take]]

    def __call__(self) -> Takes:
        bounds, is_coded = offsets(self.lengths), self.header == two_byte.HEADER_BYTES
        values = np.empty((bounds[-1], self.dimension), np.float32)
        codes = np.zeros(values.shape if is_coded.any() else 0, two_byte.CODE)
        for number, members in groups(self.archive):
            with Path(self.archives[number]).open("rb") as file:
                for header, own in groups(self.header[members]):
                    read = self._copy_bytes if header else self._decode_whole
                    read(file, members[own], bounds, codes if header == two_byte.HEADER_BYTES else values)
        if is_coded.any():
            decoded = two_byte.decoded(codes)
            values = (
                decoded if is_coded.all() else np.where(np.repeat(is_coded, self.lengths)[:, None], decoded, values)
            )
        if not self.trusted and not (finite := np.isfinite(values).all(axis=1)).all():
            take = np.searchsorted(bounds, finite.argmin(), "right") - 1
            place = Location(self.archives[self.archive[take]], self.offset[take])
            raise fault(place, "holds NaN or infinity", "Correct it")
        return Takes(values, self.lengths, self.cuts)

    def of(self, utterances: Array) -> ArchivedTakes:
        """The takes of these utterances."""
        return self[ranges(*self.cuts.spans(np.unique(utterances)))]

    def cut(self, cuts: Cuts, shift: float) -> ArchivedTakes:
        """The frames of segments, where this holds every utterance whole, in order."""
        whole = self[cuts.utterance]
        first, lengths = cuts.frames(shift, whole.lengths)
        return replace(whole, first=whole.first + first, lengths=lengths, cuts=cuts)

    def shards(self, rows: int) -> list[ArchivedTakes]:
        """Shards of about this many rows. Utterances are dealt out, so each shard is a fair sample."""
        count, turn = shard_count(self.lengths.sum(), rows), self.cuts.ordinals()
        if count > _MANY_SHARDS:  # in short runs, or every shard would open every archive
            turn //= max(1, min(count // 8, turn[-1] // (8 * count)))
            turn = seeded("shards").permutation(turn[-1] + 1)[turn]
        return [self[members] for _, members in groups(turn % count)]

    def locations(self) -> list[Location]:
        columns = self.archive, self.offset, self.first, self.first + self.lengths - 1
        return [Location(self.archives[number], *rest) for number, *rest in zip(*(c.tolist() for c in columns))]

    @property
    def origin(self) -> dict[str, Any] | None:
        """What computed the values, if we did and all alike."""
        files = {Path(name).with_name(ORIGIN) for name in self.archives}
        texts = {read_text(file) if file.is_file() else "" for file in files}
        try:
            return dict(json.loads(texts.pop())) if len(texts) == 1 else None
        except ValueError, TypeError:
            return None


def _shapes(path: Path, starts: Array) -> Array:
    """For the object at each offset: the header's size as in ArchivedTakes, its rows and its columns."""
    shapes = np.zeros((len(starts), 3), np.int64)
    if size := path.stat().st_size:
        heads = np.memmap(path, np.uint8, "r")[np.minimum(starts[:, None] + np.arange(two_byte.HEADER_BYTES), size - 1)]
        for mark, rows_at, columns_at in _PLAIN_LAYOUTS:
            fits = (heads[:, : len(mark)] == np.frombuffer(mark, np.uint8)).all(axis=1)
            rows, columns = (
                np.ascontiguousarray(heads[fits, at : at + 4]).view("<i4")[:, 0] if at else 1
                for at in (rows_at, columns_at)
            )
            shapes[fits, 0], shapes[fits, 1], shapes[fits, 2] = columns_at + 4, rows, columns
    with path.open("rb") as file:
        for row in np.flatnonzero(shapes[:, 0] == 0):
            shapes[row, 1:] = _decoded(file, int(starts[row])).shape
    return shapes


def archived(locations: Sequence[Location], cuts: Cuts, where: object) -> ArchivedTakes:
    """One take for each location. `where` names the scp in messages."""
    names, *columns = zip(*locations)
    offset, first, last = np.array(columns, np.int64)
    number_of = {name: number for number, name in enumerate(dict.fromkeys(names))}
    archive, shapes = np.array([number_of[name] for name in names]), np.empty((len(names), 3), np.int64)
    for name, (_, members) in zip(number_of, groups(archive)):
        if not Path(name).is_file():
            raise fault(where, f"points into {name}, which does not exist", "Correct the path, or make it again")
        starts, place = np.unique(offset[members], return_inverse=True)
        try:
            shapes[members] = _shapes(Path(name), starts)[place]
        except SpkphonError as error:
            raise SpkphonError(f"{where}: {error}") from None
    header, rows, widths = shapes.T
    lengths = np.where(last == _WHOLE, rows, np.minimum(last + 1, rows)) - first
    for wrong, cause in (
        (widths != widths[0], f"does not have the {widths[0]} columns of the first entry"),
        ((lengths < 1) | (widths < 1), "holds no values"),
    ):
        if wrong.any():
            raise fault(where, f"{locations[int(wrong.argmax())]} {cause}", "Correct or remove the entry")
    takes = ArchivedTakes(list(number_of), int(widths[0]), archive, offset, header, first, lengths, cuts)
    return replace(takes, trusted=bool(header.all()) and takes.origin is not None)


def write_archive(
    path: Path, entries: Iterable[tuple[str, Array]], compress: bool = False
) -> list[tuple[str, Location]]:
    """Write matrices or vectors as float32, or matrices in two bytes; returns the lines of their scp."""
    path.parent.mkdir(exist_ok=True)
    locations, size = [], 0
    with path.open("wb", buffering=_WRITE_BUFFER) as file:
        for key, values in entries:
            entry = io.BytesIO()  # so that no system call is made for each
            if compress:
                entry.write(f"{key} ".encode() + two_byte.encoded(values))
            else:
                kaldiio.save_ark(entry, {key: np.ascontiguousarray(values, np.float32)})
            locations.append((key, Location(str(path), size + len(key.encode()) + 1)))
            size += file.write(entry.getbuffer())
    return locations
