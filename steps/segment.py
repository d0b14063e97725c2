#!/usr/bin/env python3
"""Find boundaries without HMMs: by DTW (Novoselov et al., Section 3.1) or by voice detection (Section 4.1).

OUT gets NAME.ctm for each data directory, and segmenter.npz for the verifier. `segmentation.kind` chooses the way.
"""

import logging
from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.align.acoustic import AcousticModel
from spkphon.align.dtw import template_model
from spkphon.align.segmenter import PlainSegmenter
from spkphon.arrays import Array, groups, ranges
from spkphon.config.sections import SegmentationSettings
from spkphon.errors import SpkphonError, fault
from spkphon.files import write_lines
from spkphon.folders.data_dirs import SPEAKERS, Entries
from spkphon.folders.digit_dirs import ANY_SPEECH, FRAMES
from spkphon.folders.feature_dirs import each_utterance, frontend_of
from spkphon.folders.given import Folder, Reads
from spkphon.formats import storage
from spkphon.formats.archives import ArchivedTakes
from spkphon.formats.ctm import agreement, ctm_lines, read_ctm
from spkphon.pipeline.command import main
from spkphon.pipeline.step import FrameShift, Setting, step
from spkphon.takes import Cuts
from spkphon.work import Work

log = logging.getLogger("spkphon.segment")


def reference_speaker(cuts: Cuts, speakers: Array, words: int) -> Cuts | None:
    """The segments of one speaker who says every word: the one whose pace is most usual and whose words are clear."""
    by_speaker = [cuts[rows] for _, rows in groups(speakers[cuts.utterance])]
    complete = [own for own in by_speaker if len(np.unique(own.word)) == words]

    def oddness(own: Cuts) -> float:
        pace = np.median(own.end - own.start) / np.median(cuts.end - cuts.start)
        return float(abs(pace - 1) - own.confidence.mean())

    return min(complete, key=oddness, default=None)


def templates(reference: Cuts, frames: ArchivedTakes, shift: float) -> AcousticModel:
    """From the take of median length of each word, and the quiet frames between words."""
    durations = reference.end - reference.start
    typical = [rows[np.argsort(durations[rows], kind="stable")[len(rows) // 2]] for _, rows in groups(reference.word)]
    words = frames.cut(reference[np.array(typical)], shift)()

    whole = frames.of(reference.utterance)()
    place = np.searchsorted(whole.cuts.utterance, reference.utterance)
    first, lengths = reference.frames(shift, whole.lengths[place])
    pauses = np.delete(whole.values, ranges(whole.bounds[place] + first, lengths), axis=0)
    # A CTM may mark only some of a recording's words, so only quiet frames count as pauses.
    quiet = pauses[pauses[:, 0] <= np.percentile(words.values[:, 0], 30)]
    if not len(quiet):
        quiet = whole.values[np.argsort(whole.values[:, 0])[:10]]
    return template_model(words.apart(), quiet)


@step(stage=3)
def segment(
    data: Annotated[list[Folder], Reads("data directories to segment", FRAMES, "text", *SPEAKERS)],
    out: Path,
    *,
    ali: Annotated[Folder | None, Reads("from align.py: DTW's references, and its yardstick", "*.ctm")] = None,
    settings: Annotated[SegmentationSettings, Setting("segmentation")],
    training_sets: Annotated[list[str], Setting("training.sets")],
    shift_ms: FrameShift,
    work: Work,
) -> None:
    utterances = Entries.read(data)
    vocabulary = utterances.vocabulary()
    frames = utterances.archived(FRAMES)
    segmenter = PlainSegmenter(frontend_of(frames, shift_ms).shift)
    aligned = Cuts.joined(read_ctm(ali / f"{own.name}.ctm", utterances.keys, vocabulary) for own in data if ali)

    if settings.kind == "dtw":
        given = read_ctm(ctm, utterances.keys, vocabulary) if (ctm := settings.reference_ctm) else aligned
        trains = np.isin([folder.name for folder in data], training_sets)[utterances.home]
        reference = reference_speaker(given[trains[given.utterance]], utterances.speaker_ids(), len(vocabulary))
        if reference is None:
            remedy = f"Give boundaries in one speaker's recordings of {training_sets[0]} for {' '.join(vocabulary)}"
            raise fault(ctm or "DTW", "no training speaker has a segment of every word", remedy)
        segmenter.templates = templates(reference, frames, segmenter.shift)
    elif settings.kind != "vad":
        raise SpkphonError("this step needs --set segmentation.kind=dtw or vad. For HMMs, use align.py.")

    cuts = Cuts.numbered(each_utterance(segmenter, frames, work.workers, utterances.transcripts(vocabulary)))
    words = vocabulary if segmenter.templates else [ANY_SPEECH]
    for number, folder in enumerate(data):
        own_cuts = cuts[utterances.home[cuts.utterance] == number]
        write_lines(out / f"{folder.name}.ctm", ctm_lines(own_cuts, utterances.keys, words))
    storage.save(out / "segmenter.npz", segmenter)

    if settings.kind == "dtw" and reference and ali:
        speaker = str(utterances.speakers[reference.utterance[0]])
        work.facts["dtw"] = found = agreement(cuts, aligned) | {"speaker": speaker}
        log.info(
            "DTW from speaker %(speaker)s: %(centres_within_100ms).1f%% of centres within 100 ms of the HMM's", found
        )


if __name__ == "__main__":
    main(segment)
