"""Stage 3: segmentations that need no HMM, by DTW or voice detection."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from spkphon.align.acoustic import AcousticModel
from spkphon.align.dtw import template_model
from spkphon.align.segmenter import PlainSegmenter
from spkphon.arrays import groups, ranges
from spkphon.errors import fault
from spkphon.files import write_lines
from spkphon.formats.ctm import agreement, ctm_lines, read_ctm
from spkphon.pipeline.job import Job
from spkphon.stages.speech import each_utterance, frontend_of, numbered
from spkphon.takes import ArchivedTakes, Cuts

log = logging.getLogger(__name__)


def _reference(job: Job, cuts: Cuts) -> Cuts:
    """The segments of one training speaker who says every word: the one whose pace is most usual."""
    index = job.index
    cuts = cuts[np.isin(index.sets[cuts.utterance], job["sets"])]
    speakers = [cuts[rows] for _, rows in groups(index.speaker_numbers[cuts.utterance])]
    if not (complete := [own for own in speakers if len(set(own.word.tolist())) == len(index.vocabulary)]):
        remedy = "Give boundaries in training recordings of one speaker that cover " + " ".join(index.vocabulary)
        raise fault(job["reference_ctm"] or "DTW", "no training speaker has a segment of every word", remedy)
    usual = np.median(cuts.end - cuts.start)
    return min(complete, key=lambda own: abs(np.median(own.end - own.start) / usual - 1) - own.confidence.mean())


def _templates(reference: Cuts, features: ArchivedTakes, shift: float) -> AcousticModel:
    typical = [
        rows[np.argsort((reference.end - reference.start)[rows], kind="stable")[len(rows) // 2]]
        for _, rows in groups(reference.word)
    ]
    words, whole = features.cut(reference[np.array(typical)], shift)(), features.of(reference.utterance)()
    place = np.searchsorted(whole.cuts.utterance, reference.utterance)
    first, lengths = reference.frames(shift, whole.lengths[place])
    pauses = np.delete(whole.values, ranges(whole.bounds[place] + first, lengths), axis=0)
    # A CTM may mark only some of a recording's words, so only quiet frames count as pauses.
    quiet = pauses[pauses[:, 0] <= np.percentile(words.values[:, 0], 30)]
    if not len(quiet):
        quiet = whole.values[np.argsort(whole.values[:, 0])[:10]]
    return template_model(words.apart(), quiet)


def make(job: Job) -> dict[str, Any]:
    index, features = job.index, job.load("features")
    segmenter = PlainSegmenter(frontend_of(job.output.inputs["features"], index).shift)
    if job["kind"] == "vad":
        return {"segmenter": segmenter, "cuts": numbered(each_utterance(job, features, segmenter))}
    aligned, ctm = job.load("alignment")["cuts"], job["reference_ctm"]
    reference = _reference(job, read_ctm(Path(ctm), index.ids, index.vocabulary) if ctm else aligned)
    segmenter.templates = _templates(reference, features, segmenter.shift)
    cuts = numbered(each_utterance(job, features, segmenter))
    write_lines(job.folder / "dtw.ctm", ctm_lines(cuts, index.ids, index.vocabulary))
    job.facts["dtw"] = agreement(cuts, aligned) | {"speaker": str(index.speakers[reference.utterance[0]])}
    log.info(
        "DTW from speaker %(speaker)s: %(centres_within_100ms).1f%% of centres within 100 ms of the HMM's",
        job.facts["dtw"],
    )
    return {"segmenter": segmenter, "cuts": cuts}
