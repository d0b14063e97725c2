"""Kaldi data directories: bkg/, dev/, eval/ and further test sets, or a single one to be split."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from spkphon.corpora.corpus import SETS, Corpus, TrialList, Utterance, parse_gender
from spkphon.corpora.source import Source
from spkphon.errors import Faults, fault
from spkphon.formats.audio import SUFFIXES
from spkphon.formats.text import Entry, read_entries
from spkphon.formats.trials import read_trials
from spkphon.formats.wav_scp import SIDES, AudioList
from spkphon.formats.words import parse_words

_LISTS = ("wav.scp", "text", "utt2spk", "segments", "spk2gender", "utt2session", "utt2channel", "enroll", "trials")
_FILES = (*_LISTS, "utt2uniq", SIDES)
# What we write ourselves, or what says nothing new.
_NEEDS_NO_MENTION = re.compile(
    r"spk2utt|utt2dur|sample_rate|spk2fold|frame_shift|corpus\.json|\..*|.*-derived|(?i:readme|licen[cs]e).*"
)
_FURTHER_TRIALS = re.compile(r"trials([_-]([A-Za-z0-9][A-Za-z0-9_-]{0,40}))")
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
    originals = _table(folder / "utt2uniq", faults)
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
        speaker, words = source.speaker_id(*speakers[key]), faults.attempt(parse_words, *texts[key])
        gender = faults.attempt(parse_gender, *genders[speaker]) if speaker in genders else ""
        labels = (table[key][0] if key in table else "" for table in (sessions, channels, originals))
        if (recording := recordings.get(key)) and words:
            session, channel, original = labels
            utterances.append(
                Utterance(
                    key, speaker, words, recording, where, texts[key][1], gender or "", session, channel, name, original
                )
            )
    faults.reported |= listed.keys() - {utterance.id for utterance in utterances}
    return utterances


def _enrolled(value: str, ids: Collection[str]) -> list[str]:
    """Commas may separate ids, but an id may also hold one."""
    return [name for word in value.split() for name in ([word] if word in ids else word.split(",")) if name]


def read_alone(source: Source) -> list[Utterance]:
    """The utterances of the one data directory that the source names, whatever lists it has."""
    audio = AudioList(_table(source.path / "wav.scp", source.faults, required=True), source.path, source.path)
    return _utterances(source.path, "", audio, source)


def read_enroll(path: Path, ids: Collection[str], faults: Faults) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Each model's utterances, and where it is listed."""
    enroll = _table(path, faults, required=True)
    models = {model: _enrolled(value, ids) for model, (value, _) in enroll.items()}
    return models, {model: where for model, (_, where) in enroll.items()}


def enroll_for(folder: Path, trials: Path) -> Path:
    """trials_female goes with enroll_female if there is one, and any other list with enroll."""
    further = _FURTHER_TRIALS.fullmatch(trials.name)
    return own if further and (own := folder / f"enroll{further[1]}").exists() else folder / "enroll"


def _trial_list(files: tuple[Path, Path], name: str, ids: Collection[str], faults: Faults) -> TrialList | None:
    enroll, enroll_where = read_enroll(files[0], ids, faults)
    trials = faults.attempt(read_trials, files[1], faults)
    if trials is None or not enroll:
        return None
    return TrialList(name, enroll, trials, str(files[1]), enroll_where)


def _protocols(folder: Path, name: str) -> list[tuple[str, tuple[Path, Path]]]:
    """Each list's name, with its enroll and trials. eval/trials_female is eval-female, with any enroll_female."""
    own = folder / "enroll", folder / "trials"
    found = [(name, own)] if any(path.exists() for path in own) else []
    for path in sorted(folder.glob("trials?*")) if name not in ("", "bkg") else []:
        if path.is_file() and (further := _FURTHER_TRIALS.fullmatch(path.name)):
            found.append((f"{name}-{further[2].lower()}", (enroll_for(folder, path), path)))
    return found


def _further_directories(source: Source) -> list[tuple[str, Path]]:
    """Test sets; and, as stage 0 writes them, further lists such as dev-female/."""
    others = sorted(path.parent for path in source.path.glob("*/wav.scp"))
    return [
        (name, folder)
        for folder in others
        if source.settings.is_test_set(name := folder.name.lower()) or re.fullmatch(r"dev-[a-z0-9_-]+", name)
    ]


def _set_holding(utterances: list[Utterance], known: dict[str, Utterance]) -> str:
    """The set that already has every one of these recordings under the same id, if there is one."""
    sets = {
        own.set if (own := known.get(utterance.id)) and own.recording == utterance.recording else ""
        for utterance in utterances
    }
    return sets.pop() if len(sets) == 1 else ""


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


def _add(corpus: Corpus, folder: Path, name: str, source: Source) -> bool:
    """Add a directory's utterances and lists. False if it is of no use."""
    faults, protocols = source.faults, _protocols(folder, name)
    is_set = name in ("", *SETS) or source.settings.is_test_set(name)
    if not is_set and not protocols:
        return False
    audio = AudioList(_table(folder / "wav.scp", faults, required=True), folder, source.path)
    utterances = _utterances(folder, name, audio, source)
    corpus.sources += [folder / file for file in _FILES] + audio.read_by_commands()
    corpus.sources += [folder] * bool(name) + [path for _, files in protocols for path in files]
    known = {utterance.id: utterance for utterance in corpus.utterances}
    if name not in SETS and (home := _set_holding(utterances, known)):  # it only lists another set's recordings
        if home == "bkg" or not protocols:
            return False
    elif is_set:
        home = name
        corpus.utterances += utterances
    else:
        return False

    if protocols and not name:
        remedy = "Make it eval/ beside a bkg/ of other speakers, or move enroll and trials away"
        faults.add(folder, "has its own trials but no training set", remedy)
        return True
    ids = {*known, *(utterance.id for utterance in utterances), *faults.reported}
    for own, files in protocols:
        if own in corpus.lists:
            faults.add(files[1], f"is the list '{own}', and so is {corpus.lists[own].where}", "Rename one")
        elif lists := _trial_list(files, home, ids, faults):
            corpus.lists[own] = lists
    return True


def read(source: Source) -> Corpus:
    folders = data_directories(source.path)
    if not folders:
        raise fault(
            source.path, "holds no Kaldi data directory", "Give a folder with bkg/, dev/ and eval/, or with wav.scp"
        )
    corpus = Corpus([], sources=[source.path / name for name in SETS])
    used = [folder for name, folder in folders.items() if _add(corpus, folder, name, source)]
    if "" not in folders:
        corpus.sources.append(source.path)  # a test set may be added
        used += [folder for name, folder in _further_directories(source) if _add(corpus, folder, name, source)]
    if unused := _unused(source.path, used, corpus):
        shown = ", ".join(unused[:_MOST_SHOWN]) + (", and more" if len(unused) > _MOST_SHOWN else "")
        warning = f"These are not used: {shown}. See docs/corpora.md for what is read."
        if any(name.endswith("feats.scp") for name in unused):
            warning += (
                " Features are made from the audio. To use yours, put feats.scp in EXP/data/SET/ after stage 0, or set"
                " `features: {kind: external, scp: FILE}`; see docs/steps.md#bringing-your-own."
            )
        source.faults.warnings.append(warning)
    return corpus
