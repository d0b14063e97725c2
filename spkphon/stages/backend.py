"""Stage 7: LDA, PLDA and the SVMs' impostors."""

from collections.abc import Callable
from functools import partial

import numpy as np

from spkphon.arrays import Array, groups, seeded, sum_by
from spkphon.backend.cosine import Cosine, train_lda
from spkphon.backend.frames import FrameScorer
from spkphon.backend.nap import train_nap
from spkphon.backend.plda import train_plda
from spkphon.backend.scorer import Scorer
from spkphon.backend.svm_scorer import SvmScorer, passphrases
from spkphon.backend.vectors import Backend, VectorScorer
from spkphon.errors import SpkphonError
from spkphon.pipeline.job import Job
from spkphon.sharding import added
from spkphon.stages.speech import require_every_word, training_part
from spkphon.takes import ArchivedTakes

Trainer = Callable[[Array, Array], Backend]


def _word_sums(words: int, load: ArchivedTakes) -> tuple[Array]:
    return (sum_by(load.cuts.word, load().values.astype(np.float64), words),)


def _centres(job: Job, vectors: ArchivedTakes, words: int) -> Array:
    (sums,) = added(job.workers(partial(_word_sums, words), vectors.shards(4000)))
    counts, overall = (np.bincount(vectors.cuts.word, minlength=words)[:, None], sums.sum(axis=0) / len(vectors))
    own = (counts > 0) & (job["digit_means"] or job["per_digit"])
    return np.asarray(np.where(own, sums / np.maximum(counts, 1), overall), np.float32)


def _trainer(job: Job, dimension: int, classes: int) -> Trainer:
    if job["kind"] == "nap":
        return partial(train_nap, rank=job.size("nap_dim", job["nap"], dimension))
    # Shrinkage gives the between-class covariance full rank, however few the classes.
    supported = dimension if job["shrinkage"] else min(dimension, classes - 1)
    if job["kind"] == "lda":
        return partial(train_lda, dimension=job.size("lda_dim", job["lda_dim"], supported), shrinkage=job["shrinkage"])
    return partial(train_plda, rank=job.size("plda_rank", job["plda_rank"], supported), shrinkage=job["shrinkage"])


def _train(trainer: Trainer, centres: Array, shard: tuple[ArchivedTakes, Array]) -> Backend:
    load, classes = shard
    vectors = load().values
    vectors -= centres[load.cuts.word]
    return trainer(vectors, classes)


def _vector_scorer(job: Job, vectors: ArchivedTakes, speakers: Array, words: int) -> VectorScorer:
    centres = _centres(job, vectors, words)
    if job["kind"] == "cosine":
        return VectorScorer(centres, [Cosine()], job["backoff"])
    if job["per_digit"]:
        require_every_word(job, vectors)
    classes = speakers * words + vectors.cuts.word  # Yao et al., Section 3.3
    shards = [(vectors[rows], classes[rows]) for _, rows in groups(vectors.cuts.word * job["per_digit"])]
    trainer = _trainer(job, vectors.dimension, min(len(np.unique(own)) for _, own in shards))
    return VectorScorer(centres, list(job.workers(partial(_train, trainer, centres), shards)), job["backoff"])


def _svm_scorer(job: Job, vectors: ArchivedTakes, speakers: Array, words: int) -> SvmScorer:
    everyone = list(groups(speakers))
    share, impostors, owners = max(2, job["impostors"] // len(everyone)), [], []
    for place in sorted(seeded("impostors").permutation(len(everyone))[: max(2, job["impostors"] // share)]):
        speaker, rows = everyone[place]
        phrases, known = passphrases(vectors[rows](), words)
        if known.all():
            impostors.append(phrases[np.sort(seeded(speaker).permutation(len(phrases))[:share])])
            owners += [speaker] * len(impostors[-1])
    if len(impostors) < 2:
        raise SpkphonError(f"'{job.output.system}' needs 2 training speakers who say every word. Add speakers to bkg.")
    nap = job["nap"] and job.size("nap_dim", job["nap"], (len(owners) - len(impostors)) // 2)
    return SvmScorer(np.concatenate(impostors), np.array(owners), np.ones(len(owners), bool), nap, job["svm_cost"])


def make(job: Job) -> Scorer:
    words = len(job.index.vocabulary) if job["unit"] == "digit" else 1
    if "ubm" in job.output.inputs:
        return FrameScorer(job.load("ubm"), job["relevance"], words if job["kind"] == "hilam" else 1)
    vectors, speakers = training_part(job, job.load("vectors"))
    speakers = speakers[vectors.cuts.utterance]
    if job["kind"] != "cosine" and len(np.unique(speakers)) < 2:
        cause = f"'{job.output.system}' needs at least 2 training speakers for its {job['kind']} back end"
        raise SpkphonError(f"{cause}. Add speakers to bkg, or use --set backend.kind=cosine.")
    return (_svm_scorer if job["kind"] == "svm" else _vector_scorer)(job, vectors, speakers, words)
