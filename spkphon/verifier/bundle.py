"""EXP/model/: everything that verification needs, as arrays and JSON."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spkphon import __version__
from spkphon.align.segmenter import Aligner, PlainSegmenter
from spkphon.arrays import Array
from spkphon.backend.calibration import FLOOR, Calibration
from spkphon.backend.scorer import Scorer
from spkphon.backend.thresholds import default_threshold
from spkphon.errors import fault
from spkphon.features.frontend import FrontEnd
from spkphon.files import write_json
from spkphon.formats import storage
from spkphon.formats.audio import Recording
from spkphon.formats.text import read_json
from spkphon.sharding import Mapper
from spkphon.speaker.extractors import Extractor
from spkphon.tags import stored

FORMAT = 1
"""Of models and voiceprints. Every release opens every earlier format; see tests/stored/."""


def require_known_format(path: Path, version: object) -> None:
    if version != FORMAT:
        raise fault(path, f"has format version {version}, and this spkphon reads up to {FORMAT}", "Upgrade spkphon")


@stored("part")
@dataclass
class Part:
    """One plain system. Extractors and scorers are keyed by gender, or by '' if they serve everyone."""

    frontend: FrontEnd
    segmenter: Aligner | PlainSegmenter
    whole: bool
    weighting: str
    extractors: dict[str, Extractor]
    scorers: dict[str, Scorer]

    def scorer(self, gender: str) -> Scorer:
        return self.scorers.get(gender) or self.scorers[""]

    def extractor(self, gender: str) -> Extractor | None:
        return self.extractors.get(gender) or self.extractors.get("")


@stored("bundle")
@dataclass
class Bundle:
    id: str
    vocabulary: list[str]
    synthetic: bool
    aligner: Aligner
    max_mismatch: float
    parts: list[Part]
    calibration: Calibration
    dev_nontargets: Array
    """The LLRs of held-out impostor trials, in ascending order."""
    threshold: float | None = None
    prompt_check: Any = None

    def save(self, folder: Path) -> None:
        description = {
            "format_version": FORMAT,
            "id": self.id,
            "written_by": f"spkphon {__version__}",
            "sample_rate": self.aligner.frontend.rate,
            "vocabulary": self.vocabulary,
            "calibrated": self.calibration.trained,
            "synthetic": self.synthetic,
        }
        write_json(folder / "model.json", description)
        storage.save(folder / "model.npz", self)

    @staticmethod
    def load(folder: Path) -> "Bundle":
        if not (folder / "model.json").is_file():
            raise fault(folder, "is not a model", "Give the model/ folder of a finished run")
        try:
            description = read_json(folder / "model.json")
            version, name = description["format_version"], description["id"]
        except (json.JSONDecodeError, LookupError, TypeError):
            raise fault(folder / "model.json", "is damaged", "Copy the model again") from None
        require_known_format(folder, version)
        bundle = storage.load(folder / "model.npz")
        if not isinstance(bundle, Bundle) or bundle.id != name:
            raise fault(folder, "its two files are not of one model", "Copy the model again")
        return bundle


def assemble(
    *,
    vocabulary: list[str],
    synthetic: bool,
    aligner: Aligner,
    prompt_check: Any,
    parts: list[Part],
    calibration: Calibration,
    held_out_llrs: Array,
    held_out_target: Array,
    recordings: Sequence[tuple[Recording, tuple[int, ...], str]],
    mapper: Mapper,
) -> Bundle:
    """The model of a run. `recordings` are a sample of its own audio, each with its words and its speaker."""
    return Bundle(
        id=storage.identity([vocabulary, aligner, parts]),
        vocabulary=vocabulary,
        synthetic=synthetic,
        aligner=aligner,
        max_mismatch=100.0,
        parts=parts,
        calibration=calibration,
        dev_nontargets=np.sort(held_out_llrs[~held_out_target & (held_out_llrs > FLOOR)]),
        threshold=default_threshold(held_out_llrs, held_out_target) if calibration.trained else None,
        prompt_check=prompt_check,
    )
