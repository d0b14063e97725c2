"""Prompts and transcripts as sequences of words."""

import re
import unicodedata
from functools import lru_cache

from spkphon.errors import SpkphonError, fault

MAX_WORDS = 100
MAX_VOCABULARY = 100
# Spellings only: they say which token is meant, not which language is spoken.
_NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_SPELLINGS = {name: str(digit) for digit, name in enumerate(_NAMES)} | {"oh": "0"}
_SEPARATORS = re.compile(r"[\s,;/\-\u2010-\u2015\u060c\u3001]+")
_SPREADSHEET_NUMBER = re.compile(
    r"\d[\d,]*\.\d+|\d(?:[.,]\d+)?e[+-]?\d+"
    # A comma may also part digits, so it is a decimal mark only before the zeros that follow a whole number.
    r"|(?:\d{2,}|\d{1,3}(?:[. ]\d{3})+),00?|\d,00|\d{4,},000"
)


@lru_cache(maxsize=4096)
def _tokens(text: str) -> tuple[str, ...]:
    words: list[str] = []
    for token in _SEPARATORS.split(text):
        token = token.strip(".!?:'\"=\u201c\u201d\u2018\u2019")
        if token.isdecimal():
            words += [str(unicodedata.decimal(character)) for character in token]
        elif token:
            words.append(_SPELLINGS.get(token, token))
    return tuple(words)


def parse_words(text: str, where: object = "prompt") -> tuple[str, ...]:
    """'0123', '0 1 2 3', '0-1-2-3' and 'Zero one two three' all give ('0', '1', '2', '3')."""
    too_long = f"more than {MAX_WORDS} words", "Cut the recording into shorter utterances"
    if len(text) > 100 * MAX_WORDS:
        raise fault(where, *too_long)
    clean = unicodedata.normalize("NFKC", text).casefold().strip()
    if _SPREADSHEET_NUMBER.fullmatch(clean):
        cause = f"'{text}' was saved as a number, which loses leading zeros"
        raise fault(where, cause, "Format it as text and type the digits again")
    words = _tokens(clean)
    if not words:
        raise fault(where, "no words are given", "Write the digits that are spoken")
    if len(words) > MAX_WORDS:
        raise fault(where, *too_long)
    return words


def word_of(token: str) -> str:
    """An entry of a lexicon or a CTM as transcripts spell it; empty for punctuation."""
    return " ".join(_tokens(unicodedata.normalize("NFKC", token).casefold()))


def word_ids(words: tuple[str, ...], vocabulary: list[str]) -> tuple[int, ...]:
    for word in words:
        if word not in vocabulary:
            raise SpkphonError(f"the model has no word '{word}'. It knows: {' '.join(vocabulary)}.")
    return tuple(vocabulary.index(word) for word in words)
