"""Kaldi data directories: bkg/, dev/ and eval/, or a single one to be split."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from spkphon.corpora.corpus import SETS, Corpus, TrialList, Utterance, as_id, parse_gender
from spkphon.corpora.source import Source
from spkphon.errors import Faults, fault
from spkphon.formats.audio import SUFFIXES
from spkphon.formats.text import Entry, read_entries
from spkphon.formats.trials import read_trials
from spkphon.formats.wav_scp import AudioList
from spkphon.formats.words import parse_words

_FILES = ("wav.scp", "text", "utt2spk", "segments", "spk2gender", "utt2session", "utt2channel", "enroll", "trials")
# What we write ourselves, or what says nothing new.
_NEEDS_NO_MENTION = re.compile(
    r"spk2utt|utt2dur|sample_rate|spk2fold|frame_shift|corpus\.json|\..*|.*-derived|(?i:readme|licen[cs]e).*"
)
_MOST_SHOWN = 12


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


def _table(path: Path, faults: Faults, required: bool = False) -> dict[str, Entry]:
    return (faults.attempt(read_entries, path, faults) or {}) if required or path.exists() else {}


def _utterances(folder: Path, name: str, audio: AudioList, source: Source) -> list[Utterance]:
    faults = source.faults
    texts, speakers = (_table(folder / file, faults, required=True) for file in ("text", "utt2spk"))
    segments, genders, sessions, channels = (
        _table(folder / file, faults) for file in ("segments", "spk2gender", "utt2session", "utt2channel")
    )
    recordings = audio.recordings(segments, source.settings.allow_commands, source.made_audio, faults)
    listed, listed_in = (segments, "segments") if segments else (audio.entries, "wav.scp")
    for table in (texts, speakers) if listed else ():
        for key in sorted(table.keys() - listed.keys()):
            faults.add(table[key][1], f"'{key}' is not in {listed_in}", "Add its audio, or remove the line")
    utterances = []
    for key, (_, where) in listed.items():
        for table, file in (texts, "text"), (speakers, "utt2spk"), (channels, "utt2channel"):
            if table and key not in table:
                faults.add(where, f"'{key}' is not in {folder / file}", "Add a line for it there")
        if key not in texts or key not in speakers:
            continue
        speaker, words = as_id(speakers[key][0]), faults.attempt(parse_words, *texts[key])
        gender = faults.attempt(parse_gender, *genders[speaker]) if speaker in genders else ""
        labels = (table[key][0] if key in table else "" for table in (sessions, channels))
        if (recording := recordings.get(key)) and words:
            session, channel = labels
            utterances.append(
                Utterance(key, speaker, words, recording, where, texts[key][1], gender or "", session, channel, name)
            )
    faults.reported |= listed.keys() - {utterance.id for utterance in utterances}
    return utterances


def _enrolled(value: str, ids: Collection[str]) -> list[str]:
    """Commas may separate ids, but an id may also hold one."""
    return [name for word in value.split() for name in ([word] if word in ids else word.split(",")) if name]


def _trial_list(folder: Path, name: str, ids: Collection[str], faults: Faults) -> TrialList | None:
    enroll = _table(folder / "enroll", faults, required=True)
    trials = faults.attempt(read_trials, folder / "trials", faults)
    if trials is None or not enroll:
        return None
    models = {model: _enrolled(value, ids) for model, (value, _) in enroll.items()}
    return TrialList(name, models, trials, str(folder / "trials"), {m: where for m, (_, where) in enroll.items()})


def _unused(root: Path, folders: list[Path], corpus: Corpus) -> list[str]:
    """The lists and data directories that a user may believe to count."""
    files = [path for folder in folders for path in folder.iterdir() if path.is_file()]
    if root not in folders:
        files += [root / name for name in _FILES if (root / name).is_file()]
    used = {path.name for path in corpus.sources if path.name not in _FILES}
    used |= {os.path.basename(utterance.recording.path) for utterance in corpus.utterances}  # noqa: PTH119
    names = [
        path.relative_to(root).as_posix()
        for path in files
        if not (path.name in _FILES and path.parent in folders)
        and path.name not in used
        and path.suffix.lower() not in SUFFIXES
        and not _NEEDS_NO_MENTION.fullmatch(path.name)
    ]
    others = [path.parent for path in root.glob("*/wav.scp") if path.parent not in folders]
    return sorted(names + [f"{other.name}/" for other in others if not _NEEDS_NO_MENTION.fullmatch(other.name)])


def read(source: Source) -> Corpus:
    folders = data_directories(source.path)
    if not folders:
        raise fault(
            source.path, "holds no Kaldi data directory", "Give a folder with bkg/, dev/ and eval/, or with wav.scp"
        )
    corpus = Corpus([], sources=[source.path / name for name in SETS])
    for name, folder in folders.items():
        audio = AudioList(_table(folder / "wav.scp", source.faults, required=True), folder, source.path)
        corpus.utterances += _utterances(folder, name, audio, source)
        corpus.sources += [folder / file for file in _FILES] + audio.read_by_commands()
        has_lists = (folder / "enroll").exists() or (folder / "trials").exists()
        ids = {utterance.id for utterance in corpus.utterances} | source.faults.reported
        if name and has_lists and (lists := _trial_list(folder, name, ids, source.faults)):
            corpus.lists[name] = lists
        elif has_lists and not name:
            remedy = "Make it eval/ beside a bkg/ of other speakers, or move enroll and trials away"
            source.faults.add(folder, "has its own trials but no training set", remedy)
    if unused := _unused(source.path, list(folders.values()), corpus):
        shown = ", ".join(unused[:_MOST_SHOWN]) + (", and more" if len(unused) > _MOST_SHOWN else "")
        source.faults.warnings.append(f"These are not used: {shown}. See docs/corpora.md for what is read.")
    return corpus
