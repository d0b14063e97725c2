"""A data directory's `enroll` and `trials`, and score files, as arrays."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from spkphon.arrays import Array
from spkphon.corpora.index import Trials
from spkphon.errors import Faults, fault
from spkphon.folders.data_dirs import Entries
from spkphon.folders.given import Folder
from spkphon.formats.text import read_entries, read_text
from spkphon.formats.trials import read_scores, read_trials, report_rows, trial_table, write_columns


def _is_blank(path: Path) -> bool:
    return path.stat().st_size < 100 and not read_text(path).strip()


def read_protocol(folder: Folder, utterances: Sequence[str]) -> Trials:
    """With utterances as places in `utterances`. A list may be empty, but may name nothing that is not there."""
    faults, row_of = Faults(), {name: row for row, name in enumerate(utterances)}
    enrolled = {}
    for model, (names, where) in sorted(read_entries(folder / "enroll", faults).items()):
        for name in sorted({name for name in names.split() if name not in row_of}):
            faults.add(where, f"'{name}' is not in utt2spk", "Correct or remove it")
        enrolled[model] = [row_of[name] for name in sorted(set(names.split())) if name in row_of]
    path = folder / "trials"
    trials = trial_table([], [], []) if _is_blank(path) else read_trials(path, faults)
    for column, known, source in ("model", enrolled, folder / "enroll"), ("test", row_of, "utt2spk"):
        unknown = trials.filter(~pl.col(column).is_in(pl.Series(list(known), dtype=pl.String).implode()))
        source = str(source).replace("{", "{{").replace("}", "}}")
        report_rows(faults, path, unknown, f"'{{{column}}}' is not in {source}", "Add it there, or remove the trial")
    faults.raise_if_any()

    def numbers(column: str, number_of: dict[str, int]) -> Array:
        return trials[column].replace_strict(number_of, return_dtype=pl.Int32).to_numpy().astype(np.int32)

    return Trials(
        set=folder.name,
        models=list(enrolled),
        enrolled=np.array([row for rows in enrolled.values() for row in rows], np.int32),
        enrolled_counts=np.array([len(rows) for rows in enrolled.values()], np.int32),
        model=numbers("model", {model: number for number, model in enumerate(enrolled)}),
        test=numbers("test", row_of),
        target=trials["target"].to_numpy(),
    )


def require_fair(trials: Trials, utterances: Entries, folder: Folder) -> None:
    """Stage 0's checks of the lists, for those that were written or edited since."""
    speakers, count = np.unique(utterances.speakers, return_inverse=True)[1], len(utterances)
    owner = np.repeat(np.arange(len(trials.models)), trials.enrolled_counts)
    speaker_of_model = speakers[trials.model_row]
    if (mixed := speakers[trials.enrolled] != speaker_of_model[owner]).any():
        cause = f"model '{trials.models[owner[mixed.argmax()]]}' mixes speakers of {folder / 'utt2spk'}"
        raise fault(folder / "enroll", cause, "Enrol each model from one speaker")
    enrolled = np.isin(trials.model.astype(np.int64) * count + trials.test, owner * count + trials.enrolled)
    mislabelled = trials.target != (speaker_of_model[trials.model] == speakers[trials.test])
    for wrong, cause, remedy in (
        (enrolled, f"tests a recording that also enrols the model in {folder / 'enroll'}", "Remove it from one"),
        (mislabelled, f"has a label that contradicts {folder / 'utt2spk'}", "Correct the label or the speaker"),
    ):
        if wrong.any():
            model, test = trials.models[trials.model[wrong.argmax()]], utterances.keys[trials.test[wrong.argmax()]]
            raise fault(folder / "trials", f"'{model} {test}' {cause}", remedy)


def _names(trials: Trials, utterances: Array) -> tuple[pl.Series, pl.Series]:
    models = pl.Series("model", trials.models, pl.String).gather(trials.model)
    return models, pl.Series("test", utterances, pl.String).gather(trials.test)


def write_scores(path: Path, trials: Trials, utterances: Array, scores: Array, chosen: Array | None = None) -> None:
    """`scores` are those of the chosen trials, by default all."""
    models, tests = (column if chosen is None else column.gather(chosen) for column in _names(trials, utterances))
    write_columns(path, models, tests, pl.Series(scores))


def scores_of(trials: Trials, utterances: Array, files: Sequence[Path]) -> Array:
    """(trials), from score files that hold each trial once between them."""
    faults = Faults()
    wanted = pl.DataFrame(_names(trials, utterances))
    tables = [read_scores(path, faults).select("model", "test", "score") for path in files if not _is_blank(path)]
    faults.raise_if_any()
    given = pl.concat([wanted.clear().with_columns(score=pl.lit(0.0, pl.Float64)), *tables])
    if not given.select("model", "test").equals(wanted):
        given = wanted.join(
            given.unique(["model", "test"], keep="none"), ["model", "test"], "left", maintain_order="left"
        )
    if given["score"].has_nulls():
        model, test, _ = given.filter(pl.col("score").is_null()).row(0)
        cause = f"there is not just one score for '{model} {test}', one of {given['score'].null_count():,} such trials"
        faults.add(" and ".join(map(str, files)), cause, "Score them again")
    faults.raise_if_any()
    return given["score"].to_numpy()
