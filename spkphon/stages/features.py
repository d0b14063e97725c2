"""Stage 1: features of every utterance, then of any augmented copies of the training utterances."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from spkphon.arrays import Array, seeded
from spkphon.features.augment import at_speed, distorted
from spkphon.features.frontend import FrontEnd
from spkphon.files import write_lines
from spkphon.formats.audio import Recording
from spkphon.pipeline.job import Job
from spkphon.sharding import split
from spkphon.stages.speech import Copies, frontend_of
from spkphon.takes import MATRIX_HEADER_BYTES, ArchivedTakes, Cuts, archived, write_archive


@dataclass
class _Entry:
    key: str
    recording: Recording
    speed: float
    distort: bool


def _frames(frontend: FrontEnd, entries: list[_Entry]) -> Iterator[tuple[str, Array]]:
    for entry in entries:
        samples = at_speed(entry.recording.read(frontend.rate)[0], frontend.rate, entry.speed)
        yield (entry.key, frontend(distorted(samples, frontend.rate, seeded(entry.key)) if entry.distort else samples))


def _write(frontend: FrontEnd, folder: Path, shard: tuple[int, list[_Entry]]) -> tuple[Array, Array]:
    return write_archive(folder, shard[0], _frames(frontend, shard[1]))


def make(job: Job) -> ArchivedTakes:
    frontend, copies = frontend_of(job.output, job.index), Copies.of(job.output, job.index)
    entries = [
        _Entry(key, job.index.recording(origin), speed, bool(distortion))
        for key, origin, speed, distortion in zip(
            copies.keys(job.index), copies.origin, copies.speed, copies.distortion
        )
    ]
    shards = [[entries[row] for row in rows] for rows in split(np.arange(len(entries)), 200)]
    written = list(job.workers(partial(_write, frontend, job.folder), list(enumerate(shards))))
    zeros = np.zeros(len(entries))
    cuts = Cuts(
        np.arange(len(entries)),
        zeros.astype(np.int32),
        zeros,
        job.index.seconds[copies.origin] / copies.speed,
        zeros + 1,
    )
    features = archived(job.store.path(job.output), frontend.dimension, written, cuts)
    write_lines(
        job.folder / "feats.scp", sorted(features.scp_lines((entry.key for entry in entries), MATRIX_HEADER_BYTES))
    )
    return features
