"""Tables as rows of text, from delimited files and Excel workbooks."""

import csv
import datetime
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spkphon.errors import fault
from spkphon.formats.audio import SUFFIXES
from spkphon.formats.text import read_text

_SEPARATORS = ",\t;|"
_MOST_TITLE_LINES = 20
_AUDIO_NAME = re.compile(rf"\w({'|'.join(map(re.escape, SUFFIXES))})\b", re.IGNORECASE)
_SHEET_XML = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_LITERALS_OF_FORMAT = re.compile(r'\[.*?\]|".*?"|\\.')

IsHeader = Callable[[list[str]], bool]


@dataclass
class Row:
    where: str
    cells: list[str]
    numbers: set[int] = field(default_factory=set)
    """The places of the cells that a workbook holds as numbers, and so without leading zeros."""
    dates: set[int] = field(default_factory=set)
    formulas: set[int] = field(default_factory=set)
    """Those whose result the workbook does not hold."""


def _delimited_rows(path: Path, lines: list[str], first: int, separator: str) -> Iterator[Row]:
    reader = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True, strict=True)
    start, remedy = first, 'Close or remove the quote; within quotes, write one as ""'
    try:
        for cells in reader:
            end = first + reader.line_num
            # Two stray quotes make one legal cell of all the rows between them.
            for line in lines[start + 1 : end]:
                if line.count(separator) >= 2 and (_AUDIO_NAME.search(line) or line.count(separator) >= len(cells) - 1):
                    raise fault(f"{path}:{start + 1}", f"a quote runs on over other rows, to line {end}", remedy)
            yield Row(f"{path}:{start + 1}", [cell.strip() for cell in cells])
            start = end
    except csv.Error as error:
        raise fault(f"{path}:{start + 1}", f"a quote is out of place ({error})", remedy) from None


def _delimited(path: Path, is_header: IsHeader) -> list[Row]:
    lines = io.StringIO(read_text(path)).readlines()
    for first in range(min(len(lines), _MOST_TITLE_LINES)):
        for separator in _SEPARATORS:
            # A heading may hold line breaks. A title may hold anything, so it is not read strictly.
            block = [line[:10_000] for line in lines[first : first + 10]]
            if is_header(next(csv.reader(block, delimiter=separator, skipinitialspace=True))):
                return list(_delimited_rows(path, lines, first, separator))
    return []


def _workbook_row(where: str, cells: tuple[Any, ...]) -> Row:
    row = Row(where, [])
    for place, cell in enumerate(cells):
        value = "" if cell.value is None else cell.value
        if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
            row.dates.add(place)
            shows_time = re.search("[hHsS]", _LITERALS_OF_FORMAT.sub("", cell.number_format))
            if isinstance(value, datetime.datetime) and not shows_time:
                value = value.date()
        elif isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
            value = str(int(value))
            if re.fullmatch("00+", cell.number_format):  # shown with its leading zeros
                value = value.zfill(len(cell.number_format))
            else:
                row.numbers.add(place)
        row.cells.append(str(value).strip())
    return row


def _fill_down(rows: list[Row], place: int) -> None:
    """A merged cell counts for each of its rows that is not empty."""
    for row in rows[1:]:
        if any(row.cells) and place < len(rows[0].cells):
            row.cells += [""] * (place + 1 - len(row.cells))
            row.cells[place] = rows[0].cells[place]
            if place in rows[0].formulas:
                row.formulas.add(place)


def _sheet_rows(path: Path, sheet: Any) -> list[Row]:
    from openpyxl.utils import coordinate_to_tuple, range_boundaries
    from openpyxl.xml.functions import iterparse

    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    rows = [_workbook_row(f"{path}:{number}", cells) for number, cells in enumerate(sheet.iter_rows(), 1)]
    # openpyxl tells of merged cells only if it loads every cell, even the millions that are merely formatted.
    with sheet._get_source() as xml:
        for _, element in iterparse(xml):
            tag = element.tag.removeprefix(_SHEET_XML)
            if tag == "c" and element.find(f"{_SHEET_XML}f") is not None and element.get("r"):
                if not element.findtext(f"{_SHEET_XML}v") and element.get("t") != "str":  # a result may be ""
                    number, column = coordinate_to_tuple(element.get("r"))
                    rows[number - 1].formulas.add(column - 1)
            elif tag == "mergeCell":
                left, top, _, bottom = range_boundaries(element.get("ref"))
                _fill_down(rows[(top or 1) - 1 : bottom], (left or 1) - 1)
            elif tag == "row":
                element.clear()
    return rows


def _sheets(path: Path) -> tuple[dict[str, list[Row]], dict[str, list[Row]]]:
    """Those that are shown, and those that are hidden."""
    import openpyxl

    shown, hidden = dict[str, list[Row]](), dict[str, list[Row]]()
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of styles and extensions
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                (shown if sheet.sheet_state == "visible" else hidden)[sheet.title] = _sheet_rows(path, sheet)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        NotImplementedError,
        SyntaxError,
        TypeError,
        ValueError,
    ):
        raise fault(path, "is no readable workbook", "Save it again as .xlsx without a password, or as CSV") from None
    return shown, hidden


def _workbook(path: Path, is_header: IsHeader) -> list[Row]:
    for sheets in _sheets(path):
        tables = {}
        for title, rows in sheets.items():
            if headers := [number for number, row in enumerate(rows[:_MOST_TITLE_LINES]) if is_header(row.cells)]:
                tables[title] = rows[headers[0] :]
        if len(tables) > 1:
            raise fault(path, f"several sheets hold such a table ({', '.join(tables)})", "Put all the rows on one")
        if tables:
            return tables.popitem()[1]
    return []


def read_rows(path: Path, is_header: IsHeader) -> list[Row]:
    """The header and the rows below it; none if there is no header. The separator is the one that gives a header."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise fault(path, f"{path.suffix} workbooks are not read", "Save it as .xlsx or as CSV in UTF-8")
    return (_workbook if path.suffix.lower() == ".xlsx" else _delimited)(path, is_header)
