#!/usr/bin/env python3
"""Train HMMs from a flat start: monophones, tied triphones, then LDA+MLLT (Yao et al., Section 4.2).

OUT gets aligner.npz. The features must have log energy in their first column.
"""

from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.align import schedule
from spkphon.align.lexicon import phone_lexicon, whole_words
from spkphon.align.segmenter import Aligner
from spkphon.arrays import spread_out
from spkphon.config.sections import AlignerSettings
from spkphon.errors import fault
from spkphon.folders.aligner_dirs import ALIGNER, TrainedAligner
from spkphon.folders.data_dirs import SPEAKERS, Entries
from spkphon.folders.digit_dirs import FRAMES
from spkphon.folders.feature_dirs import frontend_of
from spkphon.folders.given import Folder, Reads
from spkphon.formats import storage
from spkphon.formats.pronunciations import read_lexicon
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Setting, WithoutFold, step
from spkphon.work import Work

FRAMES_PER_SHARD = 120_000
PACE_SAMPLE = 60


@step(stage=2)
def train_aligner(
    data: Annotated[list[Folder], Reads("data directories to train on", FRAMES, "text", *SPEAKERS)],
    out: Path,
    *,
    settings: Annotated[AlignerSettings, Setting("aligner", without=("features", "max_wer"))],
    shift_ms: Annotated[float, Setting("aligner.features.shift_ms")],
    cepstra: Annotated[int, Setting("aligner.features.cepstra")],
    without_fold: WithoutFold = 0,
    work: Work,
) -> None:
    everyone = Entries.read(data)
    vocabulary = everyone.vocabulary()
    utterances = everyone.among(without_fold=without_fold)
    transcripts = utterances.transcripts(vocabulary)
    frames = utterances.archived(FRAMES)
    frontend = frontend_of(frames, shift_ms, cepstra)

    if settings.lexicon:
        spellings = read_lexicon(settings.lexicon)
        if unknown := [word for word in vocabulary if word not in spellings]:
            raise fault(settings.lexicon, f"the lexicon lacks '{unknown[0]}'", "Add it, or correct the transcripts")
        lexicon = phone_lexicon(spellings, vocabulary)
    else:
        states = settings.word_states
        if states is None:
            sample = spread_out(len(frames), PACE_SAMPLE)
            found = schedule.states_per_word(frames[sample]().apart(), [len(transcripts[row]) for row in sample])
            states = work.size("word_states", found)
        lexicon = whole_words([states] * len(vocabulary))

    shards = []
    for part in frames.shards(FRAMES_PER_SHARD):
        unaligned = np.full(part.lengths.sum(), schedule.UNALIGNED)
        shards.append(schedule.Shard(part, [transcripts[row] for row in part.cuts.utterance], unaligned))
    model = schedule.train_aligner(
        lexicon,
        shards,
        dimension=frames.dimension,
        statics=frontend.cepstra,
        senones=settings.senones,
        gaussians=settings.gaussians,
        lda_dim=settings.lda_dim,
        margin=settings.margin,
        mapper=work.workers,
    )
    work.size("senones", len(model.self_loops))
    work.size("hmm_gaussians", int(np.count_nonzero(model.gmm.weights)))
    storage.save(
        out / ALIGNER, TrainedAligner(Aligner(frontend, model), vocabulary, np.unique(utterances.speaker_ids()))
    )


if __name__ == "__main__":
    main(train_aligner)
