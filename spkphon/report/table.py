"""The tables and sections of a report, and how they are written as Markdown and CSV so that text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

Cell = list[tuple[str, bool]]
"""Pieces of text, and whether each is a best figure."""

_FIGURE = re.compile(r"\d+\.\d+")


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """A leading apostrophe stops a spreadsheet from taking text for a formula or a number."""

    def cell(value: object) -> object:
        risky = isinstance(value, str) and re.match(r"[=+\-@\t\r]|[\d.]+(e[+-]?\d+)?$", value)
        return f"'{value}" if risky else round(value, 6) if isinstance(value, float) else value

    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([cell(value) for value in row] for row in rows)
    return out.getvalue()


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    errors: Sequence[int] = ()
    """The columns in which lower is better. Their cells begin with a figure, or with male/female figures."""
    rivals: Sequence[Sequence[int]] | None = None
    """Groups of rows that were measured on the same trials; by default, all rows are one."""

    def cells(self) -> list[list[Cell]]:
        """The rows, with the lowest figure of each group and column marked."""
        pieces = [[[text] for text in row] for row in self.rows]
        best: set[tuple[int, int, int]] = set()
        for group in [range(len(self.rows))] if self.rivals is None else self.rivals:
            for column in self.errors:
                entrants: dict[int, dict[int, float]] = {}
                for row in group:
                    figures, space, interval = self.rows[row][column].partition(" ")
                    pieces[row][column] = [*re.split("(/)", figures), space + interval]
                    for place, text in enumerate(pieces[row][column]):
                        if _FIGURE.fullmatch(text):
                            entrants.setdefault(place, {})[row] = float(text)
                for place, values in entrants.items():
                    lowest = min(values.values())
                    if lowest < max(values.values()):
                        best |= {(row, column, place) for row, value in values.items() if value == lowest}
        return [
            [[(text, (r, c, place) in best) for place, text in enumerate(cell)] for c, cell in enumerate(row)]
            for r, row in enumerate(pieces)
        ]

    def markdown(self) -> str:
        lines = ["| " + " | ".join(map(markdown_text, row)) + " |" for row in (self.header, *self.rows)]
        lines.insert(1, "|---" * len(self.header) + "|")
        return "\n\n".join(
            filter(None, [f"### {markdown_text(self.title)}", "\n".join(lines), markdown_text(self.note)])
        )


@dataclass
class Picture:
    file: str
    caption: str


@dataclass
class Section:
    title: str
    lines: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.tables = [table for table in self.tables if table.rows]

    def __bool__(self) -> bool:
        return bool(self.lines or self.tables or self.pictures)

    def markdown(self, folded: bool = False) -> str:
        parts = ["\n".join(f"- {markdown_text(line)}" for line in self.lines)]
        parts += [table.markdown() for table in self.tables]
        parts += [f"![]({picture.file})\n\n{markdown_text(picture.caption)}" for picture in self.pictures]
        if folded:
            parts = ["<details><summary>Show</summary>", *parts, "</details>"]
        return "\n\n".join(filter(None, [f"## {markdown_text(self.title)}", *parts]))
