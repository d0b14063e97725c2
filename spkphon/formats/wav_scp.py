"""Kaldi's wav.scp and segments. An entry is a path, `archive:offset`, or a shell command that ends in `|`."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from spkphon.errors import Faults, fault
from spkphon.formats.audio import AudioError, Recording
from spkphon.formats.text import Entry, read_entries

_CONVERTER = "-m spkphon.formats.to_wav"
_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"'")+"""  # as shlex.quote writes one
_OWN_PIPE = re.compile(
    rf"{_WORD} {_CONVERTER}(?: --channel (?P<channel>\d{{1,3}}))?(?: --offset (?P<offset>\d{{1,18}}))?"
    rf" (?P<path>{_WORD}) \|"
)
_IN_ARCHIVE = re.compile(r"(?P<path>.+):(?P<offset>\d{1,18})")
_SHELL_WORDS = re.compile(r"'(.*?)'|\"(.*?)\"|([^\s|<;]+)")
_LATEST_SECOND = 1e7
SIDES = "reco2file_and_channel"
_CHANNEL_OF_SIDE = {"a": 0, "b": 1, "1": 0, "2": 1}


def entry_for(recording: Recording, plain_wav: bool) -> str:
    """The entry by which Kaldi reads the recording's file. We read our own pipes without running them."""
    path = recording.path if recording.path.startswith("/") else str(Path(recording.path).absolute())
    is_misread = "|" in path or path.endswith(('"', "]", " ")) or _IN_ARCHIVE.fullmatch(path)
    if plain_wav and not is_misread:
        return f"{path}:{recording.offset}" if recording.offset else path
    channel = "" if recording.channel is None else f" --channel {recording.channel}"
    offset = f" --offset {recording.offset}" if recording.offset else ""
    return f"{shlex.quote(sys.executable)} {_CONVERTER}{channel}{offset} {shlex.quote(path)} |"


def segment_times(first: str, last: str) -> tuple[float, float | None]:
    """In seconds; an end of -1 is that of the file. Raises ValueError."""
    start, end = float(first), None if float(last) == -1 else float(last)
    if not 0 <= start < (_LATEST_SECOND if end is None else end) <= _LATEST_SECOND:
        raise ValueError
    return start, end


def _side_of_call(file: Recording, fields: str, where: str) -> int | None:
    """The channel that a line of reco2file_and_channel names; None if wav.scp already gives a single one."""
    try:
        if file.channel is not None or file.channel_count() == 1:
            return None
    except AudioError, OSError:  # reported when the audio is checked
        return None
    if (side := fields.split()[-1].lower()) not in _CHANNEL_OF_SIDE:
        raise fault(where, f"'{side[:80]}' is no side of a call", "Write 'recording file A' or 'recording file B'")
    return _CHANNEL_OF_SIDE[side]


def _segment(fields: str, where: str, files: dict[str, Recording | None]) -> Recording | None:
    try:
        name, first, last, *rest = fields.split()
        start, end = segment_times(first, last)
        (channel,) = map(int, rest) if rest else (None,)
        if (channel or 0) < 0:
            raise ValueError
    except ValueError:
        remedy = "Write 'utterance recording start end', in seconds with the end after the start, then any channel"
        raise fault(where, f"cannot read '{fields[:80]}'", remedy) from None
    if name not in files:
        raise fault(where, f"recording '{name}' is not in wav.scp", "Add it, or correct the name")
    if not (file := files[name]):
        return None
    if file.channel is not None and channel and channel != file.channel:
        raise fault(where, f"wav.scp gives one channel of '{name}', not channel {channel}", "Remove the last column")
    return replace(file, start=start, end=end, channel=channel if file.channel is None else file.channel)


