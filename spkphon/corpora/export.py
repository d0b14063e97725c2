"""Writing the prepared corpus as Kaldi data directories, and scores as Kaldi score files."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from spkphon.arrays import Array
from spkphon.corpora.index import Index, Trials
from spkphon.files import write_lines
from spkphon.formats.trials import write_columns


def write_by_trial(path: Path, index: Index, trials: Trials, values: Array | pl.Series) -> None:
    models = pl.Series(trials.models, dtype=pl.String).gather(trials.model)
    write_columns(path, models, pl.Series(index.ids).gather(trials.test), pl.Series(values))


def _write_utterances(folder: Path, index: Index, rows: Array) -> None:
    def write(name: str, values: dict[str, str]) -> None:
        if any(values.values()):
            write_lines(folder / name, (f"{key} {values[key]}" for key in sorted(values) if values[key]))

    ids = index.ids[rows].tolist()
    paths = [index.paths[row] for row in rows]
    if np.isnan(index.ends[rows]).all() and not index.starts[rows].any():
        write("wav.scp", dict(zip(ids, paths)))
    else:
        names = {path: f"recording{number:06d}" for number, path in enumerate(dict.fromkeys(paths))}
        spans = zip(paths, index.starts[rows], index.seconds[rows])
        write("wav.scp", {name: path for path, name in names.items()})
        write("segments", dict(zip(ids, (f"{names[p]} {at:.3f} {at + span:.3f}" for p, at, span in spans))))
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
