"""Viterbi training of the aligner: flat start, tied triphones, then LDA+MLLT."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spkphon.align.acoustic import AcousticModel
from spkphon.align.lexicon import SILENCE, SILENCE_STATES, Lexicon
from spkphon.align.transforms import SPLICED_FRAMES, mllt, spliced
from spkphon.align.tying import tie_states
from spkphon.align.vad import is_speech
from spkphon.arrays import Array, groups, ranges, sum_by
from spkphon.discriminants import class_covariances, discriminants
from spkphon.errors import SpkphonError
from spkphon.gmm.bank import Gmm, expanded, flat
from spkphon.gmm.em import train_gmm
from spkphon.sharding import Mapper, added, in_series
from spkphon.takes import Loader

log = logging.getLogger(__name__)

UNALIGNED = -1
_MONOPHONE_SIZES = (1, 1, 1, 2, 2, 4, 4, 4)
_FRAMES_PER_GAUSSIAN = 50
_MOST_PER_STATE = 32
_EARLY_SHARDS = 12


@dataclass
class Shard:
    """Some training utterances."""

    load: Loader
    """Whole utterances."""
    transcripts: list[tuple[int, ...]]
    contexts: Array
    """The present alignment of all their frames."""

    def utterances(self) -> list[Array]:
        """The frames of each, (frames, dim)."""
        return self.load().apart()

    def aligned(self, prepare: Callable[[Array], Array]) -> tuple[Array, Array]:
        """The aligned frames after `prepare`, (frames, any), and their contexts, (frames)."""
        frames = np.concatenate([prepare(utterance) for utterance in self.utterances()])
        kept = self.contexts != UNALIGNED
        return (frames, self.contexts) if kept.all() else (frames[kept], self.contexts[kept])


def states_per_word(utterances: list[Array], word_counts: list[int]) -> int:
    """For whole-word HMMs, from some utterances' frames (count, dim) with log energy first.

    More states tell words apart better, so long as a quickly spoken word still has a frame for each.
    """
    loud_frames = [is_speech(frames[:, 0]).sum() / count for frames, count in zip(utterances, word_counts)]
    return int(np.clip(np.median(loud_frames) / 2, 8, 20))


def _evenly(states: Array, frames: int) -> Array:
    return np.asarray(states[np.arange(frames) * len(states) // max(frames, 1)])


def _flat_start(lexicon: Lexicon, margin: int, shard: Shard) -> Array:
    """Quiet frames over `margin` from a loud one are silence; the transcript's states share the rest evenly."""
    _, _, neighbours, most_states = lexicon.shape
    alignments = []
    for number, (frames, words) in enumerate(zip(shard.utterances(), shard.transcripts)):
        # Every fourth utterance takes the pronunciations in turn, or the rarer ones' states would never be trained.
        turn = number // 4 if number % 4 == 0 else 0
        choices = (lexicon.pronunciations[word] for word in words)
        units = np.concatenate([spoken[turn % len(spoken)] for spoken in choices])
        states = ranges(units * neighbours * most_states, lexicon.states[units])  # as if between silences
        loud_nearby = np.convolve(is_speech(frames[:, 0]), np.ones(2 * margin + 1))
        speech = loud_nearby[margin : margin + len(frames)] > 0
        contexts = np.arange(len(frames)) // 2 % SILENCE_STATES
        contexts[speech] = _evenly(states, int(speech.sum()))
        alignments.append(contexts)
    return np.concatenate(alignments)


def _realign(model: AcousticModel, shard: Shard) -> Array:
    alignments = []
    for frames, words in zip(shard.utterances(), shard.transcripts):
        contexts = model.contexts(model.emissions(frames), words)
        alignments.append(np.full(len(frames), UNALIGNED) if contexts is None else contexts)
    return np.concatenate(alignments)


def _mixture_moments(model: AcousticModel, shard: Shard) -> tuple[Array, Array]:
    frames, contexts = shard.aligned(model.observations)
    return model.gmm.accumulate(frames, model.tying[contexts])


def _context_moments(model: AcousticModel, seen: Array, shard: Shard) -> tuple[Array]:
    frames, contexts = shard.aligned(model.observations)
    return (sum_by(np.searchsorted(seen, contexts), expanded(frames), len(seen)).astype(np.float64),)


def _speech(model: AcousticModel, shard: Shard, prepare: Callable[[Array], Array]) -> tuple[Array, Array]:
    """The frames outside silence, after `prepare`, and their mixtures."""
    frames, contexts = shard.aligned(prepare)
    speech = model.lexicon.units_of(contexts) != SILENCE
    return frames[speech], model.tying[contexts[speech]]


def _lda_moments(model: AcousticModel, width: int, shard: Shard) -> list[Array]:
    frames, mixtures = _speech(model, shard, partial(spliced, width=width))
    count = len(model.self_loops)
    moments = np.bincount(mixtures, minlength=count), sum_by(mixtures, frames, count), frames.T @ frames
    return [moment.astype(np.float64) for moment in moments]


def _class_scatter(model: AcousticModel, shard: Shard) -> tuple[Array]:
    frames, mixtures = _speech(model, shard, model.observations)
    scatter = np.zeros((len(model.self_loops), frames.shape[1], frames.shape[1]))
    for mixture, rows in groups(mixtures):
        scatter[mixture] = frames[rows].T @ frames[rows]
    return (scatter,)


