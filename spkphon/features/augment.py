"""Seeded distortions of training audio: rooms, handsets, noise and speed."""

import numpy as np

from spkphon.arrays import Array
from spkphon.corpora.acoustics import room_response, through_channel, with_noise
from spkphon.formats.audio import resampled


def distorted(samples: Array, rate: int, rng: np.random.Generator) -> Array:
    """The same speech, with the same timing, in a random room, handset and noise."""
    room = np.ones(1, np.float32)
    if rng.random() < 0.6:
        room = room_response(rate, rng.uniform(0.1, 0.7), rng.uniform(0, 15), rng)
    heard = with_noise(through_channel(samples, room, rng.uniform(1, 7), rng), rng.uniform(5, 35), rng)
    return heard * np.float32(samples.std() / heard.std())


def at_speed(samples: Array, rate: int, speed: float) -> Array:
    """Faster or slower, with pitch and formants moved alike: in effect another speaker."""
    return resampled(samples, rate * speed, rate)
