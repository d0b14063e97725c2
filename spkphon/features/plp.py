"""Perceptual linear prediction."""

from functools import lru_cache

import numpy as np

from spkphon.arrays import Array
from spkphon.features.front_end_kind import FrontEndKind
from spkphon.features.spectrum import band_energies, fft_size, filterbank
from spkphon.jit import kernel


@kernel
def _all_pole_cepstra(correlation: Array) -> Array:
    """Levinson-Durbin, then the cepstral recursion. Frames run along the last axis, to vectorise."""
    order, count = correlation.shape[0] - 1, correlation.shape[1]
    lpc, before, cepstra = np.zeros((order, count)), np.zeros((order, count)), np.zeros((order + 1, count))
    error, reflection = correlation[0].copy(), np.empty(count)
    for i in range(order):
        for t in range(count):
            reflection[t] = correlation[i + 1, t]
        for j in range(i):
            for t in range(count):
                reflection[t] += before[j, t] * correlation[i - j, t]
        for t in range(count):
            reflection[t] /= error[t]
            error[t] *= max(1 - reflection[t] * reflection[t], 1e-5)
            lpc[i, t] = -reflection[t]
        for j in range(i):
            for t in range(count):
                lpc[j, t] = before[j, t] - reflection[t] * before[i - j - 1, t]
        lpc, before = before, lpc
    for i in range(order):
        out = cepstra[i + 1]
        for j in range(i):
            weight, earlier = (i - j) / (i + 1), cepstra[i - j]
            for t in range(count):
                out[t] -= weight * before[j, t] * earlier[t]
        for t in range(count):
            out[t] -= before[i, t]
    return cepstra


@lru_cache
def _autocorrelation_basis(rate: int, size: int, bands: int, count: int) -> Array:
    """Equal-loudness weights, the repeated end bands and the cosine transform as one (count, bands) matrix."""
    squared = filterbank(rate, size, bands, True)[1] ** 2
    loudness = (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)
    cosines = np.cos(np.pi * np.outer(np.arange(count), np.arange(bands + 2)) / (bands + 1))
    basis = 2 * cosines[:, 1:-1]
    basis[:, 0] += cosines[:, 0]
    basis[:, -1] += cosines[:, -1]
    return np.asarray(basis * loudness**0.33333)


class Plp(FrontEndKind):
    """Kaldi's `compute-plp-feats`, with a Hamming window and an LPC order of `cepstra` - 1."""

    kind: str = "plp"

    def statics(self, samples: Array, rate: int, window: int, shift: int) -> Array:
        size = fft_size(window)
        energies, log_energy = band_energies(samples, window, shift, filterbank(rate, size, self.bands, True)[0])
        compressed = np.exp(np.float32(0.33333) * np.log(energies)).astype(np.float64)
        correlation = _autocorrelation_basis(rate, size, self.bands, self.cepstra) @ compressed.T
        cepstra = _all_pole_cepstra(correlation)
        cepstra *= 1 + 11 * np.sin(np.pi * np.arange(self.cepstra)[:, None] / 22)  # the lifter
        cepstra[0] = log_energy
        return np.ascontiguousarray(cepstra.T, np.float32)
