#!/usr/bin/env python3
"""Train a universal background model on speech alone, or one for each digit (Yao et al., Section 3.2).

OUT gets final.dubm, which is Kaldi's DiagGmm.
"""

from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.config.sections import UbmSettings
from spkphon.corpora.folds import too_few_speakers
from spkphon.errors import SpkphonError
from spkphon.folders.digit_dirs import FRAMES, TAKE_LISTS, read_digits
from spkphon.folders.given import Folder, Reads
from spkphon.folders.ubm_dirs import write_ubm
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Gender, Seed, Setting, WithoutFold, step
from spkphon.speaker.background import train_background
from spkphon.work import Work

FRAMES_PER_SHARD = 40_000
FRAMES_PER_GAUSSIAN = 50


@step(stage=4)
def train_ubm(
    digits: Annotated[list[Folder], Reads("data directories of digits", FRAMES, *TAKE_LISTS)],
    out: Path,
    *,
    ubm: Annotated[UbmSettings, Setting("ubm")],
    seed: Seed,
    gender: Gender = "",
    without_fold: WithoutFold = 0,
    work: Work,
) -> None:
    speech = read_digits(digits, gender=gender, without_fold=without_fold).training_set(seed)
    if len(speech.speaker_ids) < 2:
        raise SpkphonError(too_few_speakers(len(speech.speaker_ids), gender))
    takes, words = speech.takes, len(speech.vocabulary) if ubm.per_digit else 1
    if ubm.per_digit and (lacking := np.delete(speech.vocabulary, takes.cuts.word).tolist()):
        cause = f"the training speech lacks '{lacking[0]}', which needs a model of its own"
        raise SpkphonError(f"{cause}. Add recordings, or turn off ubm.per_digit or training.by_gender.")

    supported = takes.lengths.sum() // (words * ubm.states * FRAMES_PER_GAUSSIAN)
    background = train_background(
        takes.shards(FRAMES_PER_SHARD),
        dimension=takes.dimension,
        components=work.size("ubm_components", ubm.components, supported),
        iterations=ubm.iterations,
        min_posterior=ubm.min_posterior,
        words=words,
        states=ubm.states,
        adapted=ubm.adapted,
        seed=seed,
        mapper=work.workers,
    )
    write_ubm(out, background, speech.vocabulary)


if __name__ == "__main__":
    main(train_ubm)
