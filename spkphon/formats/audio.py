"""Reading audio as mono samples at int16 scale, and refusing audio that holds no usable signal."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile
import soxr

from spkphon.arrays import Array
from spkphon.errors import SpkphonError, plural
from spkphon.formats.decoding import Sound, Undecodable, opened

SUFFIXES = {".wav", ".flac", ".sph", ".ogg", ".mp3", ".opus", ".m4a", ".mp4", ".aac", ".webm", ".amr", ".gsm"}
FULL_SCALE = 32768.0
MAX_SECONDS = 120.0
MIN_SECONDS_PER_WORD = 0.1
MIN_RATE, MAX_RATE = 8000, 192000
_SILENT_DEVIATION = 2.0
_OVERSHOOT_SECONDS = 0.5  # as in Kaldi's extract-segments

Defect = Literal["missing", "broken", "silent", "short", "duplicate", "narrowband"]


class AudioError(SpkphonError):
    def __init__(self, defect: Defect, message: str) -> None:
        super().__init__(defect, message)
        self.defect = defect

    def __str__(self) -> str:
        return str(self.args[1])


@dataclass(frozen=True)
class Recording:
    """A file, or its part between two times in seconds."""

    path: str
    start: float = 0.0
    end: float | None = None
    channel: int | None = None
    """Counted from 0. By default the channels are mixed."""
    offset: int = 0
    """The byte at which the audio begins, in a Kaldi archive."""

    def read(self, rate: int | None = None) -> tuple[Array, int]:
        """The samples and their rate, which is the file's own unless `rate` is given."""
        with self.opened() as sound:
            samples = self.samples(sound)
        return resampled(samples, sound.rate, rate or sound.rate), rate or sound.rate

    def own_rate(self) -> int:
        with self.opened() as sound:
            return sound.rate

    def channel_count(self) -> int:
        with self.opened(most_seconds=0) as sound:
            return int(sound.block(0, 0).shape[1])

    @contextmanager
    def opened(self, most_seconds: float = MAX_SECONDS) -> Iterator[Sound]:
        if not os.path.isfile(self.path):  # noqa: PTH113
            remedy = "Write / between folders, not \\" if "\\" in self.path else "Correct the path or remove the entry"
            raise AudioError("missing", f"{self.path} does not exist. {remedy}.")
        is_whole = not self.start and self.end is None
        try:
            with opened(self.path, self.offset, most_seconds if is_whole else None) as sound:
                if not MIN_RATE <= sound.rate <= MAX_RATE:
                    raise Undecodable(f"is sampled at {sound.rate} Hz", f"Use audio from {MIN_RATE} to {MAX_RATE} Hz")
                yield sound
        except Undecodable as error:
            raise AudioError("broken", f"{self.path} {error}.") from None

    def samples(self, sound: Sound, most_seconds: float = MAX_SECONDS) -> Array:
        rate = sound.rate
        first = round(self.start * rate)
        last = sound.frames if self.end is None else round(self.end * rate)
        if last > sound.frames + _OVERSHOOT_SECONDS * rate or (first and first >= sound.frames):
            raise Undecodable(f"ends at {sound.frames / rate:.2f} s, before the segment", "Correct its times")
        count = min(last, sound.frames) - first
        if count > most_seconds * rate:
            cause = f"is too long for one utterance: the limit is {most_seconds:.0f} s"
            raise Undecodable(cause, "Cut it, or list its parts in a `segments` file")
        if count <= 0:
            raise Undecodable("is empty")
        channels = sound.block(first, count)
        if not np.isfinite(channels).all():
            raise Undecodable("holds samples that are not numbers")
        if self.channel is not None and self.channel >= channels.shape[1]:
            cause = f"has no channel {self.channel}"
            raise Undecodable(cause, f"Count its {plural(channels.shape[1], 'channel')} from 0, as Kaldi does")
        mono = _mixed(channels) if self.channel is None else channels[:, self.channel]
        return np.asarray(mono * np.float32(FULL_SCALE))


def _mixed(channels: Array) -> Array:
    """(samples, channels) to (samples,): the mean, or the loudest channel if they cancel, as an inverted one does."""
    if channels.shape[1] == 1:
        return channels[:, 0]
    mean, powers = channels.mean(axis=1), channels.var(axis=0)
    power_if_unrelated = powers.mean() / len(powers)
    return np.asarray(channels[:, powers.argmax()] if mean.var() < power_if_unrelated / 4 else mean)


def resampled(samples: Array, rate: float, new_rate: float) -> Array:
    return samples if rate == new_rate else np.asarray(soxr.resample(samples, rate, new_rate))


def samples_of(values: Array, rate: int, new_rate: int) -> Array:
    """As Recording.read, for int16 or float values in memory: (samples,), or with channels first or last."""
    values = np.asarray(values)
    if values.ndim == 2 and len(values) < values.shape[1]:
        values = values.T
    sound = (values.dtype == np.int16 or values.dtype.kind == "f") and values.ndim in (1, 2) and values.size
    if not (sound and MIN_RATE <= rate <= MAX_RATE and len(values) <= MAX_SECONDS * rate and np.isfinite(values).all()):
        raise AudioError(
            "broken",
            f"expected up to {MAX_SECONDS:.0f} s of finite int16 or float samples at {MIN_RATE} Hz or more,"
            f" got {values.dtype} of shape {values.shape} at {rate} Hz.",
        )
    mono = _mixed(values.reshape(len(values), -1).astype(np.float32))
    return resampled(mono * np.float32(1 if values.dtype == np.int16 else FULL_SCALE), rate, new_rate)


def require_signal(name: str, samples: Array, rate: int, words: int) -> None:
    if len(samples) < MIN_SECONDS_PER_WORD * words * rate:
        cause = f"lasts {len(samples) / rate:.2f} s, too short for {words} word(s)"
        raise AudioError("short", f"{name} {cause}. Check the recording and its text.")
    if samples.std() < _SILENT_DEVIATION:
        raise AudioError("silent", f"{name} is silent. Record it again or remove it.")


@dataclass(frozen=True)
class Probe:
    rate: int
    seconds: float
    digest: str
    plain_wav: bool


def probe(recording: Recording, words: int) -> Probe | AudioError:
    """Decode a recording in full, to learn what it is or what is wrong with it."""
    try:
        with recording.opened() as sound:
            samples = recording.samples(sound)
        require_signal(recording.path, samples, sound.rate, words)
    except AudioError as error:
        return error
    except OSError as error:
        return AudioError("broken", f"{recording.path}: {error.strerror}. Check its permissions.")
    return Probe(sound.rate, len(samples) / sound.rate, hashlib.sha256(samples.data).hexdigest()[:32], sound.plain_wav)


def encoded(samples: Array, rate: int, container: str = "WAV") -> bytes:
    buffer = io.BytesIO()
    pcm = np.clip(np.rint(samples), -FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
    soundfile.write(buffer, pcm, rate, format=container, subtype="PCM_16")
    return buffer.getvalue()


def write_audio(path: Path, samples: Array, rate: int) -> None:
    """Write 16-bit WAV or SPHERE. Python does the writing, so that a full disk is reported as one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(samples, rate, "NIST" if path.suffix == ".sph" else "WAV"))
