"""Reading audio as mono samples at int16 scale, and refusing audio that holds no usable signal."""

import hashlib
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile
import soxr

from spkphon.arrays import Array
from spkphon.errors import SpkphonError

SUFFIXES = {".wav", ".flac", ".sph", ".ogg", ".mp3", ".opus"}
FULL_SCALE = 32768.0
MAX_SECONDS = 120.0
MIN_SECONDS_PER_WORD = 0.1
MIN_RATE, MAX_RATE = 8000, 192000
_SILENT_DEVIATION = 2.0
# Programs that write a WAV to a pipe cannot know its length, and claim one at least this large.
_UNKNOWN_LENGTH = 0x7FFF0000

Defect = Literal["missing", "broken", "silent", "short", "duplicate"]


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

    def read(self, rate: int | None = None) -> tuple[Array, int]:
        """The samples and their rate, resampled if `rate` is given."""
        if not Path(self.path).is_file():
            raise AudioError("missing", f"{self.path} does not exist. Correct the path or remove the entry.")
        try:
            with soundfile.SoundFile(self.path) as file:
                samples, own_rate = self._samples(file), file.samplerate
        except soundfile.SoundFileError as error:
            raise self._unreadable(error) from None
        return resampled(samples, own_rate, rate or own_rate), rate or own_rate

    def _broken(self, cause: str, remedy: str = "Copy or record it again") -> AudioError:
        return AudioError("broken", f"{self.path} {cause}. {remedy}.")

    def _header(self) -> bytes:
        with Path(self.path).open("rb") as file:
            return file.read(1024)

    def _unreadable(self, error: Exception) -> AudioError:
        header = self._header()
        if not header:
            return self._broken("is empty")
        if b"shorten" in header:
            return self._broken("is shorten-compressed SPHERE", "Convert it with `sph2pipe -f wav`")
        reason = str(getattr(error, "error_string", error)).rstrip(".")
        return self._broken(f"is unreadable or truncated ({reason})", "Use WAV, FLAC, SPHERE, Ogg or MP3")

    def _is_cut_short(self, file: soundfile.SoundFile) -> bool:
        """libsndfile reads what is there without complaint, so ask what the header promised."""
        if file.format == "NIST":
            promised = re.search(rb"sample_count -i (\d+)", self._header())
            return promised is not None and int(promised[1]) > file.frames
        if file.format == "OGG":
            return bool(file.frames >= 2**62 or re.search("lacks an end-of-stream|Junk after", file.extra_info))
        sizes = re.search(r"data *: (\d+) \(should be (\d+)\)", file.extra_info)
        return sizes is not None and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_LENGTH

    def _samples(self, file: soundfile.SoundFile) -> Array:
        rate = file.samplerate
        if not MIN_RATE <= rate <= MAX_RATE:
            raise self._broken(f"is sampled at {rate} Hz", f"Use audio from {MIN_RATE} to {MAX_RATE} Hz")
        if self._is_cut_short(file):
            raise self._broken("is truncated")
        first, last = round(self.start * rate), file.frames if self.end is None else round(self.end * rate)
        if last > file.frames + rate // 2 or (first and first >= file.frames):
            raise self._broken(f"ends at {file.frames / rate:.2f} s, before the segment", "Correct its times")
        count = min(last, file.frames) - first
        if count > MAX_SECONDS * rate:
            cause = f"lasts {count / rate:.0f} s, and the limit is {MAX_SECONDS:.0f} s"
            raise self._broken(cause, "Cut it, or list its parts in a `segments` file")
        if first:
            file.seek(first)
        channels = file.read(count, dtype="float32", always_2d=True)
        slack = rate // 5 if file.format == "MP3" else 0  # an MP3's length can be an estimate
        if len(channels) < count - slack:
            raise self._broken("is truncated")
        if not len(channels):
            raise self._broken("is empty")
        if not np.isfinite(channels).all():
            raise self._broken("holds samples that are not numbers")
        mono = channels[:, 0] if file.channels == 1 else channels.mean(axis=1)
        return np.asarray(mono * np.float32(FULL_SCALE))


def resampled(samples: Array, rate: float, new_rate: float) -> Array:
    return samples if rate == new_rate else np.asarray(soxr.resample(samples, rate, new_rate))


def samples_of(values: Array, rate: int, new_rate: int) -> Array:
    """As Recording.read, for int16 or float values (samples) or (samples, channels) that are in memory."""
    values = np.asarray(values)
    sound = (values.dtype == np.int16 or values.dtype.kind == "f") and values.ndim in (1, 2) and values.size
    if not (sound and MIN_RATE <= rate <= MAX_RATE and len(values) <= MAX_SECONDS * rate and np.isfinite(values).all()):
        raise AudioError(
            "broken",
            f"expected up to {MAX_SECONDS:.0f} s of finite int16 or float samples at {MIN_RATE} Hz or more,"
            f" got {values.dtype} of shape {values.shape} at {rate} Hz.",
        )
    mono = values.reshape(len(values), -1).mean(axis=1, dtype=np.float32)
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


def probe(recording: Recording, words: int) -> Probe | AudioError:
    """Decode a recording in full, to learn what it is or what is wrong with it."""
    try:
        samples, rate = recording.read()
        require_signal(recording.path, samples, rate, words)
    except AudioError as error:
        return error
    except OSError as error:
        return AudioError("broken", f"{recording.path}: {error.strerror}. Check its permissions.")
    return Probe(rate, len(samples) / rate, hashlib.sha256(samples.data).hexdigest()[:32])


def write_audio(path: Path, samples: Array, rate: int) -> None:
    """Write 16-bit WAV or SPHERE. Python does the writing, so that a full disk is reported as one."""
    buffer = io.BytesIO()
    pcm = np.clip(np.rint(samples), -FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
    soundfile.write(buffer, pcm, rate, format="NIST" if path.suffix == ".sph" else "WAV", subtype="PCM_16")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(buffer.getbuffer())
