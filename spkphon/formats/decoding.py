"""Opening an audio file: by libsndfile where it can read the whole file, and otherwise by FFmpeg."""

import io
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
import soundfile

from spkphon.arrays import Array

# Only these are opened, since FFmpeg would also follow a playlist to other files and hosts.
_FFMPEG_OPTIONS = {"format_whitelist": "aac,amr,asf,caf,flac,matroska,mov,mp3,ogg,wav", "protocol_whitelist": "none"}
# Programs that write a WAV to a pipe cannot know its length, and claim one at least this large.
_UNKNOWN_BYTES = 0x7FFF0000
_UNKNOWN_FRAMES = 2**62
_CODEC_DELAY_SECONDS = 0.25


class Undecodable(Exception):
    def __init__(self, cause: str, remedy: str = "Copy or record it again") -> None:
        super().__init__(f"{cause}. {remedy}")


@dataclass
class Sound:
    rate: int
    frames: int
    block: Callable[[int, int], Array]
    """From a first frame and a count to float32 (frames, channels), between -1 and 1."""
    plain_wav: bool = False
    """Whether it is 16-bit mono WAV with a true header, which Kaldi reads as it is."""


def _header(path: str) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(1024)


def _is_cut_short(file: soundfile.SoundFile, path: str) -> bool:
    """libsndfile reads what is there without complaint, so ask what the header promised."""
    if file.format == "NIST":
        promised = re.search(rb"sample_count -i (\d+)", _header(path))
        return promised is not None and int(promised[1]) > file.frames
    if file.format == "OGG":
        return bool(file.frames >= _UNKNOWN_FRAMES or re.search("lacks an end-of-stream|Junk after", file.extra_info))
    sizes = re.search(r"data *: (\d+) \(should be (\d+)\)", file.extra_info)
    return sizes is not None and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_BYTES


def _from_libsndfile(file: soundfile.SoundFile) -> Sound:
    def block(first: int, count: int) -> Array:
        try:
            if first:
                file.seek(first)
            values: Array = file.read(count, dtype="float32", always_2d=True)
        except soundfile.SoundFileError:
            raise Undecodable("is damaged or truncated") from None
        if len(values) < count:
            raise Undecodable("is truncated")
        return values

    plain = (file.format, file.subtype, file.channels) == ("WAV", "PCM_16", 1) and "should be" not in file.extra_info
    return Sound(file.samplerate, file.frames, block, plain)


def _promised_seconds(container: Any, path: str) -> float:
    """The length that the header states, or 0 where FFmpeg only guesses one from the size of the file."""
    stream, kind = container.streams.audio[0], container.format.name
    # The header that gives an MP3's length also gives its encoder's delay, and so a start after 0.
    if kind in ("aac", "amr", "wav") or (kind == "mp3" and not stream.start_time):
        return 0.0
    if kind == "mp3":  # FFmpeg distrusts that header in a file with long tags
        return float(soundfile.info(path).duration)
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return float(container.duration or 0) / 1e6 if len(container.streams) == 1 else 0.0


def _coded_frames(container: Any) -> Iterator[Any]:
    """The frames of the first audio track. An MP3 may end in tags or padding, which are no damage."""
    import av

    failure = None
    for packet in container.demux(audio=0):
        try:
            frames = packet.decode()
        except av.InvalidDataError as error:
            frames, failure = [], error
        if failure and (frames or container.format.name != "mp3"):
            raise failure
        yield from frames


def _decode_into(spool: IO[bytes], path: str, most_seconds: float) -> tuple[int, int, int]:
    """Writes float32 frames until there are more than `most_seconds`. Returns the rate, frames and channels."""
    import av

    rate = frames = channels = 0
    to_floats = av.AudioResampler("flt")
    try:
        with (
            Path(path).open("rb") as file,
            av.open(file, "r", container_options=_FFMPEG_OPTIONS, metadata_errors="ignore") as container,
        ):
            if not container.streams.audio:
                raise Undecodable("holds no audio track")
            promised = _promised_seconds(container, path)
            for coded in _coded_frames(container):
                if frames and (rate, channels) != (coded.sample_rate, coded.layout.nb_channels):
                    raise Undecodable("changes its rate or channels part of the way through", "Convert it to WAV")
                rate, channels = coded.sample_rate, coded.layout.nb_channels
                for frame in to_floats.resample(coded):
                    spool.write(frame.to_ndarray().tobytes())
                    frames += frame.samples
                if frames > most_seconds * rate:
                    return rate, frames, channels
    except (av.FFmpegError, soundfile.SoundFileError, ValueError):
        raise Undecodable("is unreadable or truncated", "Use WAV, FLAC, SPHERE, Ogg, MP3, M4A, AAC or WebM") from None
    if not frames:
        raise Undecodable("is empty")
    if frames / rate < promised - _CODEC_DELAY_SECONDS:
        raise Undecodable("is truncated")
    return rate, frames, channels


def _from_array(values: Array, rate: int) -> Sound:
    return Sound(rate, len(values), lambda first, count: np.array(values[first : first + count]))


@lru_cache(maxsize=32)
def _spooled(path: str, _version: tuple[int, int]) -> Sound:
    """Compressed audio cannot be sought exactly, so a long file is decoded once, to disk, for all its segments."""
    with tempfile.TemporaryFile() as spool:
        rate, frames, channels = _decode_into(spool, path, np.inf)
        spool.flush()
        return _from_array(np.memmap(spool, np.float32, "r", shape=(frames, channels)), rate)


def _from_ffmpeg(path: str, most_seconds: float | None) -> Sound:
    header = _header(path)
    if not header:
        raise Undecodable("is empty")
    if header.startswith(b"NIST") and b"shorten" in header:
        raise Undecodable("is shorten-compressed SPHERE", "Convert it with `sph2pipe -f wav`")
    if most_seconds is None:
        status = Path(path).stat()
        return _spooled(path, (status.st_size, status.st_mtime_ns))
    spool = io.BytesIO()
    rate, frames, channels = _decode_into(spool, path, most_seconds)
    return _from_array(np.frombuffer(spool.getbuffer(), np.float32).reshape(frames, channels), rate)


@contextmanager
def opened(path: str, offset: int = 0, most_seconds: float | None = None) -> Iterator[Sound]:
    """The file, or the WAV that begins at `offset` in an archive. Decoding may stop once past `most_seconds`."""
    with Path(path).open("rb", buffering=0) as raw:
        raw.seek(offset)
        try:
            file = soundfile.SoundFile(os.dup(raw.fileno()))
        except soundfile.SoundFileError:
            if offset:
                raise Undecodable(f"holds no WAV at byte {offset}", "Correct the offset") from None
            file = None
    if file is not None:
        with file:
            if _is_cut_short(file, path):
                raise Undecodable("is truncated")
            # libsndfile stops at the length that it expects: a guess for MP3, and unknown for what a pipe wrote.
            if offset or (file.format != "MP3" and 0 < file.frames < _UNKNOWN_FRAMES):
                yield _from_libsndfile(file)
                return
    yield _from_ffmpeg(path, most_seconds)
