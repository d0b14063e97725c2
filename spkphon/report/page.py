"""Sections as results.md, index.html and tables.tex."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from spkphon.files import write_text
from spkphon.formats.text import read_text
from spkphon.report.latex import latex_file
from spkphon.report.table import Section, markdown_text


def write_pages(
    folder: Path, title: str, banner: str, opening: Sequence[Section], detail: Sequence[Section], config: str = ""
) -> None:
    """`banner` is what every reader must know of the data. The HTML holds its pictures, to work offline."""
    opening, detail = list(filter(None, opening)), list(filter(None, detail))
    sections = [*opening, *detail]
    parts = [f"# {markdown_text(title)}", banner and f"**{banner}**"]
    parts += [section.markdown() for section in opening] + [section.markdown(folded=True) for section in detail]
    write_text(folder / "results.md", "\n\n".join(filter(None, parts)) + "\n")
    write_text(folder / "tables.tex", latex_file([table for section in sections for table in section.tables], banner))
    page = jinja2.Template(read_text(Path(__file__).with_name("page.html")), autoescape=True, trim_blocks=True)
    encoded = {p.file: base64.b64encode((folder / p.file).read_bytes()).decode() for s in sections for p in s.pictures}
    write_text(
        folder / "index.html",
        page.render(title=title, banner=banner, opening=opening, detail=detail, encoded=encoded, config=config),
    )
