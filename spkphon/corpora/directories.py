"""Kaldi data directories: bkg/, dev/ and eval/, or a single one to be split."""

from pathlib import Path

from spkphon.corpora.corpus import SETS, Corpus, TrialList, Utterance, as_id, parse_gender
from spkphon.corpora.source import Source
from spkphon.errors import Faults, fault
from spkphon.formats.text import Entry, read_entries
from spkphon.formats.trials import read_trials
from spkphon.formats.wav_scp import AudioList
from spkphon.formats.words import parse_words

_FILES = ("wav.scp", "text", "utt2spk", "segments", "spk2gender", "utt2session", "utt2channel", "enroll", "trials")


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
        audio = AudioList(_table(folder / "wav.scp", source.faults, required=True), folder, source.path)
        corpus.utterances += _utterances(folder, name, audio, source)
        corpus.sources += [folder / file for file in _FILES] + audio.read_by_commands()
        has_lists = (folder / "enroll").exists() or (folder / "trials").exists()
        if name and has_lists and (lists := _trial_list(folder, name, source.faults)):
            corpus.lists[name] = lists
        elif has_lists and not name:
            remedy = "Make it eval/ beside a bkg/ of other speakers, or move enroll and trials away"
            source.faults.add(folder, "has its own trials but no training set", remedy)
    return corpus
