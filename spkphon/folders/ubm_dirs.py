"""The folder of a UBM: Kaldi's DiagGmm in final.dubm.

With a model for each digit, the file holds every state's mixture in turn, and layout.json says how they divide.
"""

from pathlib import Path
from typing import Any

import numpy as np

from spkphon.errors import fault
from spkphon.files import write_json
from spkphon.folders.given import Folder
from spkphon.formats.kaldi_models import read_object, write_object
from spkphon.formats.text import read_json
from spkphon.gmm.bank import Gmm
from spkphon.speaker.background import Background

UBM_FILES = DUBM, LAYOUT = "final.dubm", "layout.json"
_ITEMS = ("<DiagGMM>", "<GCONSTS>", 1, "<WEIGHTS>", 1, "<MEANS_INVVARS>", 2, "<INV_VARS>", 2, "</DiagGMM>")


def write_ubm(folder: Path, background: Background, vocabulary: list[str]) -> None:
    gmm, mixtures = background.gmm, len(background.gmm.weights)
    kept = (gmm.weights > 0) | (mixtures > 1)  # mixtures must stay of one size to be told apart
    weights, means, precisions = gmm.weights[kept] / mixtures, gmm.means[kept], 1 / gmm.variances[kept]
    constants = gmm.coefficients[kept][:, 0] - np.log(mixtures)
    arrays = (array.astype(np.float32) for array in (constants, weights, means * precisions, precisions))
    write_object(folder / DUBM, [item if isinstance(item, str) else next(arrays) for item in _ITEMS])
    if mixtures > 1:
        write_json(folder / LAYOUT, {"words": vocabulary, "states": background.states})


def read_ubm(folder: Folder, min_posterior: float) -> tuple[Background, list[str] | None]:
    """With the words that have a model each, if they do."""
    _, weights, scaled_means, precisions = read_object(folder / DUBM, _ITEMS, "a diagonal GMM")
    try:
        layout: Any = read_json(path) if (path := folder.get(LAYOUT)) else {"words": None, "states": 1}
        words, states = layout["words"], layout["states"]
        shape = states * len(words or [""]), -1, precisions.shape[1]
        if not (precisions > 0).all() or (weights < 0).any():
            raise ValueError
        means, variances = (scaled_means / precisions).reshape(shape), 1 / precisions.reshape(shape)
        weights = weights.reshape(means.shape[:2])
    except ValueError, LookupError, TypeError:
        raise fault(folder / DUBM, f"is not a valid GMM, or does not fit {LAYOUT}", "Write the UBM again") from None
    gmm = Gmm(weights / weights.sum(axis=1, keepdims=True), means, variances)
    return Background(gmm, states, min_posterior), words
