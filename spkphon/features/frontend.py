"""From samples to normalised frames with deltas."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache

import numpy as np

from spkphon.arrays import Array, seeded
from spkphon.errors import fault
from spkphon.features.front_end_kind import FrontEndKind
from spkphon.features.utterance_norm import normalised_frames
from spkphon.formats import two_byte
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
    """From (frames, cepstra) to (frames, cepstra x (order + 1))."""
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
    options: str = "{}"
    """As JSON, the settings that only this kind has."""
    margin_ms: float = 0
    compress: bool = False

    def __post_init__(self) -> None:
        if FrontEndKind.named(self.kind) is None:
            remedy = "If it is a plug-in's, name that file with --plugin FILE; otherwise upgrade spkphon"
            raise fault(f"features.kind {self.kind!r}", "there is no such front end", remedy)

    @staticmethod
    def of(settings: FrontEndKind, rate: int) -> FrontEnd:
        values = settings.model_dump(mode="json")
        shared = {name: values.pop(name) for name in FrontEndKind.model_fields}
        return FrontEnd(rate, **shared, options=json.dumps(values))

    @cached_property
    def _settings(self) -> FrontEndKind:
        shared = {name: value for name, value in asdict(self).items() if name in FrontEndKind.model_fields}
        return FrontEndKind.kinds()[self.kind].model_validate(shared | json.loads(self.options))

    @property
    def computable(self) -> bool:
        """False if it only describes features that were made elsewhere."""
        return self.kind != "external"

    @property
    def shift(self) -> float:
        """Seconds between frames, which is a whole number of samples."""
        return int(self.rate * self.shift_ms / 1000) / self.rate

    @property
    def dimension(self) -> int:
        return self.cepstra * (self.deltas + 1)

    def __call__(self, samples: Array) -> Array:
        """From samples at int16 scale and at `rate` to (frames, dimension)."""
        window, shift = int(self.rate * self.window_ms / 1000), round(self.shift * self.rate)
        if len(samples) < window:
            samples = np.pad(samples, (0, window - len(samples)))
        samples = samples + np.float32(self.dither) * np.resize(_dither(), len(samples))
        statics = np.ascontiguousarray(self._settings.statics(samples, self.rate, window, shift), np.float32)
        frames = normalised_frames(with_deltas(statics, self.deltas), self.normalise, self.shift)
        return two_byte.rounded(frames) if self.compress else frames  # here, so that the verifier rounds too
