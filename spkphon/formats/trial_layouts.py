"""The layouts of trial lists and score files. There is no option: exactly one layout must fit every line."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from spkphon.errors import fault
from spkphon.formats.text import REMARK, decoded, read_bytes

TRIAL_LAYOUTS = (
    "model test label",  # Kaldi and VOiCES
    "label model test",  # VoxCeleb
    "model test label ...",  # NIST SRE21 and later
    "model test side label",  # NIST SRE16 to SRE19
    "model test side label ...",
)
SPEECHBRAIN = "model test label score"
SCORE_LAYOUTS = (
    "model test score",  # Kaldi
    "score model test",  # VoxCeleb
    "model test side score",  # NIST
    "model test score label",  # WeSpeaker
    "model test score label ...",  # WeSpeaker, after normalisation
    SPEECHBRAIN,
)
_SEPARATORS = (" ", ",", ";")
_LABEL_WORDS = {"target": True, "tgt": True, "nontarget": False, "non-target": False, "imp": False}
_LABELS = _LABEL_WORDS | {"1": True, "0": False}
_CELLS = [f"cell{number}" for number in range(5)]
_SAMPLE_BYTES = 1 << 15
_BLOCK_BYTES = 1 << 18
_MOST_TITLE_LINES = 5


@dataclass
class Reading:
    """A list as one layout reads it."""

    layout: str
    rows: pl.DataFrame
    """Columns line, model, test, and those of side, label and score that the layout has."""
    titles: pl.DataFrame
    """Columns line and text, as in `unfit`: the lines above the list that are no header of columns."""
    unfit: pl.DataFrame


def _has_spare_spaces(data: bytes) -> bool:
    """Whether a space begins a line or follows another. NumPy finds a pair of bytes much faster than `in`."""
    values = np.frombuffer(data, np.uint8)
    blocks = (values[start : start + _BLOCK_BYTES + 1] for start in range(0, len(values), _BLOCK_BYTES))
    space = ord(" ")
    return data.startswith(b" ") or any(((block[1:] == space) & (block[:-1] <= space)).any() for block in blocks)


def _cells(data: bytes, separator: str) -> pl.DataFrame:
    """The first cells of each line that is neither empty nor a remark, as text, with its line number."""
    if separator == " " and _has_spare_spaces(data):
        data = re.sub(rb"(?m)^ +|(?<= ) +", b"", data)
    header = separator.join(_CELLS).encode() + b"\n"
    cells = pl.read_csv(
        header + data, separator=separator, quote_char=None, infer_schema=False, truncate_ragged_lines=True
    )
    if separator != " ":
        # No id holds a line break, so quotes are only stripped: a stray one then cannot swallow lines.
        cells = cells.select(pl.all().str.strip_chars(' "').replace("", None))
    first = pl.col("cell0")
    is_remark = first.str.contains(f"^{REMARK.pattern}").fill_null(False)
    is_empty = pl.all_horizontal(pl.col(_CELLS).is_null())
    cells = cells.with_row_index("line", offset=1)
    return cells.filter(~is_empty & ~is_remark) if cells["cell0"].has_nulls() or b"#" in data else cells


def _value(name: str, cell: pl.Expr, separator: str) -> pl.Expr:
    """What the cell means as the named column, or null if it cannot be one."""
    if name == "label":
        return cell.str.to_lowercase().replace_strict(_LABELS, default=None, return_dtype=pl.Boolean)
    if name == "score":
        # Spreadsheets separate cells by semicolons where the decimal mark is a comma.
        return (cell.str.replace(",", ".") if separator == ";" else cell).cast(pl.Float64, strict=False)
    if name == "side":
        return cell.str.to_lowercase().replace_strict({"a": "a", "b": "b"}, default=None, return_dtype=pl.String)
    return cell


def _judged(cells: pl.DataFrame, layout: str, separator: str) -> pl.DataFrame:
    """Adds the layout's columns, and `fits`."""
    names = layout.split()
    values = {name: _value(name, pl.col(cell), separator) for name, cell in zip(names, _CELLS)}
    conditions = [pl.col(name).is_not_null() for name in names]
    if "..." not in names:
        conditions.append(pl.all_horizontal(pl.col(_CELLS[len(names) :]).is_null()))
    # Ids may be numbers. A line that ends in a label or a score is then still Kaldi's, and not VoxCeleb's.
    if names[0] == "label":
        conditions.append(~pl.col("test").str.to_lowercase().is_in(list(_LABEL_WORDS)))
    if names[0] == "score":
        conditions.append(_value("score", pl.col("test"), separator).is_null())
    if separator == " ":  # and not 'model, test, label'
        conditions += [~(pl.col("cell0").str.ends_with(mark) & pl.col("cell1").str.ends_with(mark)) for mark in ",;"]
    return cells.with_columns(**values).with_columns(fits=pl.all_horizontal(conditions).fill_null(False))


