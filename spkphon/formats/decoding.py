"""Opening an audio file: by libsndfile where it can read the whole file, and otherwise by FFmpeg."""

import io
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import soundfile

from spkphon.arrays import Array
from spkphon.formats.audio_lengths import TAG, UNKNOWN_FRAMES, bytes_at, is_chained, is_cut_short, runs_past_its_header

# Only these are opened, since FFmpeg would also follow a playlist to other files and hosts.
_FFMPEG_FORMATS = "aac,aiff,amr,asf,caf,flac,gsm,matroska,mov,mp3,ogg,wav"
_FFMPEG_OPTIONS = {"format_whitelist": _FFMPEG_FORMATS, "protocol_whitelist": "none"}
# libsndfile only guesses the length of an MP3, and merely opening one can print warnings that name no file.
_MPEG_START = re.compile(rb"ID3|\xff[\xe0-\xff]")
_MP3_FIRST_FRAMES = 4
_AMR_PAUSE_BYTES, _AMR_FRAMES_A_SECOND = 6, 50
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


def _container(file: IO[bytes], kind: str | None = None) -> Any:
    import av

    return av.open(file, "r", kind, container_options=_FFMPEG_OPTIONS)


def _track(container: Any) -> Any:
    """The audio track that a player would play."""
    tracks = container.streams.audio
    if not tracks:
        raise Undecodable("holds no audio track")
    chosen = (
        tracks if len(tracks) == 1 else [track for track in tracks if track.disposition & track.disposition.default]
    )
    if len(chosen) != 1:
        cause = f"holds {len(tracks)} audio tracks, and does not mark just one as the default"
        raise Undecodable(cause, "Save the one with the speech as a file of its own")
    return chosen[0]


def _stated_by_mp3(path: str) -> float:
    """FFmpeg distrusts the header of a file that long tags make larger than stated, so it is shown only the start."""
    with Path(path).open("rb") as file, _container(file) as whole:
        ends = [packet.pos + packet.size for packet in islice(whole.demux(audio=0), _MP3_FIRST_FRAMES) if packet.size]
    with _container(io.BytesIO(bytes_at(path, 0, max(ends, default=0))), "mp3") as start:
        return float(start.duration or 0) / 1e6


def _promised_seconds(track: Any, path: str) -> float:
    """The length that the header states, or 0 where FFmpeg only guesses one from the size of the file."""
    container, kind = track.container, track.container.format.name
    # The header that gives an MP3's length also gives its encoder's delay, and so a start after 0.
    if kind in ("aac", "amr", "gsm", "wav") or (kind == "mp3" and not track.start_time):
        return 0.0
    if kind == "mp3":
        return _stated_by_mp3(path)
    if track.duration:
        return float(track.duration * track.time_base)
    return float(container.duration or 0) / 1e6 if len(container.streams) == 1 else 0.0


def _amr_pause(track: Any) -> Any:
    import av

    frame = av.AudioFrame.from_ndarray(
        np.zeros((1, track.codec_context.rate // _AMR_FRAMES_A_SECOND), np.float32), "fltp", "mono"
    )
    frame.sample_rate = track.codec_context.rate
    return frame


def _coded_frames(track: Any) -> Iterator[Any]:
    """An MP3 may end in tags or padding, and joined ones have tags between them. Those are no damage."""
    import av

    failure, is_mp3 = None, track.container.format.name == "mp3"
    for packet in track.container.demux(track):
        try:
            # AMR sends no speech in a pause, and FFmpeg cannot make the noise that stands for one.
            is_pause = 0 < packet.size <= _AMR_PAUSE_BYTES and track.codec_context.name.startswith("amr")
            frames = [_amr_pause(track)] if is_pause else packet.decode()
        except av.InvalidDataError as error:
            frames, failure = [], failure if is_mp3 and TAG.match(bytes(packet)[:8]) else error
        if failure and (frames or not is_mp3):
            raise failure
        yield from frames


def _decode_into(spool: IO[bytes], path: str, most_seconds: float) -> tuple[int, int, int]:
    """Writes float32 frames until there are more than `most_seconds`. Returns the rate, frames and channels."""
    import av

    rate = frames = channels = 0
    to_floats = av.AudioResampler("flt")
    try:
        with Path(path).open("rb") as file, _container(file) as container:
            track = _track(container)
            promised = _promised_seconds(track, path)
            for coded in _coded_frames(track):
                if frames and (rate, channels) != (coded.sample_rate, coded.layout.nb_channels):
                    raise Undecodable("changes its rate or channels part of the way through", "Convert it to WAV")
                rate, channels = coded.sample_rate, coded.layout.nb_channels
                for frame in to_floats.resample(coded):
                    spool.write(frame.to_ndarray().tobytes())
                    frames += frame.samples
                if frames > most_seconds * rate:
                    return rate, frames, channels
    except av.FFmpegError, ValueError:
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
    header = bytes_at(path)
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
        is_mpeg = not offset and _MPEG_START.match(raw.read(3))
        raw.seek(offset)
        try:
            file = None if is_mpeg else soundfile.SoundFile(os.dup(raw.fileno()))
        except soundfile.SoundFileError:
            if offset:
                raise Undecodable(f"holds no WAV at byte {offset}", "Correct the offset") from None
            file = None
    if file is not None:
        with file:
            if is_cut_short(file, path):
                raise Undecodable("is truncated")
            if not offset and runs_past_its_header(file, path):
                cause = f"goes on past the {file.frames / file.samplerate:.2f} s that its header gives"
                raise Undecodable(cause, "If the rest is speech, mend it with `sox --ignore-length OLD.wav NEW.wav`")
            # libsndfile stops at the length that it expects: a guess for MP3, unknown for what a pipe wrote,
            # and that of the first of several joined Ogg files.
            is_known = 0 < file.frames < UNKNOWN_FRAMES and not file.subtype.startswith("MPEG")
            if offset or (is_known and not is_chained(file, path)):
                yield _from_libsndfile(file)
                return
    yield _from_ffmpeg(path, most_seconds)
