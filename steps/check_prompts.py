#!/usr/bin/env python3
"""Set the limits of the test that a recording says its prompt, and count its errors.

They are learnt on dev, or on the folds. OUT gets prompt_check.npz for the verifier.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.align.prompt_check import fit_prompt_check, probe_prompts
from spkphon.arrays import Array, spread_out
from spkphon.folders.aligner_dirs import ALIGNER, aligners_for, read_aligner
from spkphon.folders.data_dirs import PROTOCOL, SPEAKERS, Entries
from spkphon.folders.digit_dirs import FRAMES
from spkphon.folders.feature_dirs import each_utterance, require_frontend
from spkphon.folders.given import Folder, Reads
from spkphon.folders.trial_lists import read_protocol
from spkphon.formats import storage
from spkphon.pipeline.command import main
from spkphon.pipeline.step import step
from spkphon.work import Work

MOST_TESTS = 1000


@step(stage=8)
def check_prompts(
    aligner: Annotated[Folder, Reads("from train_aligner.py", ALIGNER)],
    data: Annotated[list[Folder], Reads("sets of speakers it has not heard", FRAMES, "text", *PROTOCOL, *SPEAKERS)],
    out: Path,
    *,
    fold_aligners: Annotated[Sequence[Folder], Reads("aligners for speakers whom ALIGNER has heard", ALIGNER)] = (),
    work: Work,
) -> None:
    trained, others = read_aligner(aligner), [read_aligner(folder) for folder in fold_aligners]
    probes: dict[str, list[Array]] = {}
    for folder in data:
        utterances = Entries.read([folder])
        rows = np.unique(read_protocol(folder, utterances.keys.tolist()).test)
        if not len(tests := utterances[rows[spread_out(len(rows), MOST_TESTS)]]):
            continue
        frames, transcripts = tests.archived(FRAMES), tests.transcripts(trained.vocabulary)
        require_frontend(frames, trained.aligner.frontend, folder / FRAMES)
        found = probes.setdefault("folds" if tests.folds.any() else folder.name, [])
        for own, rows in aligners_for(tests.speaker_ids(), trained, others):
            columns = [transcripts[row] for row in rows], tests.keys[rows].tolist()
            found += each_utterance(partial(probe_prompts, own.aligner), frames[rows], work.workers, *columns)

    check = fit_prompt_check(np.array(probes.get("folds") or probes.get("dev", [])))
    storage.save(out / "prompt_check.npz", check)
    work.facts["prompt_rates"] = {
        name: {"Recordings": len(rows), **check.rates(np.array(rows))} for name, rows in probes.items()
    }


if __name__ == "__main__":
    main(check_prompts)
