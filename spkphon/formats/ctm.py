"""Digit boundaries as CTM files, and how well two sets of them agree."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spkphon.arrays import Array
from spkphon.errors import Faults
from spkphon.formats.text import numbered_lines
from spkphon.formats.words import word_of
from spkphon.garbage import many_objects
from spkphon.takes import Cuts

_NO_CONFIDENCE = ("NA", "<NA>", "#", ";;")


def ctm_line(utterance: str, word: str, start: float, end: float, confidence: float) -> str:
    return f"{utterance} 1 {start:.3f} {end - start:.3f} {word} {confidence:.6f}"


def ctm_lines(cuts: Cuts, ids: Sequence[str] | Array, vocabulary: list[str]) -> list[str]:
    rows = zip(*(column.tolist() for column in vars(cuts).values()))
    return [ctm_line(ids[utterance], vocabulary[word], *rest) for utterance, word, *rest in rows]


@many_objects()
def read_ctm(path: Path, ids: Array, vocabulary: list[str]) -> Cuts:
    """The segments whose utterance and word the corpus has; silence and other entries are passed over."""
    row_of = {name: row for row, name in enumerate(ids.tolist())}
    number_of = {word: number for number, word in enumerate(vocabulary)}
    faults, rows = Faults(), []
    for where, line in numbered_lines(path):
        name, *fields = line.split()
        if name.startswith((";;", "#")) and name not in row_of:
            continue
        try:
            _, first, length, token, *more = fields
            start, duration = float(first), float(length)
            confidence = float(more[0]) if more and more[0] not in _NO_CONFIDENCE else 1.0
            word = number_of[token] if token in number_of else number_of.get(word_of(token))
            if not math.isfinite(start + duration + confidence) or start < 0 or (word is not None and duration <= 0):
                raise ValueError
        except ValueError:
            remedy = "Write 'utterance 1 start duration word', in seconds, then any confidence"
            faults.add(where, f"cannot read '{line[:80]}'", remedy)
            continue
        if word is not None and name in row_of:
            rows.append((row_of[name], start, start + duration, word, confidence))
    faults.raise_if_any()
    distinct = sorted(dict.fromkeys(rows))
    utterances, starts, ends, words, confidences = np.array(distinct).reshape(-1, 5).T.copy()
    return Cuts(utterances.astype(np.int32), words.astype(np.int32), starts, ends, confidences)


def agreement(cuts: Cuts, reference: Cuts) -> dict[str, float]:
    """Compares digits by their place in the utterance. One that `cuts` lacks counts as a miss."""
    our_keys, their_keys = (part.utterance.astype(np.int64) * 1000 + part.places() for part in (cuts, reference))
    _, ours, theirs = np.intersect1d(our_keys, their_keys, return_indices=True)
    starts, ends = cuts.start[ours] - reference.start[theirs], cuts.end[ours] - reference.end[theirs]
    errors = np.abs(np.concatenate([starts, ends])) if len(ours) else np.zeros(1)
    return {
        "digits": len(reference),
        "centres_within_100ms": float(100 * np.sum(np.abs(starts + ends) / 2 <= 0.1001) / max(len(reference), 1)),
        "mean_boundary_error_ms": float(1000 * errors.mean()),
        "median_boundary_error_ms": float(1000 * np.median(errors)),
    }