@dataclass
class _Trainer:
    """The model and the alignments, which the steps below improve in turn."""

    model: AcousticModel
    shards: list[Shard]
    mapper: Mapper

    def total(self, task: Callable[..., Sequence[Array]], *arguments: object) -> list[Any]:
        """The sum over shards of task(model, *arguments, shard)."""
        return added(self.mapper(partial(task, self.model, *arguments), self.shards))

    def adopt(self, aligner: Callable[[Shard], Array]) -> None:
        """Replace every shard's alignment."""
        alignments = self.mapper(aligner, self.shards)
        self.shards = [replace(shard, contexts=new) for new, shard in zip(alignments, self.shards)]
        if all((shard.contexts == UNALIGNED).all() for shard in self.shards):
            raise SpkphonError("no training recording is long enough for its words. Check the transcripts.")

    def realign(self) -> None:
        """Align the shards with the present model."""
        self.adopt(partial(_realign, self.model))

    def contexts(self) -> Array:
        """Those of all aligned frames."""
        contexts = np.concatenate([shard.contexts for shard in self.shards])
        return np.asarray(contexts[contexts != UNALIGNED])

    def estimate(self, size: int, iterations: int = 1) -> None:
        """Fit the mixtures, grown to `size` Gaussians, and the self-loops to the present alignment."""

        def accumulate(gmm: Gmm, _: bool) -> tuple[Array, Array]:
            self.model = replace(self.model, gmm=gmm)
            moments, objective = self.total(_mixture_moments)
            return moments, objective

        gmm, objectives = train_gmm(self.model.gmm, accumulate, size, iterations, 1, _FRAMES_PER_GAUSSIAN)
        contexts = self.contexts()
        mixtures, count = self.model.tying[contexts], len(gmm.weights)
        stays = np.bincount(mixtures[1:], contexts[1:] == contexts[:-1], count)
        visits = np.bincount(mixtures, minlength=count)
        loops = (stays + 3) / (visits + 4)  # 0.75 for a state that is never seen
        self.model = replace(self.model, gmm=gmm, self_loops=np.clip(loops, 0.05, 0.99))
        log.debug("%d states, %d Gaussians: %.3f a frame", count, np.count_nonzero(gmm.weights), objectives[-1])

    def restart(self, tying: Array, dimension: int) -> None:
        """Begin again with one flat Gaussian for each tied state; the alignments stay."""
        count = int(tying.max()) + 1
        self.model = replace(self.model, tying=tying, gmm=flat(count, dimension), self_loops=np.full(count, 0.75))

    def tie(self, senones: int) -> None:
        """Grow the decision trees, up to `senones` leaves."""
        seen, dimension = np.unique(self.contexts()), self.model.gmm.means.shape[2]
        (moments,) = self.total(_context_moments, seen)
        self.restart(tie_states(self.model.lexicon, seen, moments, senones), dimension)

    def project(self, statics: int, dimension: int) -> None:
        """Move to `dimension` features made from spliced ones by LDA and then MLLT; tied states are the classes."""
        counts, sums, scatter = self.total(_lda_moments, statics * SPLICED_FRAMES)
        _, between, within = class_covariances(counts, sums, scatter)
        _, directions = discriminants(between, within)
        lda = directions[:, :dimension]
        self.model = replace(self.model, projection=lda.astype(np.float32))
        (scatters,) = self.total(_class_scatter)
        sums, size = sums @ lda, lda.shape[1]
        scatters -= sums[:, :, None] * sums[:, None, :] / np.maximum(counts, 1)[:, None, None]
        # LDA made the pooled covariance the identity, which is the prior for states with few frames.
        covariances = (scatters + size * np.eye(size)) / (counts + size)[:, None, None]
        self.model = replace(self.model, projection=(lda @ mllt(counts, covariances).T).astype(np.float32))
        self.restart(self.model.tying, size)


def train_aligner(
    lexicon: Lexicon,
    shards: list[Shard],
    *,
    dimension: int,
    statics: int,
    senones: int,
    gaussians: int,
    lda_dim: int,
    margin: int,
    mapper: Mapper = in_series,
) -> AcousticModel:
    """Frames have `dimension` values: log energy first, `statics` static ones in all, then deltas.

    Monophones are trained on a sample of the shards, then tied triphones, and last the same in LDA+MLLT's space.
    `senones` and `gaussians` are ceilings for the whole model.
    """
    model = AcousticModel(lexicon, lexicon.untied(), flat(1, dimension), np.zeros(1))
    trainer = _Trainer(model, shards[:_EARLY_SHARDS], mapper)
    trainer.restart(model.tying, dimension)
    trainer.adopt(partial(_flat_start, lexicon, margin))
    for size in _MONOPHONE_SIZES:
        trainer.estimate(size)
        trainer.realign()
    if lexicon.contextual:
        trainer.tie(senones)
        trainer.estimate(4)
    if lexicon.contextual or len(shards) > _EARLY_SHARDS:
        trainer.shards = shards
        trainer.realign()
    trainer.project(statics, lda_dim)
    if lexicon.contextual:
        trainer.tie(senones)
    size = int(np.clip(gaussians // len(trainer.model.self_loops), 1, _MOST_PER_STATE))
    trainer.estimate(min(size, 4))
    trainer.realign()
    trainer.estimate(size, iterations=3)
    return trainer.model
