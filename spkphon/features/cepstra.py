"""Cosine transforms of log band energies."""

from typing import ClassVar

import numpy as np

from spkphon.arrays import Array
from spkphon.features.front_end_kind import FrontEndKind
from spkphon.features.spectrum import band_energies, fft_size, filterbank


class Mfcc(FrontEndKind):
    """The MFCCs of python_speech_features."""

    kind: str = "mfcc"

    def statics(self, samples: Array, rate: int, window: int, shift: int) -> Array:
        from python_speech_features import mfcc

        size = max(512, fft_size(window))
        cepstra = mfcc(samples, rate, window / rate, shift / rate, self.cepstra, self.bands, size, winfunc=np.hamming)
        return np.asarray(cepstra)


class MelCepstra(FrontEndKind):
    """Cepstra of Kaldi's mel bands."""

    kind: str = "mel"
    on_mel_scale: ClassVar[bool] = True

    def statics(self, samples: Array, rate: int, window: int, shift: int) -> Array:
        from scipy.fft import dct

        filters = filterbank(rate, fft_size(window), self.bands, self.on_mel_scale)[0]
        energies, log_energy = band_energies(samples, window, shift, filters)
        cepstra: Array = dct(np.log(energies), norm="ortho")[:, : self.cepstra]
        cepstra[:, 0] = log_energy
        return cepstra


class LinearCepstra(MelCepstra):
    """Cepstra of bands that are evenly spaced in Hz."""

    kind: str = "linear"
    on_mel_scale: ClassVar[bool] = False
