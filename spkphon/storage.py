"""Dataclasses of arrays as .npz files with a JSON outline, and no pickles.

Tags and field names are part of the model format: renaming one needs a new format version and a migration.
"""

import dataclasses
import importlib
import json
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from spkphon.arrays import Array
from spkphon.errors import fault

# The only classes that a stored file can name.
CLASSES = {
    "acoustic_model": "align.model.AcousticModel",
    "aligner": "align.segmenter.Aligner",
    "archived_takes": "data.takes.ArchivedTakes",
    "background": "speaker.background.Background",
    "bundle": "verifier.bundle.Bundle",
    "calibration": "backend.calibration.Calibration",
    "cosine": "backend.cosine.Cosine",
    "cuts": "data.takes.Cuts",
    "frame_scorer": "backend.frames.FrameScorer",
    "frontend": "features.frontend.FrontEnd",
    "gmm": "gmm.model.Gmm",
    "index": "data.index.Index",
    "lexicon": "align.lexicon.Lexicon",
    "normalised_scorer": "backend.normalise.NormalisedScorer",
    "part": "verifier.bundle.Part",
    "plain_segmenter": "align.segmenter.PlainSegmenter",
    "plda": "backend.plda.Plda",
    "soft_nap": "backend.nap.SoftNap",
    "statistics": "speaker.statistics.Statistics",
    "subspace": "speaker.subspace.Subspace",
    "subspace_extractor": "speaker.extractors.SubspaceExtractor",
    "supervector_extractor": "speaker.extractors.SupervectorExtractor",
    "svm_scorer": "backend.svm.SvmScorer",
    "takes": "data.takes.Takes",
    "trial_facts": "evaluation.results.TrialFacts",
    "trials": "data.index.Trials",
    "vector_scorer": "backend.vectors.VectorScorer",
    "voiceprint": "verifier.voiceprint.Voiceprint",
}
_TAGS = {f"spkphon.{name}": tag for tag, name in CLASSES.items()}


def _class(tag: str) -> Any:
    module, _, name = CLASSES[tag].rpartition(".")
    return getattr(importlib.import_module(f"spkphon.{module}"), name)


def save(file: Path | IO[bytes], value: object) -> None:
    arrays: dict[str, Any] = {}
    objects: list[dict[str, Any]] = []
    seen: dict[int, int] = {}

    def outline(node: Any) -> Any:
        if isinstance(node, np.ndarray):
            arrays[f"a{len(arrays)}"] = node
            return {"array": f"a{len(arrays) - 1}"}
        if dataclasses.is_dataclass(node):
            if id(node) not in seen:  # an object used twice is stored once
                fields = {f.name: outline(getattr(node, f.name)) for f in dataclasses.fields(node)}
                seen[id(node)] = len(objects)
                objects.append({"tag": _TAGS[f"{type(node).__module__}.{type(node).__name__}"], "fields": fields})
            return {"object": seen[id(node)]}
        if isinstance(node, dict):
            return {"dict": {key: outline(item) for key, item in node.items()}}
        if isinstance(node, list | tuple):
            return [outline(item) for item in node]
        return node.item() if isinstance(node, np.generic) else node

    text = json.dumps({"root": outline(value), "objects": objects})
    np.savez(file, outline=np.frombuffer(text.encode(), np.uint8), **arrays)


def load(path: Path) -> Any:
    objects: list[Any] = []

    def build(node: Any, arrays: dict[str, Array]) -> Any:
        if isinstance(node, list):
            return [build(item, arrays) for item in node]
        if not isinstance(node, dict):
            return node
        if "dict" in node:
            return {key: build(item, arrays) for key, item in node["dict"].items()}
        return arrays[node["array"]] if "array" in node else objects[node["object"]]

    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        document = json.loads(arrays["outline"].tobytes())
        for entry in document["objects"]:
            objects.append(_class(entry["tag"])(**build({"dict": entry["fields"]}, arrays)))
        return build(document["root"], arrays)
    except (ValueError, LookupError, AttributeError, TypeError, EOFError, zipfile.BadZipFile) as error:
        cause = "damaged, or not written by this version of spkphon"
        raise fault(path, cause, "Restore it from a copy, or make it again") from error