@dataclass
class AudioList:
    """The entries of the wav.scp in `folder`, which belongs to the corpus at `root`."""

    entries: dict[str, Entry]
    folder: Path
    root: Path

    @cached_property
    def _bases(self) -> list[str]:
        """Where a relative path may start. Kaldi's start at the working folder."""
        places = self.root, self.root.resolve().parent, Path.cwd(), self.folder
        return list(dict.fromkeys(str(place.resolve()) for place in places))

    def _found(self, name: str) -> str | None:
        places = (os.path.join(base, name) for base in self._bases)  # noqa: PTH118
        return next(filter(os.path.exists, places), None)

    def _absolute(self, name: str) -> str:
        if name.startswith("/"):
            return name
        return os.path.realpath(self._found(name) or Path(self._bases[0], name))

    def _file(self, entry: str) -> Recording | None:
        """What the entry names, or None for a command that would have to be run."""
        if entry.endswith("|"):
            if not (own := _OWN_PIPE.fullmatch(entry)):
                return None
            path = shlex.split(own["path"])[0] if "'" in own["path"] else own["path"]
            channel = int(own["channel"]) if own["channel"] else None
            return Recording(self._absolute(path), channel=channel, offset=int(own["offset"] or 0))
        name = entry.strip('"')
        if (inside := _IN_ARCHIVE.fullmatch(name)) and not self._found(name):
            return Recording(self._absolute(inside["path"]), offset=int(inside["offset"]))
        return Recording(self._absolute(name))

    def _place_of(self, command: str) -> tuple[str, list[Path]]:
        """The folder to run a command in, which is the first from which most of its files are found; and those."""
        words = dict.fromkeys("".join(groups) for groups in _SHELL_WORDS.findall(command))
        words |= dict.fromkeys(inside["path"] for word in words if (inside := _IN_ARCHIVE.fullmatch(word)))
        found = {base: list(filter(os.path.isfile, (Path(base, word) for word in words))) for base in self._bases}
        return max(found.items(), key=lambda item: len(item[1]))

    def sides(self, files: dict[str, Recording | None], faults: Faults) -> dict[str, int]:
        """The channel of each recording that is one side of a stereo call."""
        lines = read_entries(self.folder / SIDES, faults) if (self.folder / SIDES).is_file() else {}
        listed = {key: file for key in lines if (file := files.get(key))}
        sides = {key: faults.attempt(_side_of_call, file, *lines[key]) for key, file in listed.items()}
        return {key: side for key, side in sides.items() if side is not None}

    def files(self) -> dict[str, Recording | None]:
        return {key: self._file(entry) for key, (entry, _) in self.entries.items()}

    def portable(self, entry: str, side: int | None) -> str:
        if file := self._file(entry):
            if side is not None:
                return entry_for(replace(file, channel=side), plain_wav=False)
            return entry if file.path in entry else entry_for(file, plain_wav=not entry.endswith("|"))
        return f"cd {shlex.quote(self._place_of(entry)[0])} && {entry}"

    def files_of(self, entry: str) -> list[Path]:
        return [Path(file.path)] if (file := self._file(entry)) else self._place_of(entry)[1]

    def read_by_commands(self) -> list[Path]:
        return [path for entry, _ in self.entries.values() if entry.endswith("|") for path in self.files_of(entry)]

    def _output_of(self, entry: str, where: str, scratch: Path) -> Recording:
        folder, _ = self._place_of(entry)
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", entry[:-1]], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-200:]
            raise fault(where, f"the command failed with status {done.returncode} ({said})", "Correct it")
        if not done.stdout:
            raise fault(where, "the command wrote no audio", "Make it write WAV to standard output")
        path = scratch / f"{self.folder.resolve().name}-{where.rpartition(':')[2]}.wav"
        scratch.mkdir(parents=True, exist_ok=True)
        path.write_bytes(done.stdout)
        return Recording(str(path))

    def recordings(
        self, segments: dict[str, Entry], allow_commands: bool, scratch: Path, faults: Faults
    ) -> dict[str, Recording]:
        """By utterance id, less those with a fault. What commands write is kept in `scratch`."""
        files = self.files()
        commands = [key for key, file in files.items() if not file]
        if commands and not allow_commands:
            remedy = "If you trust this corpus, add --set corpus.allow_commands=true"
            faults.add(self.entries[commands[0]][1], "holds shell commands, which are not run by default", remedy)
        else:
            files |= {key: faults.attempt(self._output_of, *self.entries[key], scratch) for key in commands}
        sides = self.sides(files, faults)
        if segments:
            files = {key: faults.attempt(_segment, *entry, files) for key, entry in segments.items()}
            sides = {key: sides[name] for key, (line, _) in segments.items() if (name := line.split()[0]) in sides}
        return {
            key: replace(file, channel=sides[key]) if key in sides and file.channel is None else file
            for key, file in files.items()
            if file
        }


def _audio_list(wav_scp: Path, faults: Faults) -> AudioList:
    folder = wav_scp.absolute().parent
    root = folder.parent if folder.name.lower() in ("bkg", "dev", "eval") else folder
    return AudioList(read_entries(wav_scp, faults), folder, root)


def read_recordings(wav_scp: Path, segments: Path | None, allow_commands: bool, scratch: Path) -> dict[str, Recording]:
    """By utterance id. Raises one error that lists every fault of the lists; the audio is not opened."""
    faults = Faults()
    parts = read_entries(segments, faults) if segments else {}
    recordings = _audio_list(wav_scp, faults).recordings(parts, allow_commands, scratch, faults)
    faults.raise_if_any()
    return recordings


def audio_files(wav_scp: Path) -> dict[str, list[Path]]:
    """The files that each entry reads, without running or decoding anything."""
    faults = Faults()
    audio = _audio_list(wav_scp, faults)
    faults.raise_if_any()
    return {key: audio.files_of(entry) for key, (entry, _) in audio.entries.items()}


def portable_entries(wav_scp: Path) -> dict[str, str]:
    """The entries, changed where needed so that they name the same audio from any folder."""
    faults = Faults()
    audio = _audio_list(wav_scp, faults)
    sides = audio.sides(audio.files(), faults)
    faults.raise_if_any()
    return {key: audio.portable(entry, sides.get(key)) for key, (entry, _) in audio.entries.items()}
