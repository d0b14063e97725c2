"""Stage 5: T-matrices, eigenvoices and MAP extractors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from spkphon.arrays import Array, groups
from spkphon.errors import SpkphonError
from spkphon.files import remove
from spkphon.formats import storage
from spkphon.pipeline.job import Job
from spkphon.pipeline.workers import Workers
from spkphon.sharding import in_series, shard_count
from spkphon.speaker.background import Background
from spkphon.speaker.extractors import (
    Extractor,
    SubspaceExtractor,
    SupervectorExtractor,
    supervector_map,
    whitening_map,
)
from spkphon.speaker.statistics import Statistics
from spkphon.speaker.total_variability import Trained, train_subspace
from spkphon.stages.speech import cut_speech, training_part
from spkphon.takes import ArchivedTakes

_FRAMES_PER_SHARD = 80_000
_DIGITS_PER_FACTOR = 4


@dataclass
class _Examples:
    """Takes, and for each the example that it is pooled into: itself, its utterance or its speaker."""

    takes: ArchivedTakes
    owners: Array
    file: Path

    def part(self, members: Array, number: int) -> "_Examples":
        owners = np.unique(self.owners[members], return_inverse=True)[1]
        return _Examples(self.takes[members], owners, self.file.with_stem(f"{self.file.stem}-{number}"))


def _spill(background: Background, examples: _Examples) -> Callable[[], Statistics]:
    """Statistics wait on disk between iterations, so memory does not grow with the corpus."""
    storage.save(examples.file, background.statistics(examples.takes(), examples.owners))
    return partial(storage.load, examples.file)


def _train(
    background: Background, rank: int, iterations: int, fast: bool, examples: _Examples, workers: Workers | None = None
) -> Trained:
    mapper, here = (workers, workers.here) if workers else (in_series, in_series)
    turn = examples.owners % shard_count(examples.takes.lengths.sum(), _FRAMES_PER_SHARD)
    shards = list(mapper(partial(_spill, background), [examples.part(rows, number) for number, rows in groups(turn)]))
    shape = background.components, examples.takes.dimension, rank
    return train_subspace(shards, shape, iterations, fast, mapper, here)


def make(job: Job) -> Extractor:
    background: Background = job.load("ubm")
    if job["kind"] == "supervector":
        return SupervectorExtractor(background, job["relevance"])
    speech, speakers = training_part(job, cut_speech(job))
    eigenvoices, owners = job["kind"] == "eigenvoice", speech.cuts.utterance
    owners = speakers[owners] if eigenvoices else owners if job["train_on"] == "utterance" else np.arange(len(speech))
    scratch = job.folder / "statistics"
    scratch.mkdir()
    everything = _Examples(speech, owners, scratch / "word.npz")
    words = [everything.part(rows, word) for word, rows in groups(background.model_of(speech.cuts.word))]
    examples = min(int(word.owners.max()) + 1 for word in words)
    if examples < 2:
        lacking = "training speakers for eigenvoices" if eigenvoices else "training examples for a T-matrix"
        raise SpkphonError(
            f"'{job.output.system}' needs at least 2 {lacking}. Add speakers to bkg, or remove the system."
        )
    supported = min(
        examples - 1, len(speech) // len(words) // _DIGITS_PER_FACTOR, background.components * speech.dimension
    )
    rank = job.size("eigenvoices" if eigenvoices else "ivector_rank", job["rank"], supported)
    train = partial(_train, background, rank, job["iterations"], job["method"] == "fast")
    if len(words) > 1:
        trained = list(job.workers(train, words))
    else:
        trained = [train(words[0], job.workers.within_memory(4 * background.components * rank**2 + (100 << 20)))]
    remove(scratch)
    job.facts["objectives"] = [word.objectives for word in trained]
    outputs = None
    if eigenvoices:
        outputs = np.array([supervector_map(background, word, own.subspace) for word, own in enumerate(trained)])
    elif job["whiten_uncertainty"]:
        outputs = np.array([whitening_map(own.uncertainty) for own in trained])
    return SubspaceExtractor(background, [own.subspace for own in trained], outputs)
