"""The layouts of trial lists and score files. A header names the columns, or exactly one layout fits every line."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from spkphon.errors import fault
from spkphon.formats.text import REMARK, decoded, read_bytes
from spkphon.formats.trial_headers import HEADINGS, Header, find_header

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
_LABELS = _LABEL_WORDS | {"1": True, "0": False, "true": True, "false": False}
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


def _cells(data: bytes, separator: str, count: int = len(_CELLS)) -> pl.DataFrame:
    """The first cells of each line that is neither empty nor a remark, as text, with its line number."""
    if separator == " " and _has_spare_spaces(data):
        data = re.sub(rb"(?m)^ +|(?<= ) +", b"", data)
    names = [f"cell{number}" for number in range(count)]
    header = separator.join(names).encode() + b"\n"
    cells = pl.read_csv(
        header + data, separator=separator, quote_char=None, infer_schema=False, truncate_ragged_lines=True
    )
    if separator != " ":
        # No id holds a line break, so quotes are only stripped: a stray one then cannot swallow lines.
        cells = cells.select(pl.all().str.strip_chars(' "').replace("", None))
    first = pl.col("cell0")
    is_remark = first.str.contains(f"^{REMARK.pattern}").fill_null(False)
    is_empty = pl.all_horizontal(pl.col(names).is_null())
    cells = cells.with_row_index("line", offset=1)
    return cells.filter(~is_empty & ~is_remark) if cells["cell0"].has_nulls() or b"#" in data else cells


def _value(name: str, cell: pl.Expr, separator: str) -> pl.Expr:
    """What the cell means as the named column, or null if it cannot be one."""
    if name == "label":
        return cell.str.to_lowercase().replace_strict(_LABELS, default=None, return_dtype=pl.Boolean)
    if name == "score":
        # Spreadsheets separate cells by semicolons or tabs where the decimal mark is a comma.
        return (cell.str.replace(",", ".") if separator in ";\t" else cell).cast(pl.Float64, strict=False)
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


def _is_header(model: pl.Expr, test: pl.Expr) -> pl.Expr:
    return (model.str.contains(HEADINGS["model"]) & test.str.contains(HEADINGS["test"])).fill_null(False)


def _reading(cells: pl.DataFrame, layout: str, separator: str, layouts: tuple[str, ...]) -> Reading:
    judged, is_header = _judged(cells, layout, separator), _is_header(pl.col("model"), pl.col("test"))
    if judged.head(_MOST_TITLE_LINES).select((is_header & pl.col("fits")).any()).item():  # 'model test target'
        judged = judged.filter(~is_header)
    rows = judged if judged["fits"].all() else judged.filter("fits")
    others = judged.filter(~pl.col("fits")).filter(~is_header)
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


def _by_header(data: bytes, header: Header) -> Reading:
    """Columns in any order and among any others, as pandas and spreadsheets write them."""
    separator, width = header.separator, len(header.names)
    cells = _cells(data.replace(b"\t", b" ") if separator == " " else data, separator, width + 1)
    text = pl.concat_str(pl.exclude("line"), separator=separator, ignore_nulls=True).str.head(80).alias("text")
    titles, cells = cells.filter(pl.col("line") < header.line), cells.filter(pl.col("line") > header.line)
    values = {
        name: _value(name, pl.col(f"cell{header.names.index(name)}"), separator).alias(name)
        for name in HEADINGS
        if name in header.names
    }
    cells = cells.filter(~_is_header(values["model"], values["test"]))  # of lists that were joined
    if "side" in values and cells.select(values["side"].is_null().all()).item():  # a channel may be a handset
        del values["side"]
    fits = pl.all_horizontal(pl.col(f"cell{width}").is_null(), *(value.is_not_null() for value in values.values()))
    rows, unfit = cells.filter(fits).select("line", *values.values()), cells.filter(~fits).select("line", text)
    layout = " ".join(name if name in values else "other" for name in header.names)
    # Lines above the header that are like those below it would be lost as titles.
    unfit = pl.concat([titles.filter(fits).select("line", text), unfit])
    return Reading(layout, rows, titles.filter(~fits).select("line", text), unfit)


def _require_one_label(path: Path, sample: bytes, reading: Reading, separator: str) -> None:
    """Further columns may hold flags, so 1 and 0 are not known to be the labels if another column could be."""
    cells = _cells(sample, separator).join(reading.rows.select("line"), on="line")
    place = reading.layout.split().index("label")
    if cells.select(pl.col(_CELLS[place]).str.to_lowercase().is_in(list(_LABEL_WORDS)).any()).item():
        return
    for other in range(place + 1, len(_CELLS)):
        labels = cells.select(_value("label", pl.col(_CELLS[other]), separator)).to_series()
        if not labels.has_nulls() and labels.n_unique() == 2:
            cause = f"both column {place + 1} and column {other + 1} could be the label"
            raise fault(path, cause, "Name the columns in a first line, such as 'model test other label'")


def read_list(path: Path, layouts: tuple[str, ...]) -> Reading:
    """By its header, or by the one layout that fits every line; failing that, by the one that comes closest."""
    data = read_bytes(path)
    if not data.isascii() or b"\r" in data or b"\0" in data:  # otherwise decoding changes nothing, and takes seconds
        data = decoded(data, path).replace("\xa0", " ").encode()
    value = "score" if "score" in layouts[0] else "label"
    lines = data[:_SAMPLE_BYTES].decode(errors="ignore").split("\n")[: _MOST_TITLE_LINES + 1]
    if header := find_header(lines, value):
        if header.names.count(value) > 1:
            raise fault(f"{path}:{header.line}", f"two columns give the {value}", "Rename or remove one")
        if not (layouts := tuple(filter(header.agrees_with, layouts))):
            return _by_header(data, header)
    # Tabs are as good as spaces, but if they alone separate the cells, a comma may be a decimal mark.
    only_tabs = value == "score" and b"," in data and b" " not in data and b";" not in data
    data = data.replace(b"\t", b";" if only_tabs else b" ")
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
    reading, (_, separator) = min(zip(readings, candidates), key=lambda pair: len(pair[0].unfit))
    if not header and value == "label" and reading.layout.endswith("..."):
        _require_one_label(path, sample, reading, separator)
    return reading
