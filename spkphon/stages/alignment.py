"""Stage 3: digit boundaries and confidences, and a free decode that checks the transcripts."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from spkphon.align.acoustic import Hearing, word_errors
from spkphon.align.segmenter import Aligner
from spkphon.arrays import Array
from spkphon.corpora.index import Index
from spkphon.errors import SpkphonError, plural
from spkphon.files import write_lines
from spkphon.formats.ctm import agreement, ctm_lines, read_ctm
from spkphon.pipeline.job import Job
from spkphon.pipeline.results import PUBLIC
from spkphon.stages.speech import each_utterance, numbered
from spkphon.takes import MATRIX_HEADER_BYTES, ArchivedTakes, Cuts, segment_keys

log = logging.getLogger(__name__)

# The models can learn many wrong transcripts by heart, so little error is allowed on the training data.
_HELD_OUT_ALLOWANCE = 5
# With so few training speakers, other voices decode badly even if every transcript is right.
_ALLOWANCE_BY_SPEAKERS = {1: np.inf, 2: 9, 3: 9, 4: 9}
_SUSPECT_MISMATCH = 50.0


def _suspect(index: Index, row: int, hearing: Hearing) -> str:
    heard = index.spelt(hearing.heard) or "nothing"
    return f"{index.ids[row]}: the text is '{index.spelt(index.transcripts[row])}', but '{heard}' was heard"


def _check_transcripts(job: Job, errors: Array, suspects: list[str]) -> None:
    index, trained = job.index, job.output.inputs["aligner"].settings["sets"]
    speakers = len(np.unique(index.speakers[index.rows(trained)]))
    allowance = _ALLOWANCE_BY_SPEAKERS.get(speakers, _HELD_OUT_ALLOWANCE)
    job.facts["wer"] = {}
    for name in index.set_names:
        rows = index.rows([name])
        job.facts["wer"][name] = wer = float(100 * errors[rows].sum() / index.word_counts[rows].sum())
        log.info("%s: WER %.2f%% (%s speakers)", name, wer, "training" if name in trained else "held-out")
        if wer > job["max_wer"] * (1 if name in trained else allowance):
            blamed = name if name in trained else f"{name}, or of the training data,"
            raise SpkphonError(
                f"the transcripts of {blamed} do not match the audio: a free decode of {name} has {wer:.0f}% WER."
                " Check that each recording has its own text; if the speech is merely very hard, raise aligner.max_wer."
                " The worst cases:\n  " + "\n  ".join(suspects[:10])
            )


def _write_lists(job: Job, cuts: Cuts, features: ArchivedTakes, shift: float) -> None:
    index = job.index
    for name in index.set_names:
        own = cuts[index.sets[cuts.utterance] == name]
        keys, ids, whole = (segment_keys(own, index.ids), index.ids[own.utterance].tolist(), features[own.utterance])
        first, lengths = own.frames(shift, whole.lengths)
        write_lines(job.folder / PUBLIC / f"{name}.ctm", ctm_lines(own, index.ids, index.vocabulary))
        spans = zip(keys, ids, own.start.tolist(), own.end.tolist())
        write_lines(
            job.folder / PUBLIC / f"{name}.segments", sorted(f"{k} {u} {a:.3f} {b:.3f}" for k, u, a, b in spans)
        )
        rows = zip(whole.scp_lines(keys, MATRIX_HEADER_BYTES), first.tolist(), (first + lengths - 1).tolist())
        write_lines(job.folder / PUBLIC / f"{name}.feats.scp", sorted(f"{line}[{a}:{b}]" for line, a, b in rows))


def make(job: Job) -> dict[str, Any]:
    index = job.index
    aligner: Aligner = job.load("aligner")
    features: ArchivedTakes = job.load("features")
    hearings = each_utterance(job, features, aligner.hear)
    errors = np.array([word_errors(words, hearing.heard) for words, hearing in zip(index.transcripts, hearings)])
    mismatch = np.array([hearing.mismatch for hearing in hearings])
    worst_first = np.argsort(-mismatch, kind="stable")[: np.sum(mismatch > _SUSPECT_MISMATCH)]
    suspects = [_suspect(index, row, hearings[row]) for row in worst_first]
    _check_transcripts(job, errors, suspects)
    write_lines(job.folder / PUBLIC / "suspects.txt", suspects)
    job.facts["suspects"] = suspects[:20]
    if suspects:
        log.info("%s in ali/suspects.txt, such as %s", plural(len(suspects), "doubtful transcript"), suspects[0])
    cuts = numbered([hearing.cuts for hearing in hearings])
    job.facts["unaligned"] = [str(name) for name, hearing in zip(index.ids, hearings) if hearing.cuts is None]
    _write_lists(job, cuts, features, aligner.frontend.shift)
    if index.true_boundaries:
        job.facts["truth"] = agreement(cuts, read_ctm(Path(index.true_boundaries), index.ids, index.vocabulary))
        log.info("mean boundary error against the truth: %.1f ms", job.facts["truth"]["mean_boundary_error_ms"])
    return {"cuts": cuts}
