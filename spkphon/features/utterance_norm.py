"""Normalising one utterance's frames."""

from typing import Literal

import numpy as np

from spkphon.arrays import Array

Normalise = Literal["none", "level", "mean", "mean_variance"]


def normalised_frames(frames: Array, kind: str, shift: float) -> Array:
    """From frames (count, dim) with log energy in column 0, `shift` seconds apart, which may be overwritten."""
    # Over the whole utterance, before any cutting (Yao et al., Sections 3.1 and 4.2).
    if kind == "level":
        energy = frames[:, 0]
        energy -= energy[energy >= min(energy.mean(), energy.max())].mean()
    if kind in ("mean", "mean_variance"):
        frames -= np.full(len(frames), 1 / len(frames), np.float32) @ frames
    if kind == "mean_variance":
        frames /= np.sqrt(np.einsum("td,td->d", frames, frames) / len(frames) + np.float32(1e-10))
    return frames
