#!/usr/bin/env python3
"""Make a data directory of the digits in distorted, faster and slower copies of training recordings.

Each speed makes new speakers. Only the digits' frames are kept. See `training.distorted_copies` and `training.speeds`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.arrays import Array, groups, seeded, spread_out
from spkphon.config.sections import copy_variants
from spkphon.errors import SpkphonError
from spkphon.features.augment import at_speed, distorted
from spkphon.features.front_end_kind import FrontEndKind
from spkphon.features.frontend import FrontEnd
from spkphon.files import write_text
from spkphon.folders.corpus_dirs import sample_rate
from spkphon.folders.data_dirs import AUDIO, SPEAKERS, Entries
from spkphon.folders.digit_dirs import FRAMES, Digits, digits_in, keyed
from spkphon.folders.feature_dirs import write_origin
from spkphon.folders.given import Folder, Reads
from spkphon.formats.archives import ARCHIVES, Location, scp_text, write_archive
from spkphon.formats.audio import Recording
from spkphon.pipeline.command import main
from spkphon.pipeline.step import AllowCommands, Seed, Setting, step
from spkphon.sharding import split
from spkphon.takes import Cuts
from spkphon.work import Work

RECORDINGS_PER_ARCHIVE = 100


@dataclass
class Copy:
    name: str
    recording: Recording
    speed: float
    distort: bool
    cuts: Cuts
    keys: list[str]


def digit_frames(frontend: FrontEnd, seed: int, copies: list[Copy]) -> Iterator[tuple[str, Array]]:
    for copy in copies:
        samples = at_speed(copy.recording.read(frontend.rate)[0], frontend.rate, copy.speed)
        frames = frontend(distorted(samples, frontend.rate, seeded(copy.name, seed=seed)) if copy.distort else samples)
        widened = copy.cuts.widened(frontend.margin_ms)
        for key, first, length in zip(copy.keys, *widened.frames(frontend.shift, len(frames))):
            yield key, frames[first : first + length]


def write_digits(frontend: FrontEnd, seed: int, shard: tuple[Path, list[Copy]]) -> list[tuple[str, Location]]:
    return write_archive(shard[0], digit_frames(frontend, seed, shard[1]), frontend.compress)


@step(stage=3)
def augment(
    data: Annotated[Folder, Reads("a data directory", *AUDIO, "sample_rate", "text", *SPEAKERS)],
    ctm: Annotated[Path, Reads("its word boundaries")],
    out: Path,
    *,
    features: Annotated[FrontEndKind, Setting("features")],
    distorted_copies: Annotated[int, Setting("training.distorted_copies")],
    speeds: Annotated[list[float], Setting("training.speeds")],
    most_digits: Annotated[int | None, Setting("training.most_copied_digits")],
    seed: Seed,
    allow_commands: AllowCommands,
    work: Work,
) -> None:
    utterances = Entries.read([data])
    original = digits_in(ctm, utterances)
    if most_digits and len(original.cuts) > most_digits:
        chosen = spread_out(len(utterances), max(1, len(utterances) * most_digits // len(original.cuts)))
        original = original[np.isin(original.cuts.utterance, chosen)]
    recordings = utterances.recordings(allow_commands, work.shelf.folder)
    frontend = FrontEnd.of(features, sample_rate(data) or recordings[0].own_rate())
    variants = copy_variants(speeds, distorted_copies)
    if not variants:
        raise SpkphonError("no copies are asked for. Set training.distorted_copies or training.speeds.")

    # The takes of every variant in turn, under new names and at its speed.
    count = len(original.cuts)
    variant = np.repeat(np.arange(len(variants)), count)
    speed = np.array([speed for speed, _ in variants])[variant]
    prefixes = np.array(["" if speed == 1 else f"sp{speed:g}-" for speed, _ in variants])
    names = [
        f"{prefix}{name}-copy{copy}" for prefix, (_, copy) in zip(prefixes, variants) for name in original.utterances
    ]
    tiled = original[np.tile(np.arange(count), len(variants))]
    utterance = tiled.cuts.utterance + variant * len(utterances)
    cuts = replace(tiled.cuts, utterance=utterance, start=tiled.cuts.start / speed, end=tiled.cuts.end / speed)
    entries = replace(tiled.entries, speakers=np.char.add(prefixes[variant], tiled.entries.speakers))
    digits = keyed(Digits(entries, cuts, names, original.vocabulary))

    copies = []
    for number, rows in groups(cuts.utterance):
        pace, copy = variants[number // len(utterances)]
        recording = recordings[number % len(utterances)]
        copies.append(Copy(names[number], recording, pace, bool(copy), cuts[rows], digits.entries.keys[rows].tolist()))
    shards = [
        (out / ARCHIVES / f"feats.{number}.ark", [copies[row] for row in rows])
        for number, rows in enumerate(split(np.arange(len(copies)), RECORDINGS_PER_ARCHIVE), 1)
    ]
    written = work.workers.in_processes(partial(write_digits, frontend, seed), shards)
    write_text(out / FRAMES, scp_text(line for lines in written for line in lines))
    write_origin(out, frontend)
    digits.write_lists(out)


if __name__ == "__main__":
    main(augment)
