"""Lexicon files: Kaldi's lexicon.txt and lexiconp.txt, CMUdict, and those of the Montreal Forced Aligner."""

import re
from collections import defaultdict
from pathlib import Path

from spkphon.errors import Faults, fault
from spkphon.formats.text import read_text
from spkphon.formats.words import word_of

MAX_PHONES = 100
ENGLISH = Path(__file__).with_name("english.lexicon")
_REMARK = re.compile(r"(?:^|\s)(?:#|;;|;\s|//).*")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # zero(2)
_PROBABILITY, _FACTOR = r"(?:[01](?:\.\d*)?|\.\d+|\d(?:\.\d+)?e-\d+)", r"\d+(?:\.\d*)?"
# That of the pronunciation; then perhaps that of silence after it, and two corrections for what comes before.
_PROBABILITIES = re.compile(rf"{_PROBABILITY}(?: {_PROBABILITY} {_FACTOR} {_FACTOR})?(?: |$)")
_NO_PHONE = re.compile(r"-?\d*[.,]\d+(?:e-?\d+)?|.*[,;]")


def lexicon_path(name: str) -> Path:
    return ENGLISH if name.casefold() == "english" else Path(name)


def _lines(path: Path) -> list[tuple[str, str, str]]:
    """Where each entry stands, its word, and the rest of it without any remark."""
    lines = read_text(path, errors="replace").split("\n")
    undecodable = [number for number, line in enumerate(lines, 1) if "\ufffd" in line]
    # CMUdict 0.7b spells one of its 134,000 words in Latin-1, and is of use without it.
    if len(undecodable) * 10_000 > len(lines):
        raise fault(f"{path}:{undecodable[0]}", "not UTF-8 text", "Save the file as UTF-8")
    entries = []
    for number, line in enumerate(lines, 1):
        if line.strip(",; \t") and "\ufffd" not in line and (fields := _REMARK.sub("", line).split()):
            entries.append((f"{path}:{number}", _VARIANT.sub("", fields[0]), " ".join(fields[1:])))
    return entries


def read_lexicon(name: str) -> dict[str, list[list[str]]]:
    """Each word's pronunciations. Their probabilities are not used."""
    faults, lines = Faults(), _lines(lexicon_path(name))
    if lines and all(re.search(".[,;|]", word) for _, word, _ in lines):
        cause = f"every word is joined to its phones by a comma or the like, as in '{lines[0][1][:80]}'"
        raise fault(lines[0][0], cause, "Write 'word phone phone ...', with spaces or tabs between")
    # Phones may be whole numbers, as in SAMPA. So a bare 1 is a probability only in a file that has them.
    numbers = [_PROBABILITIES.match(rest) for _, _, rest in lines]
    has_probabilities = all(numbers) or any("." in found[0] for found in numbers if found)
    plain, punctuated = defaultdict[str, list[list[str]]](list), defaultdict[str, list[list[str]]](list)
    for (where, word, rest), found in zip(lines, numbers):
        phones = rest[found.end() if found and has_probabilities else 0 :].split()
        if not phones:
            faults.add(where, f"'{word[:80]}' has no phones", "Write 'word phone phone ...'")
        elif wrong := next(filter(_NO_PHONE.fullmatch, phones), None):
            remedy = "Write the word, then none, one or four probabilities, then its phones, with spaces between"
            faults.add(where, f"'{wrong[:80]}' is no phone", remedy)
        elif key := word_of(word):
            known = (plain if word.isalnum() else punctuated)[key]
            if phones not in known:
                known.append(phones)
    faults.raise_if_any()
    return {**punctuated, **plain}  # in CMUdict `a.` is the letter, and no way of saying `a`
