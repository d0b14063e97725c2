"""EXP/model/: everything that verification needs, as arrays and JSON."""

import json
from dataclasses import dataclass
from pathlib import Path

from spkphon import __version__
from spkphon.align.segmenter import Aligner, PlainSegmenter
from spkphon.arrays import Array
from spkphon.backend.calibration import Calibration
from spkphon.backend.scorer import Scorer
from spkphon.errors import fault
from spkphon.features.frontend import FrontEnd
from spkphon.files import write_json
from spkphon.formats import storage
from spkphon.formats.text import read_json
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
