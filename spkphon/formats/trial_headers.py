"""The header of a trial list or score file, where it says which column is which."""

import re
from dataclasses import dataclass

HEADINGS = {
    "model": r"(?i)^(model|enroll?(ment)?|speaker|spk)[ _-]?(id)?$",
    "test": r"(?i)^(test|segment|utt(erance)?)[ _-]?(id)?$",
    "side": r"(?i)^(side|channel)$",
    "label": r"(?i)^(label|(is[ _-]?)?target([ _-]?type)?)$",
    "score": r"(?i)^(score|llr)$",
}


@dataclass
class Header:
    line: int
    separator: str
    names: list[str]
    """What each column holds; empty for one that is not read."""

    def agrees_with(self, layout: str) -> bool:
        """Whether the layout has these columns first. Between spaces, further ones may hold any number of words."""
        names = layout.removesuffix(" ...").split()
        shared = len(names) if layout.endswith("...") and self.separator == " " else None
        return names[0] == "model" and self.names[:shared] == names[: len(self.names)]


def _name(cell: str) -> str:
    return next((name for name, heading in HEADINGS.items() if re.match(heading, cell.strip(' "'))), "")


def find_header(lines: list[str], value: str) -> Header | None:
    """The first line that names a model, a test and `value`, which is label or score."""
    for number, line in enumerate(lines, 1):
        for separator in "\t,; ":
            names = [_name(cell) for cell in line.split(None if separator == " " else separator)]
            if {"model", "test", value} <= set(names) and not line.lstrip().startswith("#"):
                return Header(number, separator, names)
    return None
