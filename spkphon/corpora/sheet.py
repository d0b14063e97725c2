"""One CSV or TSV of recordings."""

import csv
import io
import re
import unicodedata
from collections import Counter
from pathlib import Path

from spkphon.corpora.corpus import SETS, Corpus, Utterance, as_id, parse_gender
from spkphon.corpora.source import Source
from spkphon.errors import fault
from spkphon.formats.audio import Recording
from spkphon.formats.text import read_text
from spkphon.formats.words import parse_words

SUFFIXES = (".csv", ".tsv")
_REQUIRED = ("path", "speaker", "text")
_HEADINGS = {
    heading: column
    for column, headings in {
        "path": "path file filename filepath audio wav",
        "speaker": "speaker speakerid spk",
        "text": "text transcript digits prompt",
        "gender": "gender sex",
        "session": "session sessionid",
        "channel": "channel",
        "set": "set split",
        "id": "id utterance utt",
    }.items()
    for heading in headings.split()
}
_SET_NAMES = {name: name for name in SETS} | {"train": "bkg", "test": "eval"}
_MOST_TITLE_LINES = 20


def _columns(cells: list[str]) -> list[str]:
    return [_HEADINGS.get(re.sub(r"[\W_]", "", cell.casefold()), "") for cell in cells]


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its separator and its columns."""
    for number, line in enumerate(lines[:_MOST_TITLE_LINES], 1):
        for separator in ",\t;|":
            columns = _columns(line.split(separator))
            if set(_REQUIRED) <= set(columns):
                if twice := [name for name, count in Counter(columns).items() if name and count > 1]:
                    raise fault(f"{path}:{number}", f"two columns give the {twice[0]}", "Rename or remove one")
                return number, separator, columns
    raise fault(f"{path}:1", "no header row names the columns path, speaker and text", "Add one")


def _utterance(row: dict[str, str], where: str, folder: Path) -> Utterance:
    for column in (*_REQUIRED, *{"set", "id", "session"} & row.keys()):
        if not row[column]:
            raise fault(where, f"the {column} is empty", "Fill it in, or remove the row")
    if "set" in row and row["set"].casefold() not in _SET_NAMES:
        raise fault(where, f"'{row['set']}' is not a set", "Write bkg, dev or eval")
    path, speaker = (folder / row["path"].replace("\\", "/")).resolve(), as_id(row["speaker"])
    return Utterance(
        as_id(row.get("id") or f"{speaker}-{path.stem}"),
        speaker,
        parse_words(row["text"], where),
        Recording(str(path)),
        where,
        where,
        parse_gender(row.get("gender", ""), where),
        row.get("session", "").casefold(),
        row.get("channel", "").casefold(),
        _SET_NAMES.get(row.get("set", "").casefold(), ""),
    )


def _settle_names(utterances: list[Utterance], source: Source, ids_given: bool) -> None:
    spellings: dict[str, Utterance] = {}
    genders = {utterance.speaker: utterance.gender for utterance in utterances if utterance.gender}
    uses, seen = Counter(utterance.id for utterance in utterances), Counter[str]()
    for utterance in sorted(utterances, key=lambda utterance: utterance.recording.path):
        plain = unicodedata.normalize("NFKC", utterance.speaker).casefold().strip(".,;:'")
        first = spellings.setdefault(plain, utterance)
        if first.speaker != utterance.speaker:
            cause = f"speaker '{utterance.speaker}' is '{first.speaker}' at {first.where}"
            source.faults.add(utterance.where, cause, "Spell one speaker one way, and two speakers differently")
        utterance.gender = utterance.gender or genders.get(utterance.speaker, "")
        if uses[utterance.id] > 1 and not ids_given:  # one file name in several folders
            seen[utterance.id] += 1
            utterance.id += f"-{seen[utterance.id]}"


def read(source: Source) -> Corpus:
    path, utterances = source.path, []
    lines = io.StringIO(read_text(path)).readlines()
    header_line, separator, columns = _header(path, lines)
    rows = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True, strict=False)
    try:
        for raw in rows:
            where, cells = f"{path}:{header_line + rows.line_num}", [cell.strip() for cell in raw]
            if not any(cells) or _columns(cells) == columns or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if any(cells[len(columns) :]):
                source.faults.add(where, "more cells than the header has", f"Quote text that holds '{separator}'")
                continue
            row = dict(zip(columns, cells + [""] * len(columns)))
            if utterance := source.faults.attempt(_utterance, row, where, path.parent):
                utterances.append(utterance)
    except csv.Error as error:
        raise fault(f"{path}:{header_line + rows.line_num}", str(error), "Check for an unclosed quote") from None
    _settle_names(utterances, source, "id" in columns)
    return Corpus(utterances, sources=[path])
