"""A new data directory from chosen entries of others. Audio and archives stay where they are."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import polars as pl

from spkphon.errors import fault, plural
from spkphon.files import write_lines, write_text
from spkphon.folders.corpus_dirs import sample_rate
from spkphon.folders.data_dirs import ALL_LISTS, AUDIO, PROTOCOL, Entries, optional_table, write_speakers, write_table
from spkphon.folders.digit_dirs import FRAMES, VECTORS
from spkphon.folders.trial_lists import read_protocol
from spkphon.formats.archives import scp_text
from spkphon.formats.text import read_table
from spkphon.formats.trials import write_columns
from spkphon.formats.wav_scp import portable_entries

COPIED = (*ALL_LISTS, *PROTOCOL, FRAMES, VECTORS, "sample_rate")
_BY_ENTRY = ("text", "segments", "utt2dur", "utt2session", "utt2channel", "utt2conf")


def _merged(rows: Iterable[tuple[str, str]], name: str) -> dict[str, str]:
    table: dict[str, str] = {}
    for key, value in rows:
        if table.setdefault(key, value) != value:
            raise fault(name, f"the directories give '{key}' two different values", "Rename one of them")
    return table


def _write_audio(out: Path, entries: Entries) -> None:
    cut = any(folder.get("segments") for folder in entries.folders)
    recordings, segments = [], []
    for folder, keys in entries.by_folder():
        # Beside directories that have segments, a whole recording is a segment to its end.
        spans = optional_table(folder, "segments") or {key: f"{key} 0 -1" for key in keys}
        segments += [(key, spans[key]) for key in keys if key in spans]
        used = {spans[key].split()[0] for key in keys if key in spans}
        recordings += [(name, entry) for name, entry in portable_entries(folder / "wav.scp").items() if name in used]
    write_table(out / "wav.scp", _merged(recordings, "wav.scp").items())
    if cut:
        write_table(out / "segments", segments)


def _write_protocol(out: Path, entries: Entries) -> None:
    models, tables = [], []
    for folder, keys in entries.by_folder():
        ids = np.array(list(read_table(folder / "utt2spk")))
        trials, kept = read_protocol(folder, ids.tolist()), np.isin(ids, keys)
        remaining = [ids[rows[kept[rows]]].tolist() for rows in trials.enrolments]
        models += [(model, " ".join(own)) for model, own in zip(trials.models, remaining) if own]
        chosen = np.array([bool(own) for own in remaining], bool)[trials.model] & kept[trials.test]
        labels = np.where(trials.target, "target", "nontarget")
        columns = np.array(trials.models, str)[trials.model], ids[trials.test], labels
        tables.append(pl.DataFrame([pl.Series(column[chosen], dtype=pl.String) for column in columns]))
    write_table(out / "enroll", _merged(models, "enroll").items())
    write_columns(out / "trials", *pl.concat(tables).get_columns())


def write_selection(out: Path, entries: Entries, note: Callable[[str], None]) -> str:
    """Returns a line that says what was written."""
    having = {name: sum(name in folder.files for folder in entries.folders) for name in COPIED}
    in_all = {name for name, count in having.items() if count == len(entries.folders)}
    partial = {name for name, count in having.items() if count} - in_all - {"spk2utt", "spk2gender", "spk2fold"}
    if "wav.scp" in in_all:
        _write_audio(out, entries)
        in_all, partial = in_all.difference(AUDIO), partial.difference(AUDIO)
    write_speakers(out, entries)
    for name in in_all.intersection(_BY_ENTRY):
        write_table(out / name, zip(entries.keys.tolist(), entries.column(name)))
    for name in in_all & {FRAMES, VECTORS}:
        write_text(out / name, scp_text(zip(entries.keys.tolist(), entries.locations(name))))
    if in_all.issuperset(PROTOCOL):
        _write_protocol(out, entries)
    if rates := [rate for folder in entries.folders if (rate := sample_rate(folder))]:
        write_lines(out / "sample_rate", [str(min(rates))])
    if partial:
        note(f"Left out, since only some of the directories have them: {', '.join(sorted(partial))}.")
    return f"{plural(len(entries), 'utterance')} of {plural(len(np.unique(entries.speakers)), 'speaker')}"
