"""Whether an audio file is as long as its headers say. libsndfile reads what it finds without complaint."""

import os
import re
from pathlib import Path

import soundfile

UNKNOWN_FRAMES = 2**62
# Programs that write to a pipe cannot know the length, and claim one at least this large.
_UNKNOWN_BYTES = 0x7F000000
# Lines of libsndfile's log, for WAV, AIFF and AU; RF64; and Wave64.
_DATA_BYTES = re.compile(r"(?:data|SSND|Data Size) *: (?P<promised>\d+) \(should be (?P<found>\d+)\)")
_RF64_FRAMES = re.compile(r"count (?P<found>\d+) does not match value from 'ds64' chunk of (?P<promised>\d+)")
_W64_BYTES = re.compile(r"riff : (?P<promised>\d+) \(should be (?P<found>\d+)\)")
_W64_PADDING = 8
_WAV_BYTES = re.compile(r"(?ms)^RIF[FX] : (?P<riff>\d+).*Bytes/sec *: (?P<a_second>\d+).*^data : (?P<data>\d+)")
_WAV_HEADER_BYTES = 44
_NEGLIGIBLE_SECONDS = 0.25
_LONGEST_OGG_PAGE = 65307
TAG = re.compile(rb"\0*(?:ID3|id3 |TAG|APETAGEX|LIST)")


def bytes_at(path: str, start: int = 0, count: int = 1024) -> bytes:
    """A negative start counts from the end."""
    with Path(path).open("rb") as file:
        file.seek(start if start >= 0 else max(0, file.seek(0, os.SEEK_END) + start))
        return file.read(count)


def _last_page_if_chained(path: str) -> bytes:
    """Joined Ogg files end in another stream than the first. A page gives its stream in bytes 14 to 17 (RFC 3533)."""
    _, mark, rest = bytes_at(path, -_LONGEST_OGG_PAGE, _LONGEST_OGG_PAGE).rpartition(b"OggS\0")
    page = mark + rest
    return page if mark and page[14:18] != bytes_at(path, 14, 4) else b""


def is_chained(file: soundfile.SoundFile, path: str) -> bool:
    return bool(file.format == "OGG" and _last_page_if_chained(path))


def _ends_a_stream(page: bytes) -> bool:
    """Byte 5 has the flag, byte 26 the number of segments, and their sizes follow."""
    return len(page) > 26 and bool(page[5] & 4) and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])


def is_cut_short(file: soundfile.SoundFile, path: str) -> bool:
    log = file.extra_info
    if file.format == "NIST":
        promised = re.search(rb"sample_count -i (\d+)", bytes_at(path))
        return promised is not None and int(promised[1]) > file.frames
    if file.format == "OGG":
        if page := _last_page_if_chained(path):
            return not _ends_a_stream(page)
        return bool(file.frames >= UNKNOWN_FRAMES or re.search("lacks an end-of-stream|Junk after", log))
    line, slack, unknown = {
        "RF64": (_RF64_FRAMES, 0, UNKNOWN_FRAMES),
        "W64": (_W64_BYTES, _W64_PADDING, UNKNOWN_FRAMES),
    }.get(file.format, (_DATA_BYTES, 0, _UNKNOWN_BYTES))
    sizes = line.search(log)
    return sizes is not None and int(sizes["found"]) + slack < int(sizes["promised"]) < unknown


def runs_past_its_header(file: soundfile.SoundFile, path: str) -> bool:
    """Whether a WAV goes on past its stated end with more than tags or zeros, as when a recorder dies."""
    sizes = _WAV_BYTES.search(file.extra_info)
    if not sizes or not int(sizes["data"]):  # with no length at all it is read to its end
        return False
    end = max(int(sizes["riff"]) + 8, int(sizes["data"]) + _WAV_HEADER_BYTES)
    rest = bytes_at(path, end, 1 << 20)
    return len(rest.strip(b"\0")) > _NEGLIGIBLE_SECONDS * int(sizes["a_second"]) and not TAG.match(rest)
