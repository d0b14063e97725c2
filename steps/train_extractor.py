#!/usr/bin/env python3
"""Train the phonetically-constrained T-matrix (Yao et al., Eq. 9), or whatever `extractor.kind` names.

OUT gets extractor.npz.
"""

from pathlib import Path
from typing import Annotated

from spkphon.errors import SpkphonError, fault
from spkphon.folders.digit_dirs import FRAMES, TAKE_LISTS, read_digits
from spkphon.folders.extractor_dirs import EXTRACTOR, TrainedExtractor
from spkphon.folders.feature_dirs import frontend_of
from spkphon.folders.given import Folder, Reads
from spkphon.folders.ubm_dirs import UBM_FILES, read_ubm
from spkphon.formats import storage
from spkphon.pipeline.command import main
from spkphon.pipeline.step import FrameShift, Gender, Seed, Setting, WithoutFold, step
from spkphon.speaker.extractor_kind import ExternalVectors, ExtractorKind
from spkphon.work import Work


@step(stage=5)
def train_extractor(
    ubm: Annotated[Folder, Reads("from train_ubm.py, or Kaldi's train_diag_ubm.sh", *UBM_FILES)],
    digits: Annotated[list[Folder], Reads("data directories of digits", FRAMES, *TAKE_LISTS)],
    out: Path,
    *,
    kind: Annotated[ExtractorKind, Setting("extractor", without=("unit",))],
    min_posterior: Annotated[float, Setting("ubm.min_posterior")],
    shift_ms: FrameShift,
    seed: Seed,
    gender: Gender = "",
    without_fold: WithoutFold = 0,
    work: Work,
) -> None:
    if isinstance(kind, ExternalVectors):
        raise SpkphonError("external vectors need no extractor. Use import_vectors.py.")
    background, modelled_words = read_ubm(ubm, min_posterior)
    speech = read_digits(digits, modelled_words, gender=gender, without_fold=without_fold).training_set(seed)
    if (dimension := background.gmm.means.shape[2]) != speech.takes.dimension:
        cause = f"is for {dimension} dimensions, and the features have {speech.takes.dimension}"
        raise fault(ubm / UBM_FILES[0], cause, "Train it on these features")

    extractor = kind.train(speech, background, work)
    frontend = frontend_of(speech.takes, shift_ms)
    storage.save(out / EXTRACTOR, TrainedExtractor(extractor, frontend, speech.vocabulary, background.words > 1))


if __name__ == "__main__":
    main(train_extractor)
