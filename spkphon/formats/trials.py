"""Kaldi trial lists and score files, read fast enough for tens of millions of lines."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from spkphon.arrays import Array
from spkphon.errors import Faults, fault, plural
from spkphon.files import replacing
from spkphon.formats.text import read_text

_LABELS = {"target": True, "nontarget": False, "non-target": False, "1": True, "0": False}
_COLUMNS = ("model", "test", "value", "extra")
_MOST_SHOWN = 20
_MOST_HEADING_LINES = 5


def _fields(path: Path) -> pl.DataFrame:
    """The rows of a three-column list as text, with their line numbers."""
    text = read_text(path)
    tail = text[-1000:].rstrip().rpartition("\n")[2]
    if mark := next((mark for mark in ";," if tail.count(mark) >= 2 and len(tail.split(mark)[0].split()) < 2), ""):
        text = text.replace(mark, " ").replace('"', "")
    data = text.replace("\t", " ").replace("\xa0", " ").encode()
    del text

    def parsed(data: bytes) -> pl.DataFrame:
        header = " ".join(_COLUMNS).encode() + b"\n"
        return pl.read_csv(
            header + data, separator=" ", quote_char=None, infer_schema=False, truncate_ragged_lines=True
        )

    rows = parsed(data)
    if rows.select(pl.any_horizontal(pl.col(_COLUMNS[:3]).is_null()).any()).item():
        rows = parsed(re.sub(rb"(?m)^ +|(?<= ) +", b"", data))
    rows = rows.with_row_index("line", offset=1)
    return rows.filter(pl.col("model").is_not_null() & ~pl.col("model").str.starts_with("#"))


def _without_heading(rows: pl.DataFrame) -> pl.DataFrame:
    """Drop a title or header: leading rows with no value that name no model or test of the rest."""
    first = rows["parsed"].head(_MOST_HEADING_LINES + 1).is_not_null().arg_true().first()
    if not isinstance(first, int) or not first:
        return rows
    heading, body = rows.head(first), rows.slice(first)
    named = any(body[column].is_in(heading[column].drop_nulls().to_list()).any() for column in _COLUMNS[:2])
    return rows if named else body


def report_rows(faults: Faults, path: object, rows: pl.DataFrame, cause: str, remedy: str) -> None:
    """One fault for each of the first rows; `cause` may name their columns in braces."""
    for row in rows.head(_MOST_SHOWN).iter_rows(named=True):
        faults.add(f"{path}:{row['line']}", cause.format(**row), remedy)
    if len(rows) > _MOST_SHOWN:
        faults.add(path, f"{plural(len(rows) - _MOST_SHOWN, 'more line')} like that", remedy)


def report_repeats(faults: Faults, path: object, rows: pl.DataFrame) -> None:
    hashes = np.sort(rows.select("model", "test").hash_rows().to_numpy())
    if (hashes[1:] == hashes[:-1]).any():
        repeats = rows.filter(~pl.struct("model", "test").is_first_distinct())
        report_rows(faults, path, repeats, "'{model} {test}' is repeated", "Keep one line for each trial")


def _read(path: Path, value: pl.Expr, meaning: str, faults: Faults) -> pl.DataFrame:
    rows = _without_heading(_fields(path).with_columns(parsed=value))
    if rows.is_empty():
        raise fault(path, "holds no trials", f"Write one 'model test {meaning}' on each line")
    good = pl.col("parsed").is_not_null() & pl.col("extra").is_null()
    bad = rows.filter(~good).with_columns(text=pl.concat_str(_COLUMNS, separator=" ", ignore_nulls=True))
    report_rows(faults, path, bad, "cannot read '{text}'", f"Write 'model test {meaning}', or # before a remark")
    rows = (rows.filter(good) if len(bad) else rows).select("line", "model", "test", "parsed")
    report_repeats(faults, path, rows)
    return rows


def read_trials(path: Path, faults: Faults) -> pl.DataFrame:
    """Columns line, model, test, target."""
    label = pl.col("value").str.to_lowercase().replace_strict(_LABELS, default=None, return_dtype=pl.Boolean)
    return _read(path, label, "target|nontarget", faults).rename({"parsed": "target"})


def read_scored_trials(scores_path: Path, trials_path: Path) -> tuple[Array, Array, int]:
    """The score and the label of every trial, and the number of scores that no trial asks for."""
    faults = Faults()
    trials = read_trials(trials_path, faults)
    scores = _read(scores_path, pl.col("value").cast(pl.Float64, strict=False), "score", faults)
    infinite = scores.filter(~pl.col("parsed").is_finite())
    report_rows(faults, scores_path, infinite, "the score is {parsed}", "Give every trial a finite score")
    faults.raise_if_any()
    if trials.select("model", "test").equals(scores.select("model", "test")):
        return scores["parsed"].to_numpy(), trials["target"].to_numpy(), 0
    joined = trials.join(scores.drop("line"), on=["model", "test"], how="left")
    missing = joined.filter(pl.col("parsed").is_null()).sort("line")
    report_rows(faults, trials_path, missing, "'{model} {test}' has no score", f"Add it to {scores_path}")
    faults.raise_if_any()
    return joined["parsed"].to_numpy(), joined["target"].to_numpy(), len(scores) - len(trials)


def trial_table(models: list[str], tests: list[str], targets: list[bool]) -> pl.DataFrame:
    schema = {"model": pl.String, "test": pl.String, "target": pl.Boolean}
    return pl.DataFrame([models, tests, targets], schema, orient="col").with_row_index("line", offset=1)


def write_columns(path: Path, models: pl.Series, tests: pl.Series, values: pl.Series) -> None:
    rows = pl.DataFrame({"model": models, "test": tests, "value": values})
    with replacing(path) as draft:
        text = rows.write_csv(separator=" ", include_header=False, quote_style="never", float_precision=6)
        draft.write_text(text, encoding="utf-8")
