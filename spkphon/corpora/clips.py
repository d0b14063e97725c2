"""Folders of isolated words, joined into strings. Each clip is used once, so none is on both sides of a trial."""

import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from spkphon.arrays import Array, seeded
from spkphon.corpora.corpus import Corpus, Utterance, parse_gender
from spkphon.corpora.options import Download
from spkphon.corpora.protocol import ENROLMENT_TAKES, by_speaker
from spkphon.corpora.source import Source
from spkphon.corpora.validate import check_audio
from spkphon.errors import fault
from spkphon.formats.audio import SUFFIXES, Probe, Recording, write_audio
from spkphon.formats.words import parse_words

_FIELDS = ("word", "speaker", "take", "session", "gender", "channel")
_PAUSE_SECONDS = 0.08
_LONGEST_STRING = 20


def _matcher(pattern: str) -> re.Pattern[str]:
    expression, seen = "", set()
    for piece in re.split(r"(\{\w+\}|\*)", pattern.replace("{digit}", "{word}")):
        if piece.startswith("{") and (name := piece[1:-1]) in _FIELDS:
            expression += f"(?P={name})" if name in seen else f"(?P<{name}>[^/]+?)"
            seen.add(name)
        else:
            expression += "[^/]*" if piece == "*" else re.escape(piece)
    if not {"word", "speaker"} <= seen:
        remedy = "Describe the clips' paths, as in --set 'corpus.clips.pattern={word}_{speaker}_{take}.wav'"
        raise fault("corpus.clips.pattern", f"'{pattern}' lacks {{word}} or {{speaker}}", remedy)
    return re.compile(expression, re.IGNORECASE)


def _in_natural_order(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _find(source: Source, corpus: Corpus) -> None:
    settings, faults = source.settings.clips, source.faults
    matcher = _matcher(settings.pattern or "")
    wanted = {parse_words(word, "corpus.clips.words") for word in settings.words}
    takes: dict[tuple[str, tuple[str, ...]], int] = defaultdict(int)
    files = {path.relative_to(source.path).as_posix(): path for path in source.path.rglob("*")}
    audio = [name for name, path in files.items() if path.suffix.lower() in SUFFIXES and path.name[0] != "."]
    corpus.sources += {source.path} | {files[name].parent for name in audio}
    unmatched = []
    for name in sorted(audio, key=_in_natural_order):
        if not (match := matcher.fullmatch(name)):
            unmatched.append(name)
            continue
        where, field = str(files[name]), defaultdict(str, match.groupdict())
        words, speaker = faults.attempt(parse_words, field["word"], where), source.speaker_id(field["speaker"], where)
        if not words or (wanted and words not in wanted):
            continue
        takes[speaker, words] += 1
        if takes[speaker, words] <= (settings.takes or len(files)):
            labels = (faults.attempt(parse_gender, field["gender"], where) or "", field["session"], field["channel"])
            corpus.utterances.append(Utterance(name, speaker, words, Recording(where), where, where, *labels))
    if not corpus.utterances:
        example = f", such as '{audio[0]}'," if audio else ""
        raise fault(source.path, f"no audio file{example} fits '{settings.pattern}'", "Correct corpus.clips.pattern")
    if unmatched:
        faults.warnings.append(f"{len(unmatched)} audio file(s), such as {unmatched[0]}, do not fit the pattern.")


def samples_checksum(probes: dict[str, Probe]) -> str:
    lines = sorted(f"{name.rpartition('.')[0]} {probe.digest}" for name, probe in probes.items())
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _verify(download: Download, found: int, probes: dict[str, Probe], source: Source) -> None:
    wrong_samples = download.samples_sha256 and download.samples_sha256 != samples_checksum(probes)
    if wrong_samples or download.clips not in (None, found):
        cause = f"the {found:,} clips are not those that corpus.clips.download describes"
        remedy = "Delete the folder to fetch it again; or, if you chose other clips, give it with --corpus"
        raise fault(source.path, cause, remedy)


@dataclass
class _String:
    utterance: Utterance
    clips: list[Utterance]


def _strings(clips: list[Utterance], source: Source) -> list[_String]:
    """One speaker's strings: a few of all the words to enrol with, then short ones, never across sessions."""
    rng, strings = seeded(source.settings.seed, clips[0].speaker), list[_String]()
    sessions: dict[tuple[str, str], dict[tuple[str, ...], list[Utterance]]] = defaultdict(lambda: defaultdict(list))
    for clip in sorted(clips, key=lambda clip: _in_natural_order(clip.id)):
        sessions[clip.session, clip.channel][clip.words].append(clip)
    for place, session in enumerate(sorted(sessions)):
        takes = list(sessions[session].values())
        rounds = [[own[k] for own in takes if k < len(own)] for k in range(max(map(len, takes)))]
        rounds = [[members[i] for i in rng.permutation(len(members))] for members in rounds]
        long = 0 if place else min(ENROLMENT_TAKES, len(rounds) if len(sessions) > 1 else len(rounds) // 2)
        runs = [(members, _LONGEST_STRING) for members in rounds[:long]]
        runs.append(([clip for members in rounds[long:] for clip in members], source.settings.clips.test_words))
        for members in (run[at : at + size] for run, size in runs for at in range(0, len(run), size)):
            name = f"{members[0].speaker}-{len(strings):04d}"
            words = tuple(word for clip in members for word in clip.words)
            recording = Recording(str(source.made_audio / f"{name}.wav"))
            strings.append(_String(replace(members[0], id=name, words=words, recording=recording), members))
    return strings


def _pause(samples: Array, rate: int, rng: np.random.Generator) -> Array:
    """Noise no louder than the clip's quietest moment, since some corpora trim all silence away."""
    frame = rate // 100
    quietest = samples[: len(samples) // frame * frame].reshape(-1, frame).std(axis=1).min()
    return np.asarray(rng.standard_normal(int(_PAUSE_SECONDS * rate)) * quietest / 2)


def _join(rate: int, strings: list[_String]) -> None:
    for string in strings:
        rng, pieces = seeded(string.utterance.id), []
        for clip in string.clips:
            samples = clip.recording.read(rate)[0]
            pieces += [_pause(samples, rate, rng), samples]
        write_audio(Path(string.utterance.recording.path), np.concatenate([*pieces, pieces[-2]]), rate)


def read(source: Source) -> Corpus:
    corpus, settings = Corpus([]), source.settings
    _find(source, corpus)
    found = len(corpus.utterances)
    corpus.sources += [Path(clip.recording.path) for clip in corpus.utterances]
    audio = check_audio(corpus, settings, source.faults, source.mapper)
    if settings.clips.download and settings.path is None:
        _verify(settings.clips.download, found, audio.probes, source)
    sound = [clip for clip in corpus.utterances if clip.id in audio.probes]
    by_voice = [_strings(clips, source) for clips in by_speaker(sound).values()]
    list(source.mapper(partial(_join, audio.rate), by_voice))
    strings = [string for own in by_voice for string in own]
    corpus.utterances = [string.utterance for string in strings]
    corpus.listings["clips.txt"] = [" ".join([s.utterance.id, *(clip.id for clip in s.clips)]) for s in strings]
    corpus.notes.append(f"The strings were joined from {len(sound):,} isolated clips; they are not fluent speech.")
    return corpus
