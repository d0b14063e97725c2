#!/usr/bin/env python3
"""Give a back end the cohort that normalises its scores (Yao et al., Eq. 7).

The cohort is the models of `enroll` and the tests of `trials` in the training data. OUT gets cohort.npz.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.backend.cohort import Candidates, NormalisationSettings, with_cohort
from spkphon.folders.backend_dirs import BACKEND_FILES, COHORT, read_backend
from spkphon.folders.data_dirs import PROTOCOL, SPEAKERS, Entries
from spkphon.folders.digit_dirs import FRAMES, TAKE_LISTS, VECTORS, read_digits
from spkphon.folders.given import Folder, Reads
from spkphon.folders.trial_lists import read_protocol
from spkphon.formats import storage
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Gender, Option, Setting, WithoutFold, step
from spkphon.work import Work


@step(stage=8)
def make_cohort(
    backend: Annotated[Folder, Reads("from train_backend.py", *BACKEND_FILES)],
    vectors: Annotated[list[Folder], Reads("vectors of the training data", VECTORS, FRAMES, *TAKE_LISTS)],
    data: Annotated[list[Folder], Reads("the data directory of each", *PROTOCOL, *SPEAKERS)],
    out: Path,
    *,
    settings: Annotated[NormalisationSettings, Setting("normalisation")],
    weighting: Annotated[str, Setting("fusion.weights")],
    gender: Gender = "",
    without_fold: WithoutFold = 0,
    also_genderless: Annotated[bool, Option("add a cohort of everyone, for speakers of unknown gender")] = False,
    work: Work,
) -> None:
    trained, utterances = read_backend(backend), Entries.read(data)
    ids = utterances.keys.tolist()
    speech = read_digits(vectors, trained.vocabulary, ids, gender, without_fold).takes()
    trained.require_alike(speech, vectors[0].path)
    protocols = [read_protocol(folder, ids) for folder in data]
    candidates = Candidates(
        speech,
        utterances.speaker_ids(),
        utterances.genders,
        enrolments=[rows for protocol in protocols for rows in protocol.enrolments],
        tests=np.concatenate([protocol.test for protocol in protocols]),
    )

    genders = [gender]
    if not gender and settings.by_gender and settings.kind != "none":
        genders = sorted({*utterances.genders.tolist(), *[""] * also_genderless})
    words, scorer = len(trained.vocabulary), trained.scorers[""]
    scorers = {
        own: with_cohort(scorer, candidates, own, settings, weighting, words, work.note, work.workers)
        for own in genders
    }
    storage.save(out / COHORT, replace(trained, scorers=scorers, weighting=weighting))


if __name__ == "__main__":
    main(make_cohort)
