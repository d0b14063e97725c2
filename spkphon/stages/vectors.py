"""Stage 6: one vector for each digit or utterance."""

from functools import partial
from pathlib import Path

import numpy as np

from spkphon.arrays import Array
from spkphon.files import write_lines
from spkphon.formats.external import read_vectors
from spkphon.pipeline.job import Job
from spkphon.sharding import shard_count
from spkphon.speaker.extractors import Extractor
from spkphon.stages.speech import FRAMES_PER_SHARD, Copies, cut_speech
from spkphon.takes import VECTOR_HEADER_BYTES, ArchivedTakes, archived, segment_keys, write_archive


def _extract(
    extractor: Extractor, whole: bool, folder: Path, shard: tuple[int, ArchivedTakes, list[str]]
) -> tuple[Array, Array]:
    number, load, keys = shard
    return write_archive(folder, number, zip(keys, extractor(load().whole() if whole else load())))


def _needed(job: Job, copies: Copies) -> Array:
    """A gender's models need its own speech, and any other that its trials test."""
    index = job.index
    needed = (index.genders == job["gender"]) | (not job["gender"])
    for trials in index.trials.values() if job["gender"] else []:
        needed[trials.test[index.model_genders(trials) == job["gender"]]] = True
    return np.flatnonzero(needed[copies.origin])


def make(job: Job) -> ArchivedTakes:
    copies, whole = Copies.of(job.output.inputs["features"], job.index), job["unit"] == "utterance"
    utterances, ids = _needed(job, copies), copies.keys(job.index)
    speech = cut_speech(job).of(utterances)
    cuts = speech.cuts.whole() if whole else speech.cuts
    keys = [ids[row] for row in cuts.utterance] if whole else segment_keys(cuts, ids)
    if "extractor" in job.output.inputs:
        extractor: Extractor = job.load("extractor")
        parts = np.array_split(np.unique(cuts.utterance), shard_count(speech.lengths.sum(), FRAMES_PER_SHARD))
        spans = [(np.searchsorted(cuts.utterance, [rows[0], rows[-1] + 1]), rows) for rows in parts if len(rows)]
        shards = [(number, speech.of(rows), keys[a:b]) for number, ((a, b), rows) in enumerate(spans)]
        task = partial(_extract, extractor, whole, job.folder)
        written, dimension = list(job.workers.within_memory(150 << 20)(task, shards)), extractor.dimension
    else:
        given = read_vectors(Path(job["scp"]), keys)
        written, dimension = [write_archive(job.folder, 0, zip(keys, given))], given.shape[1]
    vectors = archived(job.store.path(job.output), dimension, written, cuts)
    write_lines(job.folder / "ivector.scp", sorted(vectors.scp_lines(keys, VECTOR_HEADER_BYTES)))
    return vectors
