"""Compile the Numba loops and build Matplotlib's font list at install time, so that the first run need not."""

import matplotlib.font_manager  # noqa: F401
import numpy as np

from spkphon.align.dtw import template_model
from spkphon.arrays import seeded
from spkphon.features.frontend import FrontEnd
from spkphon.gmm.em import grown
from spkphon.gmm.shortlist import Shortlist
from spkphon.speaker.packed import add_weighted

frames = FrontEnd(8000)(seeded("warm").standard_normal(8000, np.float32))
model = template_model([frames[:10]], frames[10:])
model.hear(model.emissions(frames), (0,), 0.01)
Shortlist(grown(model.gmm, np.full((len(model.self_loops), 1), 9), 2, 1), 1)(frames)
add_weighted(*np.ones((3, 2, 2), np.float32))
