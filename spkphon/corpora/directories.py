"""Kaldi data directories: bkg/, dev/ and eval/, or a single one to be split."""

import io
import os
import re
import subprocess
from pathlib import Path

import soundfile

from spkphon.corpora.corpus import SETS, Corpus, TrialList, Utterance, as_id, parse_gender
from spkphon.corpora.source import Source
from spkphon.errors import Faults, fault
from spkphon.formats.audio import FULL_SCALE, Recording, write_audio
from spkphon.formats.text import numbered_lines
from spkphon.formats.trials import read_trials
from spkphon.formats.words import parse_words

_FILES = ("wav.scp", "text", "utt2spk", "segments", "spk2gender", "utt2session", "utt2channel", "enroll", "trials")
Table = dict[str, tuple[str, str]]


def data_directories(root: Path) -> dict[str, Path]:
    """By set name; a lone directory has none."""
    inside = sorted(path.parent for path in root.glob("*/wav.scp"))
    named = {
        folder.name.lower(): folder for folder in root.iterdir() if folder.name.lower() in SETS and folder.is_dir()
    }
    if "bkg" in named or (named and len(inside) > 1):
        return {name: named[name] for name in SETS if name in named}
    if (root / "wav.scp").exists():
        return {"": root}
    return {"": inside[0]} if len(inside) == 1 else {}


def _table(path: Path, faults: Faults, required: bool = False) -> Table:
    """Each key's value, and where it stands."""
    table: Table = {}
    lines = faults.attempt(lambda: list(numbered_lines(path))) if required or path.exists() else []
    for where, line in lines or []:
        key, *value = line.split(maxsplit=1)
        if key in table:
            faults.add(where, f"duplicate id '{key}', as at {table[key][1]}", "Keep one line for each id")
        elif not value:
            faults.add(where, f"'{key[:80]}' has nothing after it", "Write the id, a space and its value")
        else:
            table[key] = value[0], where
    return table


def _run_command(command: str, where: str, source: Source) -> Path:
    if not source.settings.allow_commands:
        remedy = "If you trust this corpus, add --set corpus.allow_commands=true"
        raise fault(where.rpartition(":")[0], "holds shell commands, which are not run by default", remedy)
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], cwd=source.path, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-200:]
        raise fault(where, f"the command failed with status {done.returncode} ({said})", "Correct it")
    try:
        samples, rate = soundfile.read(io.BytesIO(done.stdout), dtype="float32")
    except soundfile.SoundFileError:
        raise fault(where, "the command wrote no readable audio", "Make it write WAV to standard output") from None
    path = source.made_audio / f"{Path(where).parent.name}-{where.rpartition(':')[2]}.wav"
    write_audio(path, samples * FULL_SCALE, rate)
    return path


def _read_by_commands(folder: Path, source: Source) -> list[Path]:
    """The files that commands name, so that a change to them is noticed."""
    commands = (entry for entry, _ in _table(folder / "wav.scp", Faults()).values() if entry.endswith("|"))
    words = {"".join(word) for command in commands for word in re.findall(r"'(.*?)'|\"(.*?)\"|([^\s|<;]+)", command)}
    return [source.path / word for word in words if os.path.isfile(source.path / word)]  # noqa: PTH113


def _audio_path(entry: str, where: str, source: Source) -> str:
    if entry.endswith("|"):
        return str(_run_command(entry[:-1], where, source))
    places = [base / entry.strip('"') for base in (source.path, source.path.parent, Path.cwd())]
    return str(next((path for path in places if path.exists()), places[0]).resolve())


def _segment(fields: str, where: str, paths: dict[str, str | None]) -> Recording | None:
    try:
        name, start, end = fields.split()[:3]
        times = float(start), None if float(end) == -1 else float(end)
        if not (0 <= times[0] < 1e7 and (times[1] is None or times[0] < times[1] < 1e7)):
            raise ValueError
    except ValueError:
        remedy = "Write 'utterance recording start end', in seconds, with the end after the start"
        raise fault(where, f"cannot read '{fields[:80]}'", remedy) from None
    if name not in paths:
        raise fault(where, f"recording '{name}' is not in wav.scp", "Add it, or correct the name")
    return Recording(path, *times) if (path := paths[name]) else None


def _utterances(folder: Path, name: str, source: Source) -> list[Utterance]:
    faults = source.faults
    audio, texts, speakers = (_table(folder / file, faults, required=True) for file in _FILES[:3])
    segments, genders, sessions, channels = (_table(folder / file, faults) for file in _FILES[3:7])
    paths = {key: faults.attempt(_audio_path, *entry, source) for key, entry in audio.items()}
    listed, listed_in = (segments, "segments") if segments else (audio, "wav.scp")
    for table in (texts, speakers) if listed else ():
        for key in sorted(table.keys() - listed.keys()):
            faults.add(table[key][1], f"'{key}' is not in {listed_in}", "Add its audio, or remove the line")
    utterances = []
    for key, (entry, where) in listed.items():
        for table, file in (texts, "text"), (speakers, "utt2spk"), (channels, "utt2channel"):
            if table and key not in table:
                faults.add(where, f"'{key}' is not in {folder / file}", "Add a line for it there")
        if segments:
            recording = faults.attempt(_segment, entry, where, paths)
        else:
            recording = Recording(path) if (path := paths[key]) else None
        if key not in texts or key not in speakers:
            continue
        speaker, words = as_id(speakers[key][0]), faults.attempt(parse_words, *texts[key])
        gender = faults.attempt(parse_gender, *genders[speaker]) if speaker in genders else ""
        labels = (table[key][0] if key in table else "" for table in (sessions, channels))
        if recording and words:
            session, channel = labels
            utterances.append(
                Utterance(key, speaker, words, recording, where, texts[key][1], gender or "", session, channel, name)
            )
    faults.reported |= listed.keys() - {utterance.id for utterance in utterances}
    return utterances


def _trial_list(folder: Path, name: str, faults: Faults) -> TrialList | None:
    enroll = _table(folder / "enroll", faults, required=True)
    trials = faults.attempt(read_trials, folder / "trials", faults)
    if trials is None or not enroll:
        return None
    models = {model: ids.replace(",", " ").split() for model, (ids, _) in enroll.items()}
    return TrialList(name, models, trials, str(folder / "trials"), {m: where for m, (_, where) in enroll.items()})


def read(source: Source) -> Corpus:
    folders = data_directories(source.path)
    if not folders:
        raise fault(
            source.path, "holds no Kaldi data directory", "Give a folder with bkg/, dev/ and eval/, or with wav.scp"
        )
    corpus = Corpus([], sources=[source.path / name for name in SETS])
    for name, folder in folders.items():
        corpus.utterances += _utterances(folder, name, source)
        corpus.sources += [folder / file for file in _FILES] + _read_by_commands(folder, source)
        has_lists = (folder / "enroll").exists() or (folder / "trials").exists()
        if name and has_lists and (lists := _trial_list(folder, name, source.faults)):
            corpus.lists[name] = lists
        elif has_lists and not name:
            remedy = "Make it eval/ beside a bkg/ of other speakers, or move enroll and trials away"
            source.faults.add(folder, "has its own trials but no training set", remedy)
    return corpus
