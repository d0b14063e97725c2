"""The features of whole utterances, and the front end that made them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from spkphon.arrays import Array
from spkphon.errors import fault
from spkphon.features.frontend import FrontEnd
from spkphon.files import write_json
from spkphon.formats.archives import ARCHIVES, ORIGIN, ArchivedTakes
from spkphon.sharding import split
from spkphon.work import Pool

_UTTERANCES_PER_SHARD = 150
_NOMINAL_RATE = 16000


def write_origin(folder: Path, frontend: FrontEnd) -> None:
    write_json(folder / ARCHIVES / ORIGIN, {"frontend": asdict(frontend)})


def frontend_of(frames: ArchivedTakes, shift_ms: float, cepstra: int = 1) -> FrontEnd:
    """Ours, if we made the frames. Of any others we know only the shift, and how many columns are static."""
    if described := (frames.origin or {}).get("frontend"):
        return FrontEnd(**described)
    statics = min(cepstra, frames.dimension)
    size = json.dumps({"dimension": frames.dimension})
    return FrontEnd(_NOMINAL_RATE, "external", statics, shift_ms=shift_ms, options=size)


def require_frontend(frames: ArchivedTakes, trained_on: FrontEnd, where: object) -> None:
    """Frames of unknown origin are taken at their word, if they have the right size."""
    described = (frames.origin or {}).get("frontend")
    differs = described and trained_on.computable and FrontEnd(**described) != trained_on
    if differs or frames.dimension != json.loads(trained_on.options).get("dimension", trained_on.dimension):
        cause = f"these features, of {frames.dimension} dimensions, are not of the kind that the model was trained on"
        raise fault(where, cause, "Make the features of all sets in the same way")


def _on_each[Finding](task: Callable[..., Finding], shard: tuple[ArchivedTakes, list[Any]]) -> list[Finding]:
    load, arguments = shard
    return [task(frames, *own) for frames, own in zip(load().apart(), arguments)]


def each_utterance[Finding](
    task: Callable[..., Finding], whole: ArchivedTakes, workers: Pool, *columns: Sequence[Any] | Array
) -> list[Finding]:
    """task(frames, ...) for each utterance, in order, with its value from each column."""
    arguments = list(zip(*columns))
    parts = split(np.arange(len(whole)), _UTTERANCES_PER_SHARD)
    shards = [(whole[rows], [arguments[row] for row in rows]) for rows in parts]
    return [finding for findings in workers.in_processes(partial(_on_each, task), shards) for finding in findings]
