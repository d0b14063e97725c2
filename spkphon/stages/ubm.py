"""Stage 4: background models."""

from spkphon.pipeline.job import Job
from spkphon.speaker.background import Background, train_background
from spkphon.stages.speech import FRAMES_PER_SHARD, cut_speech, require_every_word, training_part

_FRAMES_PER_GAUSSIAN = 50


def make(job: Job) -> Background:
    speech, _ = training_part(job, cut_speech(job))
    words = len(job.index.vocabulary) if job["per_digit"] else 1
    if job["per_digit"]:
        require_every_word(job, speech)
    supported = speech.lengths.sum() // (words * job["states"] * _FRAMES_PER_GAUSSIAN)
    return train_background(
        speech.shards(FRAMES_PER_SHARD),
        dimension=speech.dimension,
        components=job.size("ubm_components", job["components"], supported),
        iterations=job["iterations"],
        min_posterior=job["min_posterior"],
        words=words,
        states=job["states"],
        adapted=job["adapted"],
        mapper=job.workers,
    )
