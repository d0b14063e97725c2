"""How stages find their speech: features cut into takes, with the speaker of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spkphon.arrays import Array, ranges
from spkphon.corpora.index import Index
from spkphon.errors import SpkphonError
from spkphon.features.frontend import FrontEnd
from spkphon.pipeline.job import Job
from spkphon.pipeline.plan import Output
from spkphon.sharding import Result, split
from spkphon.takes import ArchivedTakes, Cuts

FRAMES_PER_SHARD = 40_000


def frontend_of(features: Output, index: Index) -> FrontEnd:
    return FrontEnd(index.rate, **features.settings["features"])


@dataclass
class Copies:
    """The utterances of a features output: those of the index, in its order, and then their augmented copies."""

    origin: Array
    speed: Array
    distortion: Array

    @staticmethod
    def of(features: Output, index: Index) -> "Copies":
        parts = [(np.arange(len(index.ids)), 1.0, 0)]
        if augment := features.settings.get("augment"):
            variants = [
                (s, d) for s in dict.fromkeys([1.0, *augment["speeds"]]) for d in range(augment["distorted_copies"] + 1)
            ]
            parts += [(index.rows(augment["sets"]), *variant) for variant in variants[1:]]
        rows, speeds, distortions = zip(*parts)
        counts = [len(part) for part in rows]
        return Copies(np.concatenate(rows), np.repeat(speeds, counts), np.repeat(distortions, counts))

    def keys(self, index: Index) -> list[str]:
        named = zip(index.ids[self.origin].tolist(), self.speed.tolist(), self.distortion.tolist())
        return [name if (speed, copy) == (1, 0) else f"{name}-sp{speed:g}-{copy}" for name, speed, copy in named]

    def speakers(self, index: Index) -> Array:
        """A number for each; every speed makes new speakers."""
        speeds = np.unique(np.where(self.speed == 1, 0, self.speed), return_inverse=True)[1]
        return np.asarray(index.speaker_numbers[self.origin] + speeds * (index.speaker_numbers.max() + 1))

    def carried_over(self, cuts: Cuts) -> Cuts:
        first, counts = cuts.spans(self.origin)
        utterance = np.repeat(np.arange(len(self.origin)), counts)
        cuts, speed = cuts[ranges(first, counts)], self.speed[utterance]
        return replace(cuts, utterance=utterance, start=cuts.start / speed, end=cuts.end / speed)


def cut_speech(job: Job, output: Output | None = None) -> ArchivedTakes:
    """The frames of every segment, for an output that has `features` and `cuts` among its inputs."""
    inputs = (output or job.output).inputs
    cuts = Copies.of(inputs["features"], job.index).carried_over(job.store.load(inputs["cuts"])["cuts"])
    features: ArchivedTakes = job.store.load(inputs["features"])
    return features.cut(cuts, frontend_of(inputs["features"], job.index).shift)


def training_part(job: Job, takes: ArchivedTakes) -> tuple[ArchivedTakes, Array]:
    """The takes of the job's `sets` and `gender`, and the speaker of every utterance."""
    index, copies = job.index, Copies.of(job.output.inputs["features"], job.index)
    trains = np.isin(index.sets, job["sets"]) & ((index.genders == job["gender"]) | (not job["gender"]))
    chosen = takes[trains[copies.origin[takes.cuts.utterance]]]
    if not len(chosen):
        remedy = "Turn off training.by_gender, or add speakers" if job["gender"] else "Check the transcripts"
        raise SpkphonError(f"'{job.output.system}' has no training speech {job['gender']}".rstrip() + f". {remedy}.")
    return chosen, copies.speakers(index)


def require_every_word(job: Job, takes: ArchivedTakes) -> None:
    if lacking := sorted(set(range(len(job.index.vocabulary))) - set(takes.cuts.word.tolist())):
        cause = f"'{job.output.system}' needs a model of '{job.index.spelt(lacking)}', which its training speech lacks"
        raise SpkphonError(f"{cause}. Add recordings, or turn off ubm.per_digit or training.by_gender.")


def _on_each(task: Callable[[Array, Any], Result], shard: tuple[ArchivedTakes, list[Any]]) -> list[Result]:
    load, prompts = shard
    return [task(frames, words) for frames, words in zip(load().apart(), prompts)]


def each_utterance(
    job: Job, whole: ArchivedTakes, task: Callable[[Array, Any], Result], prompts: Sequence[Any] | None = None
) -> list[Result]:
    """task(frames, prompt) for each utterance, in order. The prompts are by default the transcripts."""
    prompts = prompts or [job.index.transcripts[row] for row in whole.cuts.utterance]
    shards = [(whole[rows], [prompts[row] for row in rows]) for rows in split(np.arange(len(whole)), 150)]
    return [result for results in job.workers(partial(_on_each, task), shards) for result in results]


def numbered(by_utterance: list[Cuts | None]) -> Cuts:
    return Cuts.joined(replace(cuts, utterance=cuts.utterance + row) for row, cuts in enumerate(by_utterance) if cuts)
