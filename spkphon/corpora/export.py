"""Writing the prepared corpus as Kaldi data directories, and scores as Kaldi score files."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from spkphon.arrays import Array
from spkphon.corpora.index import Index, Trials
from spkphon.files import write_lines
from spkphon.formats.trials import write_columns
from spkphon.formats.wav_scp import entry_for


def write_by_trial(path: Path, index: Index, trials: Trials, values: Array | pl.Series) -> None:
    models = pl.Series(trials.models, dtype=pl.String).gather(trials.model)
    write_columns(path, models, pl.Series(index.ids).gather(trials.test), pl.Series(values))


def _decimal(seconds: float) -> str:
    """Every digit, so that a time reads back as the same sample."""
    return np.format_float_positional(seconds, trim="0")


def _write_utterances(folder: Path, index: Index, rows: Array) -> None:
    def write(name: str, values: dict[str, str]) -> None:
        if any(values.values()):
            write_lines(folder / name, (f"{key} {values[key]}" for key in sorted(values) if values[key]))

    ids = index.ids[rows].tolist()
    recordings = [index.recording(row) for row in rows]
    entries = [entry_for(recording, plain) for recording, plain in zip(recordings, index.plain_wav[rows])]
    seconds = index.seconds[rows].tolist()
    if all(not recording.start and recording.end is None for recording in recordings):
        write("wav.scp", dict(zip(ids, entries)))
    else:
        # A recording is named after its first utterance, so that the names of two directories never clash.
        key_of: dict[str, str] = {}
        segments = {}
        for name, entry, recording, length in zip(ids, entries, recordings, seconds):
            end = recording.end or recording.start + length
            segments[name] = f"{key_of.setdefault(entry, name)} {_decimal(recording.start)} {_decimal(end)}"
        write("wav.scp", {key: entry for entry, key in key_of.items()})
        write("segments", segments)
    write("utt2dur", dict(zip(ids, map(_decimal, seconds))))
    write_lines(folder / "sample_rate", [str(index.rate)])
    write("text", {name: index.spelt(index.transcripts[row]) for name, row in zip(ids, rows)})
    for name, column in ("spk", index.speakers), ("session", index.sessions), ("channel", index.channels):
        write(f"utt2{name}", dict(zip(ids, column[rows])))
    spoken = defaultdict(list)
    for name, speaker in zip(ids, index.speakers[rows]):
        spoken[speaker].append(name)
    write("spk2utt", {speaker: " ".join(names) for speaker, names in spoken.items()})
    write("spk2gender", dict(zip(index.speakers[rows], index.genders[rows])))


def write_data_directories(folder: Path, index: Index) -> None:
    for name, trials in index.trials.items():
        _write_utterances(folder / name, index, index.rows([trials.set]))
        enrolments = zip(trials.models, trials.enrolments)
        write_lines(folder / name / "enroll", (" ".join([model, *index.ids[rows]]) for model, rows in enrolments))
        labels = pl.Series(["nontarget", "target"]).gather(trials.target.astype(np.int32))
        write_by_trial(folder / name / "trials", index, trials, labels)
