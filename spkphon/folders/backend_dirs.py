"""The folder of a back end, and that of a back end with its cohort.

One PLDA for all digits is also written as Kaldi's `plda`, and one mean as `mean.vec`. Those files are what is read.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spkphon.backend.plda import Plda
from spkphon.backend.scorer import Scorer
from spkphon.backend.vectors import VectorScorer
from spkphon.errors import fault
from spkphon.folders.given import Folder
from spkphon.formats import storage
from spkphon.formats.archives import ArchivedTakes
from spkphon.formats.kaldi_models import read_object, write_object
from spkphon.tags import stored

BACKEND_FILES = BACKEND, PLDA, MEAN = "backend.npz", "plda", "mean.vec"
COHORT = "cohort.npz"


@stored("trained_backend")
@dataclass
class TrainedBackEnd:
    scorers: dict[str, Scorer]
    """By the gender of their cohort; '' serves everyone."""
    vocabulary: list[str]
    dimension: int
    extractor: str | None
    """The digest of the extractor that made the training vectors, if we made them."""
    weighting: str = ""

    def require_alike(self, takes: ArchivedTakes, where: object) -> None:
        """Vectors of unknown origin are taken at their word, if they have the right size."""
        maker = (takes.origin or {}).get("extractor")
        if takes.dimension != self.dimension or (maker and self.extractor and maker != self.extractor):
            cause = f"these vectors, of {takes.dimension} dimensions, are not like those that trained the back end"
            raise fault(where, cause, "Extract the vectors of all sets in the same way")


def _one_plda(scorer: VectorScorer) -> Plda | None:
    return scorer.backends[0] if len(scorer.backends) == 1 and isinstance(scorer.backends[0], Plda) else None


def write_backend(folder: Path, trained: TrainedBackEnd) -> None:
    storage.save(folder / BACKEND, trained)
    if isinstance(scorer := trained.scorers[""], VectorScorer):
        if (scorer.centres == scorer.centres[0]).all():
            write_object(folder / MEAN, [scorer.centres[0]])
        if plda := _one_plda(scorer):
            arrays = (array.astype(np.float64) for array in (plda.mean, plda.projection.T, plda.between))
            write_object(folder / PLDA, ["<Plda>", *arrays, "</Plda>"])


def read_backend(folder: Folder) -> TrainedBackEnd:
    trained = storage.load_as(TrainedBackEnd, folder / BACKEND)
    if not isinstance(scorer := trained.scorers[""], VectorScorer):
        return trained

    def arrays(path: Path, layout: list[str | int], name: str) -> list[np.ndarray]:
        found = read_object(path, layout, name)
        if {size for array in found for size in array.shape} != {trained.dimension}:
            raise fault(path, f"is not for vectors of {trained.dimension} dimensions", "Train it on these vectors")
        return [array.astype(np.float32) for array in found]

    if path := folder.get(MEAN):
        (mean,) = arrays(path, [1], "a vector")
        scorer = replace(scorer, centres=np.tile(mean, (len(scorer.centres), 1)))
    if _one_plda(scorer) and (path := folder.get(PLDA)):
        mean, transform, between = arrays(path, ["<Plda>", 1, 2, 1, "</Plda>"], "a PLDA model")
        kept = between > 0
        scorer = replace(scorer, backends=[Plda(mean, np.ascontiguousarray(transform[kept].T), between[kept])])
    return replace(trained, scorers={"": scorer})


def read_cohort(folder: Folder) -> TrainedBackEnd:
    return storage.load_as(TrainedBackEnd, folder / COHORT)
