#!/usr/bin/env python3
"""Extract one vector for each digit, or for each utterance (Yao et al., Eq. 1).

OUT is a data directory with ivector.scp. An extractor of kind `frames` passes feats.scp on in its place.
"""

from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.arrays import ranges
from spkphon.files import write_json, write_text
from spkphon.folders.digit_dirs import FRAMES, TAKE_LISTS, VECTORS, read_digits
from spkphon.folders.extractor_dirs import EXTRACTOR, read_extractor
from spkphon.folders.feature_dirs import require_frontend
from spkphon.folders.given import Folder, Reads
from spkphon.formats.archives import ARCHIVES, ORIGIN, ArchivedTakes, Location, scp_text, write_archive
from spkphon.hashing import content_digest
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Gender, Setting, WithoutFold, step
from spkphon.sharding import shard_count
from spkphon.speaker.extractor_kind import Adaptation, Extractor, Unit
from spkphon.speaker.supervector import SupervectorExtractor
from spkphon.work import Work

FRAMES_PER_SHARD = 40_000
BYTES_PER_SHARD = 150 << 20


def write_vectors(
    extractor: Extractor, whole: bool, shard: tuple[Path, ArchivedTakes, list[str]]
) -> list[tuple[str, Location]]:
    archive, load, keys = shard
    return write_archive(archive, zip(keys, extractor(load().whole() if whole else load()), strict=True))


@step(stage=6)
def extract_vectors(
    extractor: Annotated[Folder, Reads("from train_extractor.py", EXTRACTOR)],
    digits: Annotated[Folder, Reads("a data directory of digits", FRAMES, *TAKE_LISTS)],
    out: Path,
    *,
    unit: Annotated[Unit, Setting("extractor.unit")],
    gender: Gender = "",
    without_fold: WithoutFold = 0,
    work: Work,
) -> None:
    trained = read_extractor(extractor)
    spoken = read_digits([digits], trained.vocabulary, gender=gender, without_fold=without_fold)
    frames = spoken.takes()
    require_frontend(frames, trained.frontend, digits / FRAMES)
    if isinstance(trained.extractor, Adaptation):
        spoken.write_lists(out)
        write_text(out / FRAMES, scp_text(zip(spoken.entries.keys.tolist(), frames.locations())))
        return

    vectors = spoken.whole() if unit == "utterance" else spoken
    parts = np.array_split(np.unique(frames.cuts.utterance), shard_count(frames.lengths.sum(), FRAMES_PER_SHARD))
    shards = [
        (
            out / ARCHIVES / f"ivector.{number}.ark",
            frames.of(utterances),
            vectors.entries.keys[ranges(*vectors.cuts.spans(utterances))].tolist(),
        )
        for number, utterances in enumerate(filter(len, parts), 1)
    ]
    task = partial(write_vectors, trained.extractor, unit == "utterance")
    workers = work.workers.within_memory(BYTES_PER_SHARD)
    # Other extractors spend their time in long products, and have large models for threads to share.
    mapper = workers.in_processes if isinstance(trained.extractor, SupervectorExtractor) else workers
    written = mapper(task, shards)
    write_text(out / VECTORS, scp_text(line for lines in written for line in lines))
    origin = {"extractor": content_digest(extractor / EXTRACTOR), "per_digit": trained.per_digit}
    write_json(out / ARCHIVES / ORIGIN, origin | {"embedding_size": getattr(trained.extractor, "embedding_size", 0)})
    vectors.write_lists(out)


if __name__ == "__main__":
    main(extract_vectors)
