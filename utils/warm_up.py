"""Compile the Numba loops and build Matplotlib's font list at install time, so that the first run need not."""

import matplotlib.font_manager  # noqa: F401
import numpy as np

from spkphon.align.dtw import template_model
from spkphon.align.graph import chain_graph
from spkphon.align.search import Search
from spkphon.arrays import seeded
from spkphon.backend.nuisance import nuisance_basis
from spkphon.backend.svm_solver import train_svm
from spkphon.features.frontend import FrontEnd
from spkphon.gmm.em import grown
from spkphon.gmm.shortlist import Shortlist
from spkphon.speaker.statistics import Statistics
from spkphon.speaker.total_variability import train_subspace

frames = FrontEnd(8000)(seeded("warm").standard_normal(8000, np.float32))
model = template_model([frames[:10]], frames[10:])
model.hear(model.emissions(frames), (0,), 0.01)
Shortlist(grown(model.gmm, np.full((len(model.self_loops), 1), 9), 2, 1), 1)(frames)

chain = Search(chain_graph(2), np.arange(2), *np.zeros((3, 2)))
chain.best_paths(frames[:, :2].copy(), np.array([0, len(frames)]), np.zeros(len(frames), np.int64))

statistics = Statistics(8, np.array([0, 8]), np.arange(8), np.ones(8, np.float32), frames[:8])
train_subspace([lambda: statistics], (1, frames.shape[1], 2), 1, fast=False)

gram = frames[:8] @ frames[:8].T
nuisance_basis(gram, np.arange(8) // 2, 2)
train_svm(gram[:2, :2], gram[:2, 2:], gram[2:, 2:], 1)
