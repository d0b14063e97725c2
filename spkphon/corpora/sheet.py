"""One table of recordings: CSV, TSV or an Excel workbook."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

from spkphon.corpora.corpus import SETS, Corpus, Utterance, as_id, parse_gender
from spkphon.corpora.options import CorpusSettings
from spkphon.corpora.source import Source
from spkphon.errors import Faults, fault, plural
from spkphon.formats.audio import Recording
from spkphon.formats.tables import Row, read_rows
from spkphon.formats.wav_scp import segment_times
from spkphon.formats.words import parse_words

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
        "start": "start starttime begin",
        "end": "end endtime stop",
    }.items()
    for heading in headings.split()
}
_SET_NAMES = {name: name for name in SETS} | {"train": "bkg", "test": "eval"}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!|NAME\?)")
# Pasting brings these along: spaces without width, soft hyphens and marks of direction.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


def _columns(cells: list[str]) -> list[str]:
    return [_HEADINGS.get(re.sub(r"[\W_]", "", cell.casefold()), "") for cell in cells]


def _is_header(cells: list[str]) -> bool:
    return set(_REQUIRED) <= set(_columns(cells))


def tables_in(folder: Path) -> list[Path]:
    """Its text tables, or else its workbooks, less the lock files that office programs leave."""
    files = [file for file in sorted(folder.iterdir()) if not file.name.startswith((".", "~$"))]
    text = [file for file in files if file.suffix.lower() in (".csv", ".tsv")]
    return text or [file for file in files if file.suffix.lower() == ".xlsx"]


def _set_name(cell: str, where: str, settings: CorpusSettings) -> str:
    name = cell.casefold()
    if name not in _SET_NAMES and not settings.is_test_set(name):
        remedy = "Write bkg, dev or eval. Name a further test set as in test2 or eval_noisy, or in corpus.test_sets"
        raise fault(where, f"'{cell}' is not a set", remedy)
    return name if name in (settings.test_sets or []) else _SET_NAMES.get(name, name)


def _named_cells(row: Row, columns: list[str]) -> dict[str, str]:
    if any(row.cells[len(columns) :]):
        raise fault(row.where, "more cells than the header has", "Quote text that holds the separator")
    if columns.index("text") in row.dates:
        raise fault(row.where, "the text was saved as a date", "Format it as text and type the digits again")
    named = {column: cell for column, cell in zip(columns, row.cells + [""] * len(columns)) if column}
    for column, cell in named.items():
        if columns.index(column) in row.formulas:
            cause = f"the {column} is a formula whose result was not saved"
            raise fault(row.where, cause, "Open the workbook in a spreadsheet program, and save it")
        if _SPREADSHEET_ERROR.fullmatch(cell):
            raise fault(row.where, f"the {column} is the spreadsheet error {cell}", "Correct it, or remove the row")
    return {column: cell if column == "path" else _INVISIBLE.sub("", cell).strip() for column, cell in named.items()}


def _times(row: dict[str, str], where: str) -> tuple[float, float | None]:
    start, end = row.get("start", ""), row.get("end", "")
    try:
        return segment_times(start.replace(",", ".") or "0", end.replace(",", ".") or "-1")
    except ValueError:
        remedy = "Give seconds within the file, with the end after the start; to use whole files, rename the columns"
        raise fault(where, f"cannot read the start '{start[:40]}' and the end '{end[:40]}'", remedy) from None


def _utterance(cells: Row, columns: list[str], source: Source) -> Utterance:
    row, where = _named_cells(cells, columns), cells.where
    for column in (*_REQUIRED, *{"set", "id", "session"} & row.keys()):
        if not row[column]:
            raise fault(where, f"the {column} is empty", "Fill it in, or remove the row")
    path = (source.path.parent / row["path"].replace("\\", "/")).resolve()
    speaker = source.speaker_id(row["speaker"], where)
    return Utterance(
        as_id(row.get("id") or f"{speaker}-{path.stem}"),
        speaker,
        parse_words(row["text"], where),
        Recording(str(path), *_times(row, where)),
        where,
        where,
        parse_gender(row.get("gender", ""), where),
        row.get("session", "").casefold(),
        row.get("channel", "").casefold(),
        _set_name(row["set"], where, source.settings) if "set" in row else "",
    )


def _settle_names(utterances: list[Utterance], source: Source, ids_given: bool) -> None:
    spellings: dict[str, Utterance] = {}
    genders = {utterance.speaker: utterance.gender for utterance in utterances if utterance.gender}
    uses, seen = Counter(utterance.id for utterance in utterances), Counter[str]()
    for utterance in sorted(utterances, key=lambda utterance: (utterance.recording.path, utterance.recording.start)):
        plain = unicodedata.normalize("NFKC", utterance.speaker).casefold().strip(".,;:'")
        first = spellings.setdefault(plain, utterance)
        if unicodedata.normalize("NFC", first.speaker) == unicodedata.normalize("NFC", utterance.speaker):
            utterance.speaker = first.speaker  # one spelling, though macOS stores its accents apart
        else:
            cause = f"speaker '{utterance.speaker}' is '{first.speaker}' at {first.where}"
            source.faults.add(utterance.where, cause, "Spell one speaker one way, and two speakers differently")
        utterance.gender = utterance.gender or genders.get(utterance.speaker, "")
        if uses[utterance.id] > 1 and not ids_given:  # one file name in several folders, or several parts of a file
            seen[utterance.id] += 1
            utterance.id += f"-{seen[utterance.id]}"


def _check_numbers(rows: list[Row], place: int, faults: Faults) -> None:
    if numbers := [row for row in rows if place in row.numbers]:
        faults.warnings.append(
            f"{plural(len(numbers), 'text cell')}, as at {numbers[0].where}, were saved as numbers, which lose leading"
            " zeros. Format the column as text, and check them."
        )


def _session_notes(utterances: list[Utterance]) -> list[str]:
    sittings = {(utterance.speaker, utterance.session) for utterance in utterances if utterance.session}
    if len(sittings) < len(utterances):
        return []
    return [
        "Every recording has a session of its own. If those are times within one sitting, enrolment and tests share"
        " it, which makes error rates look lower than in use."
    ]


def read(source: Source) -> Corpus:
    path, faults, utterances = source.path, source.faults, []
    if not (table := read_rows(path, _is_header)):
        raise fault(f"{path}:1", "no header row names the columns path, speaker and text", "Add one")
    header, *rows = table
    columns = _columns(header.cells)
    if twice := [name for name, count in Counter(columns).items() if name and count > 1]:
        raise fault(header.where, f"two columns give the {twice[0]}", "Rename or remove one")
    if len(times := {"start", "end"} & set(columns)) == 1:
        heading = header.cells[columns.index(times.pop())]
        faults.warnings.append(f"{header.where}: '{heading}' is not used. Parts of files need both start and end.")
    used = [name if len(times) == 2 or name not in ("start", "end") else "" for name in columns]
    for row in rows:
        cells = row.cells
        is_empty = not any(cells) and not any(used[place] for place in row.formulas if place < len(used))
        if is_empty or _columns(cells) == columns or (cells and cells[0].startswith("#") and not any(cells[1:])):
            continue
        if utterance := faults.attempt(_utterance, row, used, source):
            utterances.append(utterance)
    _check_numbers(rows, columns.index("text"), faults)
    _settle_names(utterances, source, "id" in columns)
    return Corpus(utterances, notes=_session_notes(utterances), sources=[path])
