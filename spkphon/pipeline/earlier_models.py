"""Voiceprints work only with the model that made them, so a model is copied aside before it is replaced."""

import json
import re
import shutil
import time
from pathlib import Path

from spkphon.files import replacing
from spkphon.hashing import content_digest
from spkphon.verifier.bundle import EARLIER_MODELS

_FILES = ("model.json", "model.npz")


def keep_model(model: Path, successor: Path | None) -> Path | None:
    """Returns the copy, unless there is no model here or its successor is the same."""
    arrays = model / "model.npz"
    if not all((model / name).is_file() for name in _FILES):
        return None
    held = content_digest(arrays)
    if successor and (successor / arrays.name).is_file() and content_digest(successor / arrays.name) == held:
        return None
    try:
        name = re.sub(r"\W", "", json.loads((model / "model.json").read_bytes())["id"])[:16]
    except ValueError, LookupError, TypeError:
        name = held
    shelf = model.parent / EARLIER_MODELS
    for kept in shelf.glob(f"*-{name}/{arrays.name}"):
        if content_digest(kept) == held:
            return kept.parent
    made = int(arrays.stat().st_mtime)
    while (copy := shelf / f"{time.strftime('%Y-%m-%d_%H%M%S', time.localtime(made))}-{name}").exists():
        made += 1
    with replacing(copy) as draft:
        draft.mkdir()
        for file in _FILES:
            shutil.copy2(model / file, draft / file)
    return copy
