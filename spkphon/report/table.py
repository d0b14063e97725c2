"""A table of text, and how it is written as Markdown, LaTeX and CSV so that text stays text."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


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

    def markdown(self) -> str:
        lines = ["| " + " | ".join(map(markdown_text, row)) + " |" for row in (self.header, *self.rows)]
        lines.insert(1, "|---" * len(self.header) + "|")
        return "\n\n".join(
            filter(None, [f"### {markdown_text(self.title)}", "\n".join(lines), markdown_text(self.note)])
        )

    def latex(self, label: str) -> str:
        """`label` says what data this is, since a table travels without its report."""
        head, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in (self.header, *self.rows))
        caption = latex_text(f"{self.title}. {self.note} {label}")
        tabular = [rf"\begin{{tabular}}{{{'l' * len(self.header)}}}", r"\hline", head, r"\hline", *body, r"\hline"]
        return "\n".join(
            [
                r"\begin{table}",
                r"\centering\small",
                rf"\caption{{{caption}}}",
                *tabular,
                r"\end{tabular}",
                r"\end{table}",
                "",
            ]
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

    def markdown(self) -> str:
        parts = [f"## {self.title}", "\n".join(f"- {markdown_text(line)}" for line in self.lines)]
        parts += [table.markdown() for table in self.tables]
        parts += [f"![]({picture.file})\n\n{markdown_text(picture.caption)}" for picture in self.pictures]
        return "\n\n".join(filter(None, parts))
