"""Trial lists and score files, read fast enough for tens of millions of lines."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from spkphon.arrays import Array
from spkphon.errors import Faults, fault, plural
from spkphon.files import replacing
from spkphon.formats.trial_layouts import SCORE_LAYOUTS, SPEECHBRAIN, TRIAL_LAYOUTS, Reading, read_list

_PAIR = ("model", "test")
_MOST_SHOWN = 20


def report_alike(faults: Faults, first: Iterable[object], count: int) -> None:
    """`count` faults of one kind, given the first of them. Too many to show are one fault, which says how many."""
    shown = [str(error) for error in islice(first, _MOST_SHOWN)]
    if count > _MOST_SHOWN:
        shown = ["\n    ".join([f"{count:,} lines share a fault. The first {_MOST_SHOWN}:", *shown])]
    faults.errors += shown


def report_rows(faults: Faults, path: object, rows: pl.DataFrame, cause: str, remedy: str) -> None:
    """A fault for each row; `cause` may name their columns in braces."""
    first = rows.head(_MOST_SHOWN).iter_rows(named=True)
    report_alike(faults, [fault(f"{path}:{row['line']}", cause.format(**row), remedy) for row in first], len(rows))


def without_repeats(faults: Faults, path: object, rows: pl.DataFrame, keys: Sequence[str] = _PAIR) -> pl.DataFrame:
    """A line that is repeated exactly counts once, with a warning. A trial with two values is a fault."""
    hashes = np.sort(rows.select(keys).hash_rows().to_numpy())
    if not (hashes[1:] == hashes[:-1]).any():
        return rows
    is_new = pl.struct(pl.exclude("line")).is_first_distinct()
    if len(repeats := rows.filter(~is_new)):
        first = f"{path}:{repeats['line'][0]}"
        faults.warnings.append(f"{plural(len(repeats), 'repeated trial')}, the first at {first}, counted only once.")
    rows = rows.filter(is_new)
    is_first = pl.struct(keys).is_first_distinct()
    cause = "'{model} {test}' is repeated with another value"
    report_rows(faults, path, rows.filter(~is_first), cause, "Keep one line for each trial")
    return rows.filter(is_first)


def _read(path: Path, layouts: tuple[str, ...], faults: Faults) -> Reading:
    reading = read_list(path, layouts)
    remedy = f"Write '{reading.layout.replace('label', 'target|nontarget')}' on each line"
    if reading.rows.is_empty() and reading.unfit.is_empty():
        raise fault(path, "holds no trials", remedy)
    report_rows(faults, path, reading.unfit, "cannot read '{text}'", f"{remedy}, or '# ' before a remark")
    faults.warnings += [f"{path}:{line}: '{text}' is taken for a title." for line, text in reading.titles.iter_rows()]
    if "score" in reading.rows.columns:
        infinite = reading.rows.filter(~pl.col("score").is_finite())
        report_rows(faults, path, infinite, "the score is {score}", "Give every trial a finite score")
    return reading


def read_trials(path: Path, faults: Faults) -> pl.DataFrame:
    """Columns line, model, test, target."""
    rows = without_repeats(faults, path, _read(path, TRIAL_LAYOUTS, faults).rows)
    return rows.select("line", *_PAIR, target="label")


def read_pairs(path: Path, faults: Faults) -> pl.DataFrame:
    """Every line of a list to be scored. Columns line, model and test; and target, if it has labels."""
    rows = _read(path, (*TRIAL_LAYOUTS, "model test"), faults).rows
    return rows.drop("side", strict=False).rename({"label": "target"}, strict=False)


def read_scores(path: Path, faults: Faults) -> pl.DataFrame:
    """Columns line, model, test, score."""
    return without_repeats(faults, path, _read(path, SCORE_LAYOUTS, faults).rows).select("line", *_PAIR, "score")


def read_scored_trials(
    scores_path: Path, trials_path: Path, warnings: list[str] | None = None
) -> tuple[Array, Array, int]:
    """The score and the label of every trial, and the number of scores that no trial asks for."""
    faults = Faults(warnings=[] if warnings is None else warnings)
    trials = _read(trials_path, TRIAL_LAYOUTS, faults).rows.rename({"label": "target"})
    reading = _read(scores_path, SCORE_LAYOUTS, faults)
    scores = reading.rows
    if reading.layout == SPEECHBRAIN:  # it drops the suffixes of the names in VoxCeleb's lists
        trials, scores = (rows.with_columns(pl.col(_PAIR).str.strip_suffix(".wav")) for rows in (trials, scores))
    keys = [name for name in (*_PAIR, "side") if name in trials.columns and name in scores.columns]
    trials = without_repeats(faults, trials_path, trials, keys)
    scores = without_repeats(faults, scores_path, scores, keys)
    faults.raise_if_any()
    if trials.select(keys).equals(scores.select(keys)):
        joined = trials.hstack(scores.drop("line", *_PAIR, "side", strict=False))
    else:
        joined = trials.join(scores.drop("line"), on=keys, how="left")
    missing = joined.filter(pl.col("score").is_null()).sort("line")
    if len(missing) == len(trials) > 1:
        line, model, test = scores.select("line", *_PAIR).row(0)
        cause = f"no score is for a trial of {trials_path}. Read as '{reading.layout}', this is for '{model} {test}'"
        remedy = "Check the ids; or name the columns in a first line, such as 'score model test'"
        raise fault(f"{scores_path}:{line}", cause, remedy)
    report_rows(faults, trials_path, missing, "'{model} {test}' has no score", f"Add it to {scores_path}")
    if "label" in joined.columns:
        contrary = joined.filter(pl.col("label") != pl.col("target")).sort("line")
        cause = "'{model} {test}' has the other label in the score file"
        report_rows(faults, trials_path, contrary, cause, "Give the trials that were scored")
    faults.raise_if_any()
    return joined["score"].to_numpy(), joined["target"].to_numpy(), len(scores) - len(trials)


def trial_table(models: list[str], tests: list[str], targets: list[bool]) -> pl.DataFrame:
    schema = {"model": pl.String, "test": pl.String, "target": pl.Boolean}
    return pl.DataFrame([models, tests, targets], schema, orient="col").with_row_index("line", offset=1)


def write_columns(path: Path, models: pl.Series, tests: pl.Series, values: pl.Series) -> None:
    rows = pl.DataFrame({"model": models, "test": tests, "value": values})
    with replacing(path) as draft:
        text = rows.write_csv(separator=" ", include_header=False, quote_style="never", float_precision=6)
        draft.write_text(text, encoding="utf-8")
