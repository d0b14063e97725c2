"""Tables as LaTeX: one file that compiles alone, and that a paper can also take in whole or copy from."""

import re
from collections import Counter
from collections.abc import Iterator

from spkphon.report.table import Cell, Table

_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\u2013": "--"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_ESCAPES |= {character: f"\\{character}" for character in "&%$#_{}"}
_BEYOND_PDFTEX = re.compile("[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")
_LINES_A_PAGE, _FLOATS_AT_ONCE = 42, 16
_CHARACTERS_A_CM = 6

_OPENING = r"""% Compile this file alone, or take it into a document that loads booktabs and graphicx.
\ifdefined\thetable \def\spkphonbegin{}\def\spkphonend{}\else
  \def\spkphonbegin{\documentclass{article}\usepackage[margin=2cm]{geometry}
    \usepackage{booktabs,graphicx}\begin{document}}
  \def\spkphonend{\mbox{}\end{document}}
\fi
\spkphonbegin
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\providecommand{\resizebox}[3]{#3}
% XeTeX and LuaTeX set any character that the font has; pdfTeX gives its code.
\ifdefined\Umathchar \DeclareRobustCommand{\spkphonchar}[2]{#2}
\else \DeclareRobustCommand{\spkphonchar}[2]{{\tiny U+#1}}\fi
"""


def latex_text(text: str) -> str:
    escaped = re.sub(r"\s+", " ", text).translate(str.maketrans(_ESCAPES))
    return _BEYOND_PDFTEX.sub(lambda found: rf"\spkphonchar{{{ord(found[0]):04X}}}{{{_printable(found[0])}}}", escaped)


def _printable(character: str) -> str:
    return character if character.isprintable() else ""


def _cell(cell: Cell, wrapped_at: int) -> str:
    text = "".join(rf"\textbf{{{latex_text(text)}}}" if best else latex_text(text) for text, best in cell)
    return rf"\rightskip=0pt plus 1fil\relax {text}" if wrapped_at and text else text  # ragged, with no further package


def _wrapped_widths(table: Table) -> list[int]:
    """In cm, for each column of long text; 0 for the others."""
    longest = [max(len(row[column]) for row in table.rows) for column in range(len(table.header))]
    return [7 if length > 90 else 5 if length > 30 else 0 for length in longest]


def _pages(table: Table, widths: list[int]) -> list[list[int]]:
    """The rows of each. A row whose first cell is empty stays with the one above."""
    pages: list[list[int]] = [[]]
    lines = 0
    for number, row in enumerate(table.rows):
        height = 1 + max((len(text) // (_CHARACTERS_A_CM * cm) for text, cm in zip(row, widths) if cm), default=0)
        if row[0] and lines and lines + height > _LINES_A_PAGE:
            pages.append([])
            lines = 0
        pages[-1].append(number)
        lines += height
    return pages


def _floats(table: Table, label: str, banner: str) -> Iterator[str]:
    """A float cannot break, so a long table becomes several. Each has all the caveats, since it may travel alone."""
    widths = _wrapped_widths(table)
    columns = "".join(f"p{{{cm}cm}}" if cm else "l" for cm in widths)
    rows = [" & ".join(map(_cell, row, widths)) + r" \\" for row in table.cells()]
    title = re.sub(r"^(Table \d+): (.*)", r"\2 (\1 of the paper)", table.title)  # LaTeX gives its own numbers
    for page, numbers in enumerate(_pages(table, widths), 1):
        caption = f"{title[0].upper()}{title[1:]}{', continued' * (page > 1)}. {table.note} {banner}".strip()
        yield "\n".join(
            [
                r"\begin{table}[htbp]",
                r"\centering\small\setlength{\tabcolsep}{4pt}\setlength{\belowcaptionskip}{4pt}",
                rf"\caption{{{latex_text(caption)}}}",
                rf"\label{{tab:{label}{f'-page{page}' * (page > 1)}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                " & ".join(map(latex_text, table.header)) + r" \\",
                r"\midrule",
                *(rows[number] for number in numbers),
                r"\bottomrule",
                r"\end{tabular}}",
                r"\end{table}",
                "",
            ]
        )


def latex_file(tables: list[Table], banner: str) -> str:
    """`banner` is what every reader must know of the data."""
    floats, used = list[str](), Counter[str]()
    for table in tables:
        label = "-".join(re.findall("[a-z0-9]+", table.title.lower()))
        used[label] += 1
        floats += _floats(table, label + f"-again{used[label]}" * (used[label] > 1), banner)
    # LaTeX holds only so many floats that it has not yet placed.
    flushed = [text + "\\clearpage\n" * (count % _FLOATS_AT_ONCE == 0) for count, text in enumerate(floats, 1)]
    return "\n".join([_OPENING, *flushed, "\\spkphonend\n"])
