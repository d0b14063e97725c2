#!/usr/bin/env python3
"""Compute PLP or other cepstra, with deltas and normalisation (Yao et al., Sections 3.1 and 4.2).

OUT gets feats.scp, and the archives in ark/. It may be DATA itself, as is usual in Kaldi.
"""

from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.corpora.index import working_rate
from spkphon.errors import fault, plural
from spkphon.features.front_end_kind import ExternalFeatures, FrontEndKind
from spkphon.features.frontend import FrontEnd
from spkphon.files import write_text
from spkphon.folders.corpus_dirs import sample_rate
from spkphon.folders.data_dirs import ALL_LISTS, AUDIO, PROTOCOL
from spkphon.folders.digit_dirs import FRAMES
from spkphon.folders.feature_dirs import write_origin
from spkphon.folders.given import Folder, Reads
from spkphon.formats.archives import ARCHIVES, Location, read_locations, scp_text, write_archive
from spkphon.formats.audio import Probe, Recording
from spkphon.formats.wav_scp import read_recordings
from spkphon.pipeline.command import main
from spkphon.pipeline.step import AllowCommands, Setting, step
from spkphon.sharding import split
from spkphon.work import Work

UTTERANCES_PER_ARCHIVE = 150


def write_features(frontend: FrontEnd, shard: tuple[Path, dict[str, Recording]]) -> list[tuple[str, Location]]:
    archive, recordings = shard
    frames = ((key, frontend(audio.read(frontend.rate)[0])) for key, audio in recordings.items())
    return write_archive(archive, frames, frontend.compress)


@step(stage=1)
def make_features(
    data: Annotated[Folder, Reads("a data directory", *AUDIO, "sample_rate", carried=(*ALL_LISTS, *PROTOCOL))],
    out: Path,
    *,
    features: Annotated[FrontEndKind, Setting("features")],
    rate: Annotated[int | None, Setting("corpus.rate")],
    allow_commands: AllowCommands,
    work: Work,
) -> None:
    recordings = read_recordings(data / "wav.scp", data.get("segments"), allow_commands, work.shelf.folder)
    if not recordings:
        raise fault(data / "wav.scp", "is empty", "Restore it")
    keys = sorted(recordings)

    if isinstance(features, ExternalFeatures):
        given = read_locations(features.scp)
        if missing := [key for key in keys if key not in given]:
            cause = f"has no features for {plural(len(missing), 'utterance')} of {data.name}, such as '{missing[0]}'"
            raise fault(features.scp, cause, f"Key them as in {data / 'wav.scp'}")
        write_text(out / FRAMES, scp_text((key, given[key]) for key in keys))
        return

    probes = (Probe(audio.own_rate(), 0, "", False) for audio in recordings.values())
    frontend = FrontEnd.of(features, rate or sample_rate(data) or working_rate(probes, None))
    shards = [
        (out / ARCHIVES / f"feats.{number}.ark", {key: recordings[key] for key in part.tolist()})
        for number, part in enumerate(split(np.array(keys), UTTERANCES_PER_ARCHIVE), 1)
    ]
    written = work.workers.in_processes(partial(write_features, frontend), shards)
    write_text(out / FRAMES, scp_text(line for lines in written for line in lines))
    write_origin(out, frontend)


if __name__ == "__main__":
    main(make_features)
