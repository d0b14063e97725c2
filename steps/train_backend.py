#!/usr/bin/env python3
"""Train LDA or PLDA on speaker-digit classes (Yao et al., Eqs. 3-6), or whatever `backend.kind` names.

OUT gets backend.npz and, where they apply, Kaldi's `plda` and `mean.vec`.
"""

from pathlib import Path
from typing import Annotated

from spkphon.backend.back_end_kind import BackEndData, BackEndKind
from spkphon.errors import fault
from spkphon.folders.backend_dirs import TrainedBackEnd, write_backend
from spkphon.folders.digit_dirs import FRAMES, TAKE_LISTS, VECTORS, read_digits
from spkphon.folders.extractor_dirs import EXTRACTOR, read_extractor
from spkphon.folders.given import Folder, Reads
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Gender, Seed, Setting, WithoutFold, step
from spkphon.speaker.extractor_kind import Adaptation
from spkphon.work import Work


@step(stage=7)
def train_backend(
    vectors: Annotated[list[Folder], Reads("data directories of vectors", VECTORS, FRAMES, *TAKE_LISTS)],
    out: Path,
    *,
    extractor: Annotated[Folder | None, Reads("for back ends that score frames", EXTRACTOR)] = None,
    kind: Annotated[BackEndKind, Setting("backend")],
    per_digit: Annotated[bool, Setting("ubm.per_digit")],
    seed: Seed,
    gender: Gender = "",
    without_fold: WithoutFold = 0,
    work: Work,
) -> None:
    if kind.scores_frames == bool(vectors[0].get(VECTORS)):
        needed = "frames, from extractor.kind frames" if kind.scores_frames else VECTORS
        raise fault(vectors[0].path, f"backend.kind {kind.kind} needs {needed}", "Give what extract_vectors.py made")
    speech = read_digits(vectors, gender=gender, without_fold=without_fold).training_set(seed)
    origin = speech.takes.origin or {}
    adaptation = read_extractor(extractor).extractor if extractor else None
    data = BackEndData(
        **vars(speech),
        per_digit=origin.get("per_digit", per_digit),
        adaptation=adaptation if isinstance(adaptation, Adaptation) else None,
    )
    work.facts["trained_on"] = [folder.path.name for folder in vectors]
    scorer = kind.train(data, work)
    write_backend(out, TrainedBackEnd({"": scorer}, speech.vocabulary, speech.takes.dimension, origin.get("extractor")))


if __name__ == "__main__":
    main(train_backend)
