"""DTW segmentation from one speaker's reference digits (Novoselov et al., Section 3.1).

The references are strung together as the prompt dictates, with optional pauses, and warped onto the
utterance. That is a Viterbi search in which each state is a reference frame and the cost is squared
Euclidean distance, so the aligner's search serves. Reference frames are taken in pairs, which lets speech
be up to twice as fast as the reference.
"""

import numpy as np

from spkphon.align.acoustic import AcousticModel
from spkphon.align.lexicon import SILENCE_STATES, whole_words
from spkphon.arrays import Array
from spkphon.gmm.bank import Gmm


def _averaged(frames: Array, count: int) -> list[Array]:
    """The means of `count` consecutive, equal parts. Too few frames are repeated first."""
    frames = np.repeat(frames, -(-count // len(frames)), axis=0)
    return [part.mean(axis=0) for part in np.array_split(frames, count)]


def template_model(words: list[Array], pauses: Array) -> AcousticModel:
    """From one take of each word, and frames between the words; each is (frames, dim), with log energy first."""
    templates = [_averaged(frames, max(2, len(frames) // 2)) for frames in words]
    quiet_first = pauses[np.argsort(pauses[:, 0], kind="stable")]
    silence = _averaged(quiet_first, SILENCE_STATES)
    means = np.array(silence + [frame for word in templates for frame in word])
    variance = np.concatenate([*words, pauses]).var(axis=0) + 1e-6
    gmm = Gmm(np.ones((len(means), 1)), means[:, None], np.tile(variance, (len(means), 1, 1)))
    lexicon = whole_words([len(template) for template in templates])
    return AcousticModel(lexicon, lexicon.untied(), gmm, np.full(len(means), 0.5))