def _is_header() -> pl.Expr:
    model = pl.col("model").str.contains(r"(?i)^(model|enroll?(ment)?|speaker|spk)[ _-]?(id)?$")
    test = pl.col("test").str.contains(r"(?i)^(test|segment|utt(erance)?)[ _-]?(id)?$")
    return (model & test).fill_null(False)


def _reading(cells: pl.DataFrame, layout: str, separator: str, layouts: tuple[str, ...]) -> Reading:
    judged = _judged(cells, layout, separator)
    if judged.head(_MOST_TITLE_LINES).select((_is_header() & pl.col("fits")).any()).item():  # 'model test target'
        judged = judged.filter(~_is_header())
    rows = judged if judged["fits"].all() else judged.filter("fits")
    others = judged.filter(~pl.col("fits")).filter(~_is_header())
    others = others.with_columns(text=pl.concat_str(_CELLS, separator=separator, ignore_nulls=True).str.head(80))
    titles = others.clear()
    if len(others):
        # A line that names a model or a test of the list is a trial gone wrong, wherever it stands.
        is_trial = pl.any_horizontal(pl.col(name).is_in(rows[name].unique().implode()) for name in ("model", "test"))
        others = others.with_columns(is_trial=is_trial.fill_null(False))
        others = others.filter(pl.col("is_trial") | ~pl.col("cell0").str.starts_with("#").fill_null(False))
        above = others.filter(pl.col("line") < (rows["line"][0] if len(rows) else 0), ~pl.col("is_trial"))
        in_another_layout = any(_judged(above, other, separator)["fits"].any() for other in layouts)
        if len(above) <= _MOST_TITLE_LINES and not in_another_layout:
            titles, others = above, others.join(above, on="line", how="anti", maintain_order="left")
    columns = [name for name in layout.split() if name != "..."]
    return Reading(layout, rows.select("line", *columns), titles.select("line", "text"), others.select("line", "text"))


def read_list(path: Path, layouts: tuple[str, ...]) -> Reading:
    """By the one layout that fits every line; failing that, by the one that comes closest."""
    data = read_bytes(path)
    if not data.isascii() or b"\r" in data or b"\0" in data:  # otherwise decoding changes nothing, and takes seconds
        data = decoded(data, path).replace("\xa0", " ").encode()
    data = data.replace(b"\t", b" ")
    sample = data[: data.find(b"\n", _SAMPLE_BYTES) + 1 or None]
    fitting: dict[tuple[str, str], int] = {}
    for separator in _SEPARATORS:
        if separator == " " or separator.encode() in sample:
            cells = _cells(sample, separator)
            for layout in layouts:
                fitting[layout, separator] = len(_judged(cells, layout, separator).filter("fits"))
    # Only those that do best on the first lines are tried on all.
    most = max(fitting.values())
    candidates = [key for key, count in fitting.items() if count == most][: None if most else 1]
    readings = [_reading(_cells(data, separator), layout, separator, layouts) for layout, separator in candidates]
    whole = [reading for reading in readings if reading.unfit.is_empty()]
    if len(whole) > 1:
        cause = f"every line can be read both as '{whole[0].layout}' and as '{whole[1].layout}'"
        raise fault(path, cause, "Write the labels as target and nontarget")
    return min(readings, key=lambda reading: len(reading.unfit))
