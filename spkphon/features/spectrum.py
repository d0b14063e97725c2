"""Short-time band energies, framed as Kaldi frames them."""

from functools import lru_cache

import numpy as np

from spkphon.arrays import Array
from spkphon.jit import kernel

ENERGY_FLOOR = float(np.finfo(np.float32).eps)
_PRE_EMPHASIS = 0.97


@kernel
def _frames(samples: Array, window: Array, shift: int, frames: Array, energy: Array) -> None:
    """Fill `frames` with windows less their mean, pre-emphasised and tapered, and `energy` with their raw energy."""
    size = len(window)
    for t in range(len(frames)):
        source, frame = samples[t * shift : t * shift + size], frames[t]
        total, squares = 0.0, 0.0
        for i in range(size):
            value = np.float64(source[i])
            total += value
            squares += value * value
        energy[t] = squares - total * total / size
        offset = np.float32((1 - _PRE_EMPHASIS) * total / size)
        frame[0] = (np.float32(1 - _PRE_EMPHASIS) * source[0] - offset) * window[0]
        later, tapers, out = source[1:], window[1:], frame[1:]
        for i in range(size - 1):
            out[i] = (later[i] - np.float32(_PRE_EMPHASIS) * source[i] - offset) * tapers[i]


def fft_size(window: int) -> int:
    """The least power of two that holds the window."""
    return 1 << (window - 1).bit_length()


@lru_cache
def filterbank(rate: int, size: int, bands: int, mel: bool) -> tuple[Array, Array]:
    """Triangles from 20 Hz to Nyquist, (2 x bins, bands) to suit interleaved squares, and their centres in Hz."""

    def warp(hertz: Array) -> Array:
        return 1127 * np.log1p(hertz / 700) if mel else hertz

    low, high = warp(np.array([20.0, rate / 2]))
    edges = np.linspace(low, high, bands + 2)
    bins = warp(np.arange(size // 2 + 1) * rate / size)
    triangles = np.maximum(0, 1 - np.abs(bins[:, None] - edges[1:-1]) / (edges[1] - edges[0]))
    centres = 700 * np.expm1(edges[1:-1] / 1127) if mel else edges[1:-1]
    return np.repeat(triangles, 2, axis=0).astype(np.float32), centres


def band_energies(
    samples: Array, window: int, shift: int, filters: Array, taper: Array | None = None
) -> tuple[Array, Array]:
    """From samples (time): energies (frames, bands), and the log energy before pre-emphasis, (frames)."""
    import scipy.fft

    count = 1 + (len(samples) - window) // shift
    frames, energy = np.zeros((count, fft_size(window)), np.float32), np.empty(count)
    _frames(samples, _hamming(window) if taper is None else taper, shift, frames, energy)
    parts = scipy.fft.rfft(frames).view(np.float32)  # real and imaginary in turn; `filters` adds their squares
    bands = np.square(parts, out=parts) @ filters
    return np.maximum(bands, ENERGY_FLOOR, out=bands), np.log(np.maximum(energy, ENERGY_FLOOR))


@lru_cache
def _hamming(size: int) -> Array:
    return np.hamming(size).astype(np.float32)
