"""From samples to normalised frames with deltas."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from spkphon.arrays import Array, seeded
from spkphon.features.cepstra import KINDS
from spkphon.features.utterance_norm import normalised_frames
from spkphon.jit import kernel
from spkphon.tags import stored


@lru_cache
def _dither() -> Array:
    """The same noise for every recording, so that features depend on the audio alone."""
    return seeded("dither").standard_normal(1 << 16, np.float32)


@lru_cache
def _delta_filters(order: int) -> Array:
    """Kaldi's add-deltas with window 2: each order's filter is the last one convolved with the first."""
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], np.arange(-2, 3) / 10))
    return np.array([np.pad(taps, 2 * order - len(taps) // 2) for taps in filters], np.float32)


@kernel
def _filtered(statics: Array, filters: Array) -> Array:
    count, size = statics.shape
    reach = filters.shape[1] // 2
    out = np.zeros((count, len(filters), size), np.float32)
    for t in range(count):
        for order in range(len(filters)):
            for tap in range(reach - 2 * order, reach + 2 * order + 1):
                source, weight = min(max(t + tap - reach, 0), count - 1), filters[order, tap]
                for d in range(size):
                    out[t, order, d] += weight * statics[source, d]
    return out


def with_deltas(statics: Array, order: int) -> Array:
    return _filtered(statics, _delta_filters(order)).reshape(len(statics), -1)


@stored("frontend")
@dataclass(frozen=True)
class FrontEnd:
    rate: int
    kind: str = "plp"
    cepstra: int = 20
    bands: int = 23
    window_ms: float = 25
    shift_ms: float = 10
    deltas: int = 2
    normalise: str = "mean_variance"
    dither: float = 1.0

    @property
    def shift(self) -> float:
        """Seconds between frames, which is a whole number of samples."""
        return int(self.rate * self.shift_ms / 1000) / self.rate

    @property
    def dimension(self) -> int:
        return self.cepstra * (self.deltas + 1)

    def __call__(self, samples: Array) -> Array:
        window, shift = int(self.rate * self.window_ms / 1000), round(self.shift * self.rate)
        if len(samples) < window:
            samples = np.pad(samples, (0, window - len(samples)))
        samples = samples + np.float32(self.dither) * np.resize(_dither(), len(samples))
        statics = KINDS[self.kind](samples, self.rate, window, shift, self.cepstra, self.bands)
        return normalised_frames(with_deltas(statics, self.deltas), self.normalise, self.shift)
