#!/usr/bin/env python3
"""Make an extractor of the pretrained network that `extractor.network` names. It takes the place of stages 4 and 5.

OUT gets extractor.npz, which holds the whole network.
"""

from pathlib import Path
from typing import Annotated

from spkphon.errors import SpkphonError, fault
from spkphon.folders.digit_dirs import FRAMES, TAKE_LISTS, read_digits
from spkphon.folders.extractor_dirs import EXTRACTOR, TrainedExtractor
from spkphon.folders.feature_dirs import frontend_of
from spkphon.folders.given import Folder, Reads
from spkphon.formats import storage
from spkphon.formats.onnx_models import BANDS
from spkphon.pipeline.command import main
from spkphon.pipeline.step import FrameShift, Setting, step
from spkphon.speaker.extractor_kind import ExtractorKind
from spkphon.speaker.network import Pretrained
from spkphon.work import Work


@step(stage=5)
def import_network(
    digits: Annotated[list[Folder], Reads("data directories of digits, for their words", FRAMES, *TAKE_LISTS)],
    out: Path,
    *,
    kind: Annotated[ExtractorKind, Setting("extractor")],
    shift_ms: FrameShift,
    work: Work,
) -> None:
    if not isinstance(kind, Pretrained):
        raise SpkphonError(f"extractor.kind is {kind.kind}. Use train_extractor.py, or --set extractor.kind=network.")
    spoken = read_digits(digits)
    frames = spoken.takes()
    frontend, wanted = frontend_of(frames, shift_ms), kind.front_end()
    if frames.dimension != BANDS or (frontend.computable and frontend != frontend.of(wanted, frontend.rate)):
        raise fault(digits[0] / FRAMES, "these are not the network's fbanks", "Give make_features.py the same settings")
    storage.save(out / EXTRACTOR, TrainedExtractor(kind.imported(work), frontend, spoken.vocabulary, False))


if __name__ == "__main__":
    main(import_network)
