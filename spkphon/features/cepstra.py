"""Static cepstra, (frames, count), with log energy in column 0."""

from functools import lru_cache

import numpy as np
import scipy.fft

from spkphon.arrays import Array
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


def plp(samples: Array, rate: int, window: int, shift: int, count: int, bands: int) -> Array:
    """As Kaldi's compute-plp-feats with a Hamming window and LPC order count - 1."""
    size = fft_size(window)
    energies, log_energy = band_energies(samples, window, shift, filterbank(rate, size, bands, True)[0])
    compressed = np.exp(np.float32(0.33333) * np.log(energies)).astype(np.float64)
    cepstra = _all_pole_cepstra(_autocorrelation_basis(rate, size, bands, count) @ compressed.T)
    cepstra *= 1 + 11 * np.sin(np.pi * np.arange(count)[:, None] / 22)
    cepstra[0] = log_energy
    return np.ascontiguousarray(cepstra.T, np.float32)


def mfcc(samples: Array, rate: int, window: int, shift: int, count: int, bands: int) -> Array:
    import python_speech_features

    cepstra = python_speech_features.mfcc(
        samples, rate, window / rate, shift / rate, count, bands, max(512, fft_size(window)), winfunc=np.hamming
    )
    return np.asarray(cepstra, np.float32)


def _log_band_cepstra(samples: Array, window: int, shift: int, count: int, filters: Array) -> Array:
    energies, log_energy = band_energies(samples, window, shift, filters)
    cepstra = np.ascontiguousarray(scipy.fft.dct(np.log(energies), norm="ortho")[:, :count])
    cepstra[:, 0] = log_energy
    return cepstra


def mel(samples: Array, rate: int, window: int, shift: int, count: int, bands: int) -> Array:
    return _log_band_cepstra(samples, window, shift, count, filterbank(rate, fft_size(window), bands, True)[0])


def linear(samples: Array, rate: int, window: int, shift: int, count: int, bands: int) -> Array:
    return _log_band_cepstra(samples, window, shift, count, filterbank(rate, fft_size(window), bands, False)[0])


KINDS = {"plp": plp, "mfcc": mfcc, "mel": mel, "linear": linear}
