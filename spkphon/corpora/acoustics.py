"""Simulated rooms, handsets and noise, for the demo and for augmentation."""

import numpy as np
import scipy  # loads scipy.fft only when it is used

from spkphon.arrays import Array


def room_response(rate: int, decay_seconds: float, direct_db: float, rng: np.random.Generator) -> Array:
    """A direct path, then noise that falls by 60 dB in `decay_seconds`."""
    count = int(decay_seconds * rate)
    response = rng.standard_normal(count) * 10 ** (-3 * np.arange(count) / count)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def smooth_gain(bins: int, deviation_db: float, rng: np.random.Generator) -> Array:
    """A random smooth amplitude response on `bins` frequencies from 0 to Nyquist."""
    grid, orders = np.linspace(0, 1, 128), np.arange(1, 11)
    weights = rng.standard_normal(len(orders)) / np.sqrt(orders)
    decibels = deviation_db * 0.8 * weights @ np.cos(np.pi * np.outer(orders, grid**0.7))
    return np.asarray(np.interp(np.linspace(0, 1, bins), grid, 10 ** (decibels / 20)), np.float32)


def coloured_noise(count: int, rng: np.random.Generator) -> Array:
    """Unit-variance noise with a random slope and a random smooth spectrum."""
    size = scipy.fft.next_fast_len(count, real=True)
    bins = size // 2 + 1
    slope = (0.02 + np.linspace(0, 1, bins, dtype=np.float32)) ** np.float32(-rng.uniform(0, 1))
    spectrum = rng.standard_normal(2 * bins, np.float32).view(np.complex64) * slope * smooth_gain(bins, 4, rng)
    noise = scipy.fft.irfft(spectrum, size)[:count]
    return np.asarray(noise / noise.std())


def through_channel(samples: Array, room: Array, handset_db: float, handset: np.random.Generator) -> Array:
    """Samples (count) in a room of this impulse response, and through a random handset."""
    size = scipy.fft.next_fast_len(len(samples) + len(room), real=True)
    spectrum = scipy.fft.rfft(samples, size) * scipy.fft.rfft(room, size)
    spectrum *= smooth_gain(len(spectrum), handset_db, handset)
    return np.asarray(scipy.fft.irfft(spectrum, size)[: len(samples)])


def with_noise(samples: Array, snr_db: float, rng: np.random.Generator) -> Array:
    """Samples (count) with coloured noise added."""
    return samples + coloured_noise(len(samples), rng) * np.float32(samples.std() * 10 ** (-snr_db / 20))
