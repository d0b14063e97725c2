"""Digit boundaries as CTM files, and how well two sets of them agree."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spkphon.arrays import Array
from spkphon.errors import Faults
from spkphon.formats.text import numbered_lines
from spkphon.formats.words import parse_words
from spkphon.takes import Cuts


def ctm_line(utterance: str, word: str, start: float, end: float, confidence: float) -> str:
    return f"{utterance} 1 {start:.3f} {end - start:.3f} {word} {confidence:.3f}"


def ctm_lines(cuts: Cuts, ids: Sequence[str] | Array, vocabulary: list[str]) -> list[str]:
    rows = zip(*(column.tolist() for column in vars(cuts).values()))
    return [ctm_line(ids[utterance], vocabulary[word], *rest) for utterance, word, *rest in rows]


def read_ctm(path: Path, ids: Array, vocabulary: list[str]) -> Cuts:
    """The segments whose utterance and word the corpus has; silence and other entries are passed over."""
    row_of = {name: row for row, name in enumerate(ids.tolist())}
    faults, rows = Faults(), []
    for where, line in numbered_lines(path):
        try:
            if line.startswith(";;"):
                continue
            name, _, start, duration, token = line.split()[:5]
            times = float(start), float(start) + float(duration)
            if not 0 <= times[0] < times[1] < np.inf:
                raise ValueError
        except ValueError:
            faults.add(where, f"cannot read '{line[:80]}'", "Write 'utterance 1 start duration word'")
            continue
        word = " ".join(parse_words(token, where))
        if name in row_of and word in vocabulary:
            rows.append((row_of[name], *times, vocabulary.index(word)))
    faults.raise_if_any()
    utterance, starts, ends, words = np.array(sorted(rows)).reshape(-1, 4).T
    return Cuts(utterance.astype(np.int32), words.astype(np.int32), starts, ends, np.ones(len(rows)))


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
