"""A formant synthesiser of connected English digits, with known word boundaries."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from spkphon.arrays import Array
from spkphon.formats.pronunciations import read_lexicon

RATE = 16000
_HOP, _SIZE = 160, 320
_FREQUENCIES = np.linspace(0, RATE / 2, _SIZE // 2 + 1, dtype=np.float32)
# Three formants in Hz, voicing, frication, its centre in Hz, and frames.
_PHONES = {
    "IY": (290, 2250, 2950, 1.0, 0, 4000, 12), "IH": (400, 1950, 2550, 1.0, 0, 4000, 9),
    "EH": (540, 1800, 2500, 1.0, 0, 4000, 10), "EY": (440, 2100, 2700, 1.0, 0, 4000, 17),
    "AH": (630, 1220, 2500, 1.0, 0, 4000, 9), "AY": (720, 1450, 2500, 1.0, 0, 4000, 19),
    "AO": (570, 860, 2450, 1.0, 0, 4000, 14), "OW": (470, 950, 2350, 1.0, 0, 4000, 16),
    "UW": (320, 1000, 2250, 1.0, 0, 4000, 19), "W": (300, 650, 2200, 0.5, 0, 4000, 8),
    "R": (400, 1200, 1600, 0.6, 0, 4000, 8), "N": (260, 1500, 2650, 0.3, 0, 4000, 8),
    "V": (260, 1100, 2300, 0.2, 0.05, 4500, 6), "Z": (260, 1600, 2600, 0.2, 0.25, 5500, 8),
    "F": (350, 1100, 2300, 0, 0.08, 4200, 9), "TH": (350, 1500, 2650, 0, 0.07, 6200, 9),
    "S": (350, 1600, 2650, 0, 0.35, 5600, 11), "T": (350, 1750, 2700, 0, 0.22, 3900, 8),
    "K": (330, 1900, 2400, 0, 0.12, 2100, 7), "": (500, 1500, 2500, 0, 0, 4000, 0),
}  # fmt: skip
_NUMBER = {phone: number for number, phone in enumerate(_PHONES)}
_TABLE = np.array(list(_PHONES.values()))
_SPELLINGS = {word: [_NUMBER[phone] for phone in spoken[0]] for word, spoken in read_lexicon("english").items()}


@dataclass
class Voice:
    resonances: Array
    """Five formants and the frication centre of each phone."""
    pitch: float
    tilt: float
    bandwidth: float
    pace: float

    @staticmethod
    def typical(female: bool) -> Voice:
        upper = np.tile([3500.0, 4500.0], (len(_TABLE), 1))
        resonances = np.column_stack([_TABLE[:, :3], upper, _TABLE[:, 5]]) * (1.14 if female else 1)
        return Voice(resonances, 205 if female else 115, 0.6, 1, 1)

    def varied(self, amount: float, rng: np.random.Generator) -> Voice:
        """Another speaker if `amount` is 1; the same one on another day if it is small."""
        shifts = rng.normal(0, 0.03) + rng.normal(0, 0.02, 6) + rng.normal(0, 0.03, self.resonances.shape)
        pitch, tilt, bandwidth, pace = np.exp(amount * rng.normal(0, [0.12, 0.15, 0.15, 0.08]))
        resonances = self.resonances * np.exp(amount * shifts)
        return Voice(resonances, self.pitch * pitch, self.tilt * tilt, self.bandwidth * bandwidth, self.pace * pace)


def _smoothed(tracks: Array, width: int) -> Array:
    padded = np.pad(tracks, ((width // 2 + 1, width // 2), (0, 0)), "edge").cumsum(axis=0)
    return np.asarray((padded[width:] - padded[:-width]) / width, np.float32)


def _spectra(signal: Array) -> Array:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(signal, _HOP // 2), _SIZE)[::_HOP]
    return np.asarray(scipy.fft.rfft(frames * _WINDOW))


_WINDOW = np.sin(np.pi * (np.arange(_SIZE) + 0.5) / _SIZE).astype(np.float32)


def speak(words: list[str], voice: Voice, rng: np.random.Generator) -> tuple[Array, list[tuple[float, float]]]:
    """Samples of unit variance, and each word's start and end in seconds."""
    phones, lengths, spans = [_NUMBER[""]], [int(rng.integers(15, 35))], []
    for place, word in enumerate(words, 1):
        start, spelling = sum(lengths), _SPELLINGS[word]
        phones += [*spelling, _NUMBER[""]]
        lengths += np.rint(_TABLE[spelling, 6] * voice.pace * rng.uniform(0.8, 1.2, len(spelling))).astype(int).tolist()
        spans.append((start * _HOP / RATE, sum(lengths) * _HOP / RATE))
        lengths.append(int(rng.integers(15, 35) if place == len(words) else rng.integers(6, 16) * (rng.random() < 0.3)))
    targets = voice.resonances[phones] * np.exp(rng.normal(0, 0.02, (len(phones), 6)))
    resonances = _smoothed(np.repeat(targets, lengths, axis=0), 5)
    voicing, frication = _smoothed(np.repeat(_TABLE[phones, 3:5], lengths, axis=0), 3).T[:, :, None]
    count = len(resonances)
    tract = np.zeros((count, len(_FREQUENCIES)), np.float32)
    for formant, width in enumerate(np.float32(voice.bandwidth) * np.array([60, 75, 100, 130, 170], np.float32)):
        tract += 1 / (1 + np.square((_FREQUENCIES - resonances[:, formant, None]) / width))
    tract *= voicing * (1 + _FREQUENCIES / 500) ** np.float32(-voice.tilt) * 4
    hiss = frication / (1 + np.square((_FREQUENCIES - resonances[:, 5:]) / 900))
    melody = np.linspace(0.08, -0.08, count) + _smoothed(rng.normal(0, 0.2, (count, 1)), 25)[:, 0]
    cycles = np.cumsum(np.repeat(voice.pitch * np.exp(melody) / RATE, _HOP))
    pulses = np.diff(np.floor(cycles), prepend=0).astype(np.float32) * np.float32(np.sqrt(RATE / voice.pitch))
    spectra = _spectra(pulses - pulses.mean()) * tract + _spectra(rng.standard_normal(len(pulses), np.float32)) * (
        hiss + tract / 10
    )
    frames = scipy.fft.irfft(spectra) * _WINDOW
    overlapped = np.pad(frames[:, :_HOP], ((0, 1), (0, 0))) + np.pad(frames[:, _HOP:], ((1, 0), (0, 0)))
    samples = overlapped.ravel()[_HOP // 2 : -_HOP // 2]
    return samples / samples.std(), spans
