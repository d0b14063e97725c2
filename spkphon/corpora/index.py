"""A validated corpus as arrays, which is how every stage after the first sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low

import numpy as np
import polars as pl

from spkphon.arrays import Array, offsets
from spkphon.corpora.corpus import Corpus, TrialList, set_order
from spkphon.formats.audio import Probe, Recording
from spkphon.hashing import digest
from spkphon.tags import stored

HIGHEST_DEFAULT_RATE = 16000


@stored("trials")
@dataclass
class Trials:
    """Utterances are rows of the index; `model` counts into `models`."""

    set: str
    models: list[str]
    enrolled: Array
    enrolled_counts: Array
    model: Array
    test: Array
    target: Array

    @cached_property
    def enrolments(self) -> list[Array]:
        """The utterances of each model."""
        return np.split(self.enrolled, offsets(self.enrolled_counts)[1:])[:-1]

    @cached_property
    def model_row(self) -> Array:
        """An utterance of each model, which gives its speaker, gender and channel."""
        return self.enrolled[offsets(self.enrolled_counts)[:-1]]


@stored("index")
@dataclass
class Index:
    """One row for each utterance, by set and then bytewise by id."""

    ids: Array
    speakers: Array
    genders: Array
    sets: Array
    sessions: Array
    channels: Array
    paths: list[str]
    starts: Array
    ends: Array
    audio_channels: Array
    """The channel of the file that is heard, or -1 for the mix of all."""
    archive_offsets: Array
    plain_wav: Array
    """Whether Kaldi can read the file as it is."""
    seconds: Array
    vocabulary: list[str]
    words: Array
    word_counts: Array
    rate: int
    trials: dict[str, Trials]
    notes: list[str]
    synthetic: bool
    published_counts: bool
    true_boundaries: str | None
    audio_key: str
    """Equal for corpora that sound the same, however their files are laid out."""

    @cached_property
    def speaker_numbers(self) -> Array:
        """(utterances), counted from 0."""
        return np.unique(self.speakers, return_inverse=True)[1]

    @cached_property
    def transcripts(self) -> list[tuple[int, ...]]:
        words, bounds = self.words.tolist(), offsets(self.word_counts).tolist()
        return [tuple(words[start:end]) for start, end in zip(bounds, bounds[1:])]

    @cached_property
    def set_names(self) -> list[str]:
        return sorted(np.unique(self.sets).tolist(), key=set_order)

    @cached_property
    def gender_names(self) -> list[str]:
        """Male first, as in the papers' cells. Some speakers, or all, may have neither."""
        return [gender for gender in "mf" if gender in self.genders]

    def rows(self, sets: list[str]) -> Array:
        """The utterances of these sets."""
        return np.flatnonzero(np.isin(self.sets, sets))

    def recording(self, row: int) -> Recording:
        end, channel = float(self.ends[row]), int(self.audio_channels[row])
        return Recording(
            self.paths[row],
            float(self.starts[row]),
            None if np.isnan(end) else end,
            None if channel < 0 else channel,
            int(self.archive_offsets[row]),
        )

    def spelt(self, words: tuple[int, ...] | list[int]) -> str:
        return " ".join(self.vocabulary[word] for word in words)

    def model_genders(self, trials: Trials) -> Array:
        """The gender of each trial, which is that of its model."""
        return np.asarray(self.genders[trials.model_row][trials.model])


def _numbered(lists: TrialList, row_of: dict[str, int]) -> Trials:
    models = sorted(lists.enroll)

    def numbers(column: str, number_of: dict[str, int]) -> Array:
        return lists.trials[column].replace_strict(number_of, return_dtype=pl.Int32).to_numpy().astype(np.int32)

    return Trials(
        lists.set,
        models,
        np.array([row_of[name] for model in models for name in sorted(lists.enroll[model])], np.int32),
        np.array([len(lists.enroll[model]) for model in models], np.int32),
        numbers("model", {model: number for number, model in enumerate(models)}),
        numbers("test", row_of),
        lists.trials["target"].to_numpy(),
    )


def working_rate(probes: Iterable[Probe], chosen: int | None) -> int:
    """By default the highest rate that more than half of the recordings reach."""
    return chosen or min(HIGHEST_DEFAULT_RATE, median_low([probe.rate for probe in probes] or [HIGHEST_DEFAULT_RATE]))


def build_index(corpus: Corpus, probes: dict[str, Probe], rate: int) -> Index:
    utterances = sorted(corpus.utterances, key=lambda utterance: (set_order(utterance.set), utterance.id))
    ids = [utterance.id for utterance in utterances]
    recordings = [utterance.recording for utterance in utterances]
    vocabulary = sorted({word for utterance in utterances for word in utterance.words})
    number_of = {word: number for number, word in enumerate(vocabulary)}
    row_of = {name: row for row, name in enumerate(ids)}

    def column(field: str) -> Array:
        return np.array([getattr(utterance, field) for utterance in utterances])

    return Index(
        ids=column("id"),
        speakers=column("speaker"),
        genders=column("gender"),
        sets=column("set"),
        sessions=column("session"),
        channels=column("channel"),
        paths=[recording.path for recording in recordings],
        starts=np.array([recording.start for recording in recordings]),
        ends=np.array([recording.end for recording in recordings], float),
        audio_channels=np.array([-1 if recording.channel is None else recording.channel for recording in recordings]),
        archive_offsets=np.array([recording.offset for recording in recordings]),
        plain_wav=np.array([probes[name].plain_wav for name in ids]),
        seconds=np.array([probes[name].seconds for name in ids]),
        vocabulary=vocabulary,
        words=np.array([number_of[word] for utterance in utterances for word in utterance.words], np.int32),
        word_counts=np.array([len(utterance.words) for utterance in utterances], np.int32),
        rate=rate,
        trials={name: _numbered(corpus.lists[name], row_of) for name in sorted(corpus.lists)},
        notes=corpus.notes,
        synthetic=corpus.synthetic,
        published_counts=corpus.published_counts,
        true_boundaries=str(corpus.true_boundaries) if corpus.true_boundaries else None,
        audio_key=digest(rate, ids, [(probes[name].digest, probes[name].rate) for name in ids]),
    )
