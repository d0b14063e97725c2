"""Dataclasses of arrays as .npz files with a JSON outline, and no pickles.

An array is named after the fields that lead to it, as in `background.gmm.means`, so `numpy.load` can read it.
"""

import dataclasses
import json
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from spkphon.arrays import Array
from spkphon.errors import fault
from spkphon.hashing import digest
from spkphon.tags import CLASS_OF_TAG, TAG_OF_CLASS, import_built_in_parts

_OUTLINE = "outline"
_DAMAGE = (
    *(ValueError, LookupError, AttributeError, TypeError, EOFError),
    *(RuntimeError, zipfile.BadZipFile, zlib.error),
)


class _Flattener:
    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.objects: list[dict[str, Any]] = []
        self.number_of: dict[int, int] = {}

    def outline(self, node: Any, path: tuple[str, ...]) -> Any:
        """Plain JSON that stands for the node. Its arrays and dataclasses are set aside."""
        if isinstance(node, np.ndarray):
            name = ".".join(path) or "value"
            while name in self.arrays or name == _OUTLINE:
                name += "_"
            self.arrays[name] = node
            return {"array": name}
        if dataclasses.is_dataclass(node):
            if type(node) not in TAG_OF_CLASS:
                raise fault(type(node).__name__, "this class cannot be stored", 'Put @stored("a_tag") above it')
            if id(node) not in self.number_of:  # an object used twice is stored once
                names = (field.name for field in dataclasses.fields(node))
                fields = {name: self.outline(getattr(node, name), (*path, name)) for name in names}
                self.number_of[id(node)] = len(self.objects)
                self.objects.append({"tag": TAG_OF_CLASS[type(node)], "fields": fields})
            return {"object": self.number_of[id(node)]}
        if isinstance(node, dict):
            return {"dict": {key: self.outline(item, (*path, key or "all")) for key, item in node.items()}}
        if isinstance(node, list | tuple):
            return [self.outline(item, (*path, str(place))) for place, item in enumerate(node)]
        if not isinstance(node, np.generic | str | int | float | None):
            remedy = "Return a dataclass of arrays, numbers and text, marked @stored"
            raise fault(".".join(path) or "a part", f"a {type(node).__name__} cannot be stored", remedy)
        return node.item() if isinstance(node, np.generic) else node


def _flattened(value: object) -> dict[str, Array]:
    """The arrays by name, and among them the outline that says how they fit together."""
    flattener = _Flattener()
    text = json.dumps({"root": flattener.outline(value, ()), "objects": flattener.objects})
    return {_OUTLINE: np.frombuffer(text.encode(), np.uint8)} | flattener.arrays


def save(file: Path | IO[bytes], value: object) -> None:
    """Equal values give equal bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in _flattened(value).items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), allow_pickle=False)


def identity(value: object) -> str:
    """A digest of all that `save` would write."""
    return digest(*_flattened(value).values())


def _class_of(tag: str, path: Path) -> type:
    if tag not in CLASS_OF_TAG:
        import_built_in_parts()
    if tag not in CLASS_OF_TAG:
        remedy = "If it is a plug-in's, name that file with --plugin FILE; otherwise upgrade spkphon"
        raise fault(path, f"holds a part of the unknown kind {tag!r}", remedy)
    return CLASS_OF_TAG[tag]


def classes_in(path: Path) -> set[type]:
    """The known classes that loading the file would construct; none if it cannot be read."""
    import_built_in_parts()
    try:
        with np.load(path, allow_pickle=False) as archive:
            tags = {entry["tag"] for entry in json.loads(archive[_OUTLINE].tobytes())["objects"]}
    except _DAMAGE:
        return set()
    return {CLASS_OF_TAG[tag] for tag in tags & CLASS_OF_TAG.keys()}


def _built(node: Any, arrays: dict[str, Array], objects: list[Any]) -> Any:
    if isinstance(node, list):
        return [_built(item, arrays, objects) for item in node]
    if not isinstance(node, dict):
        return node
    if "dict" in node:
        return {key: _built(item, arrays, objects) for key, item in node["dict"].items()}
    return arrays[node["array"]] if "array" in node else objects[node["object"]]


def load(path: Path) -> Any:
    objects: list[Any] = []
    with path.open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            document = json.loads(arrays[_OUTLINE].tobytes())
            for entry in document["objects"]:
                objects.append(_class_of(entry["tag"], path)(**_built({"dict": entry["fields"]}, arrays, objects)))
            return _built(document["root"], arrays, objects)
        except (*_DAMAGE, OSError) as error:
            cause = "damaged, or not written by this version of spkphon"
            raise fault(path, cause, "Restore it from a copy, or make it again") from error


def load_as[Stored](kind: type[Stored], path: Path) -> Stored:
    if not isinstance(value := load(path), kind):
        raise fault(path, "holds something other than its name says", "Restore it from a copy, or make it again")
    return value
