"""The names and list files of RSR2015 Part 3.

Their column order is known only in part, so fields are recognised by shape and then checked against each other.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import polars as pl

from spkphon.errors import Faults, fault, plural
from spkphon.formats.text import numbered_lines
from spkphon.formats.trials import report_alike, trial_table

UTTERANCE = re.compile(r"[mf]\d{3}_0[1-9]_0(?:6[1-9]|7[0-3])")
ENROL_SESSIONS = ("01", "04", "07")
LAST_LONG_SENTENCE = "063"
LAST_SPEAKERS = {"m": (50, 100, 157), "f": (47, 94, 143)}
"""The last speaker of bkg, dev and eval."""
SYNTHETIC_MARK = "synthetic.txt"
TRUE_BOUNDARIES = "truth.ctm"

_MODEL = re.compile(r"[mf]\d{3}_\d\d")
_SPEAKER = re.compile(r"[mf]\d{3}")
_PROMPT = re.compile(r"\d(?:-\d)+|\d{5,10}")
_DIGITS = re.compile(r"(?<![\d-])(?:\d(?:[- ]+\d){4,}|\d{5,})(?!\d)")
_SESSION = re.compile(r"\b0?([1-9])\b")
_SENTENCE = re.compile(r"\b0?(6[1-9]|7[0-3])\b")
_SEPARATORS = str.maketrans(',;|"', "    ")
_FLAGS = {"y": True, "n": False}

Prompts = dict[tuple[str, str], tuple[tuple[str, ...], str]]
"""The words of each session and sentence, and where they are given."""


def set_of(speaker: str) -> str:
    last_bkg, last_dev, _ = LAST_SPEAKERS[speaker[0]]
    return "bkg" if int(speaker[1:]) <= last_bkg else "dev" if int(speaker[1:]) <= last_dev else "eval"


def _records(path: Path, shape: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Lower-cased lines, from the first that shows the shape; a title or header comes before it."""
    started = False
    for where, line in numbered_lines(path):
        started = started or bool(shape.search(line.lower()))
        if started:
            yield where, line.lower()


def read_prompts(path: Path, faults: Faults) -> Prompts:
    prompts: Prompts = {}
    for where, line in _records(path, _DIGITS):
        digits, rest = _DIGITS.search(line), _DIGITS.sub(",", line)
        sessions, sentences = _SESSION.findall(rest), _SENTENCE.findall(rest)
        if not digits or len(sessions) != 1 or len(sentences) != 1:
            faults.add(where, f"cannot read '{line[:80]}'", "Write 'session,sentence,digits', as in 01,064,9-2-5-1-6")
            continue
        key, words = (f"0{sessions[0]}", f"0{sentences[0]}"), tuple(filter(str.isdigit, digits[0]))
        expected = 10 if key[1] <= LAST_LONG_SENTENCE else 5
        if len(words) != expected:
            faults.add(where, f"sentence {key[1]} needs {expected} digits, not '{digits[0]}'", "Restore the line")
        elif prompts.setdefault(key, (words, where))[0] != words:
            faults.add(where, f"another prompt for this sentence stands at {prompts[key][1]}", "Restore the file")
    if not prompts:
        faults.add(path, "holds no line of session, sentence and digits", "Restore it from the corpus")
    return prompts


@lru_cache(maxsize=1 << 16)
def _shape(field: str) -> tuple[str, str]:
    """What kind of field this is, and its value without folder or suffix."""
    base = re.split(r"[/\\]", field)[-1].partition(".")[0]
    for kind, pattern in ("audio", UTTERANCE), ("model", _MODEL), ("prompt", _PROMPT):
        if pattern.fullmatch(base):
            return kind, base.replace("-", "")
    return ("flag" if field in _FLAGS else "other"), field


def _fields(line: str) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {"audio": [], "model": [], "prompt": [], "flag": [], "other": []}
    for field in line.translate(_SEPARATORS).split():
        kind, value = _shape(field)
        fields[kind].append(value)
    return fields


def read_enrolments(path: Path, faults: Faults) -> dict[str, tuple[list[str], str]]:
    """Each model's utterances, and where they are listed."""
    models: dict[str, tuple[list[str], str]] = {}
    for where, line in _records(path, _SPEAKER):
        fields = _fields(line)
        if len(fields["model"]) != 1 or not fields["audio"] or any(map(_SPEAKER.search, fields["other"])):
            faults.add(where, f"cannot read '{line[:80]}'", "Write a model such as m101_01, then its Part 3 files")
        else:
            listed = models.setdefault(fields["model"][0], ([], where))[0]
            listed += [name for name in fields["audio"] if name not in listed]
    if short := [model for model, (listed, _) in models.items() if len(listed) != 3]:
        faults.warnings.append(
            f"{path.name} does not give three files for {plural(len(short), 'model')}, such as {short[0]}."
        )
    return models


def read_trial_list(path: Path, prompts: Prompts, faults: Faults) -> pl.DataFrame:
    """The target-correct and impostor-correct trials, which are those that the paper scores."""
    spoken = {f"{session}_{sentence}": "".join(words) for (session, sentence), (words, at) in prompts.items() if at}
    lines, models, tests, targets, wrong = [], [], [], [], []
    for where, line in _records(path, _SPEAKER):
        fields = _fields(line)
        flags = [_FLAGS[flag] for flag in fields["flag"]]
        if len(fields["model"]) != 1 or len(fields["audio"]) != 1 or len(flags) != 4 or sum(flags) != 1:
            wrong.append((where, f"'{line[:80]}' is not a prompt, a model, a Part 3 file and four flags with one Y"))
            continue
        (model,), (test,), kind = fields["model"], fields["audio"], flags.index(True)
        same_speaker, said = model[:4] == test[:4], spoken.get(test[5:])
        right_prompt = fields["prompt"][0] == said if fields["prompt"] and said else kind % 2 == 0
        if kind != 2 * (not same_speaker) + (not right_prompt):
            wrong.append((where, "the flags contradict the ids or the prompt list"))
        elif right_prompt:
            lines.append(int(where.rpartition(":")[2]))
            models.append(model)
            tests.append(test)
            targets.append(same_speaker)
    remedy = "The flags must be target-correct, target-wrong, impostor-correct, impostor-wrong; restore the list"
    report_alike(faults, (fault(where, cause, remedy) for where, cause in wrong), len(wrong))
    return trial_table(models, tests, targets).with_columns(line=pl.Series(lines, dtype=pl.UInt32))
