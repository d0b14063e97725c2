#!/usr/bin/env python3
"""Find each digit's boundaries and confidence, and check the transcripts (Yao et al., Sections 3.1 and 3.4).

OUT gets NAME.ctm for each data directory, and suspects.txt, which lists utterances whose text is doubtful.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np

from spkphon.align.acoustic import Hearing, word_errors
from spkphon.arrays import groups
from spkphon.errors import SpkphonError, plural
from spkphon.files import write_lines
from spkphon.folders.aligner_dirs import ALIGNER, aligners_for, read_aligner
from spkphon.folders.data_dirs import SPEAKERS, Entries
from spkphon.folders.digit_dirs import FRAMES
from spkphon.folders.feature_dirs import each_utterance, require_frontend
from spkphon.folders.given import Folder, Reads
from spkphon.formats.ctm import ctm_lines
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Setting, step
from spkphon.takes import Cuts
from spkphon.work import Work

log = logging.getLogger("spkphon.align")

# The models can learn many wrong transcripts by heart, so little error is allowed on the training data.
HELD_OUT_ALLOWANCE = 5
# With so few training speakers, other voices decode badly even if every transcript is right.
ALLOWANCE_BY_SPEAKERS = {1: np.inf, 2: 9, 3: 9, 4: 9}
SUSPECT_MISMATCH = 50.0


def suspects_among(utterances: Entries, hearings: list[Hearing], vocabulary: list[str]) -> list[str]:
    """The worst first."""
    mismatch, texts = np.array([hearing.mismatch for hearing in hearings]), utterances.texts
    lines = []
    for row in np.argsort(-mismatch, kind="stable")[: np.sum(mismatch > SUSPECT_MISMATCH)]:
        heard = " ".join(vocabulary[word] for word in hearings[row].heard) or "nothing"
        lines.append(f"{utterances.keys[row]}: the text is '{' '.join(texts[row])}', but '{heard}' was heard")
    return lines


def wrong_transcripts(name: str, held_out: bool, wer: float, suspects: list[str]) -> SpkphonError:
    blamed = f"{name}, or of the training data," if held_out else name
    return SpkphonError(
        f"the transcripts of {blamed} do not match the audio: a free decode of {name} has {wer:.0f}% WER."
        " Check that each recording has its own text; if the speech is merely very hard, raise aligner.max_wer."
        " The worst cases:\n  " + "\n  ".join(suspects[:10])
    )


@step(stage=3)
def align(
    aligner: Annotated[Folder, Reads("from train_aligner.py", ALIGNER)],
    data: Annotated[list[Folder], Reads("data directories to align", FRAMES, "text", *SPEAKERS)],
    out: Path,
    *,
    fold_aligners: Annotated[Sequence[Folder], Reads("aligners for speakers whom ALIGNER has heard", ALIGNER)] = (),
    max_wer: Annotated[float, Setting("aligner.max_wer")],
    work: Work,
) -> None:
    trained, others = read_aligner(aligner), [read_aligner(folder) for folder in fold_aligners]
    utterances, vocabulary = Entries.read(data), trained.vocabulary
    transcripts = utterances.transcripts(vocabulary)
    frames = utterances.archived(FRAMES)
    require_frontend(frames, trained.aligner.frontend, data[0] / FRAMES)

    speakers, found = utterances.speaker_ids(), dict[int, Hearing]()
    held_out = np.zeros(len(utterances), bool)
    for own, rows in aligners_for(speakers, trained, others):
        prompts = [transcripts[row] for row in rows]
        found |= zip(rows.tolist(), each_utterance(own.aligner.hear, frames[rows], work.workers, prompts))
        held_out[rows] = ~np.isin(speakers[rows], own.speakers)
    hearings = [found[row] for row in range(len(utterances))]

    suspects = suspects_among(utterances, hearings, vocabulary)
    errors = np.array([word_errors(words, hearing.heard) for words, hearing in zip(transcripts, hearings)])
    spoken = np.array([len(words) for words in transcripts])
    allowance = ALLOWANCE_BY_SPEAKERS.get(min(len(own.speakers) for own in (trained, *others)), HELD_OUT_ALLOWANCE)
    cuts = Cuts.numbered(hearing.cuts for hearing in hearings)
    work.facts["wer"] = {}
    for number, rows in groups(utterances.home):
        name, strangers = data[number].name, bool(held_out[rows].any())
        work.facts["wer"][name] = wer = float(100 * errors[rows].sum() / spoken[rows].sum())
        log.info("%s: WER %.2f%% (%s speakers)", name, wer, "held-out" if strangers else "training")
        if wer > max_wer * (allowance if strangers else 1):
            raise wrong_transcripts(name, strangers, wer, suspects)
        own_cuts = cuts[utterances.home[cuts.utterance] == number]
        write_lines(out / f"{name}.ctm", ctm_lines(own_cuts, utterances.keys, vocabulary))

    write_lines(out / "suspects.txt", suspects)
    if suspects:
        log.info("%s in suspects.txt, such as %s", plural(len(suspects), "doubtful transcript"), suspects[0])


if __name__ == "__main__":
    main(align)
