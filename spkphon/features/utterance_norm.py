"""Normalising one utterance's frames, by statistics of all of them or of its speech alone."""

from typing import Literal

import numpy as np

from spkphon.arrays import Array

Normalise = Literal["none", "level", "mean", "mean_variance", "speech_level", "speech_mean_variance"]

BY_SPEECH = ("speech_level", "speech_mean_variance")
"""The kinds that no pause can move. They leave log energy its scale, so pauses can still be found afterwards."""


def _by_speech(frames: Array, kind: str, shift: float) -> Array:
    from spkphon.features.pauses import speech_frames

    speech = frames[speech_frames(frames, shift)]
    frames[:, 0] -= speech[:, 0].mean()
    if kind == "speech_mean_variance":
        frames[:, 1:] -= speech[:, 1:].mean(axis=0)
        frames[:, 1:] /= np.sqrt(speech[:, 1:].var(axis=0) + np.float32(1e-10))
    return frames


def normalised_frames(frames: Array, kind: str, shift: float) -> Array:
    """From frames (count, dim) with log energy in column 0, `shift` seconds apart, which may be overwritten."""
    if kind in BY_SPEECH:
        return _by_speech(frames, kind, shift)
    # Over the whole utterance, before any cutting (Yao et al., Sections 3.1 and 4.2).
    if kind == "level":
        energy = frames[:, 0]
        energy -= energy[energy >= min(energy.mean(), energy.max())].mean()
    if kind in ("mean", "mean_variance"):
        frames -= np.full(len(frames), 1 / len(frames), np.float32) @ frames
    if kind == "mean_variance":
        frames /= np.sqrt(np.einsum("td,td->d", frames, frames) / len(frames) + np.float32(1e-10))
    return frames
