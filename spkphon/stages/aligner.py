"""Stage 2: the acoustic model."""

import numpy as np

from spkphon.align.lexicon import phone_lexicon, whole_words
from spkphon.align.schedule import UNALIGNED, Shard, train_aligner
from spkphon.align.segmenter import Aligner
from spkphon.formats.pronunciations import read_lexicon
from spkphon.pipeline.job import Job
from spkphon.stages.speech import frontend_of

_FRAMES_PER_SHARD = 120_000


def make(job: Job) -> Aligner:
    index, frontend = job.index, frontend_of(job.output.inputs["features"], job.index)
    if job["lexicon"]:
        lexicon = phone_lexicon(read_lexicon(job["lexicon"]), index.vocabulary)
    else:
        lexicon = whole_words([job["word_states"]] * len(index.vocabulary))
    shards = [
        Shard(part, [index.transcripts[row] for row in part.cuts.utterance], np.full(part.lengths.sum(), UNALIGNED))
        for part in job.load("features").of(index.rows(job["sets"])).shards(_FRAMES_PER_SHARD)
    ]
    model = train_aligner(
        lexicon,
        shards,
        dimension=frontend.dimension,
        statics=frontend.cepstra,
        senones=job["senones"],
        gaussians=job["gaussians"],
        lda_dim=job["lda_dim"],
        margin=job["margin"],
        mapper=job.workers,
    )
    job.size("senones", len(model.self_loops))
    job.size("hmm_gaussians", int(np.count_nonzero(model.gmm.weights)))
    return Aligner(frontend, model)
