"""Kaldi's log mel filterbank energies at 16 kHz, which is what pretrained speaker networks take."""

from functools import lru_cache
from typing import Literal

import numpy as np
from pydantic import Field

from spkphon.arrays import Array
from spkphon.features.front_end_kind import FrontEndKind
from spkphon.features.spectrum import ENERGY_FLOOR, band_energies, fft_size, filterbank
from spkphon.features.utterance_norm import Normalise
from spkphon.formats.audio import resampled

FBANK_RATE = 16000
_INT16_SCALE = 32768.0

Toolkit = Literal["wespeaker", "3d_speaker"]


@lru_cache
def _povey(size: int) -> Array:
    return np.asarray(np.hanning(size) ** 0.85, np.float32)


class Fbank(FrontEndKind):
    """Kaldi's log mel bands, of audio resampled to 16 kHz. `extractor.kind: network` chooses it by itself."""

    kind: str = "fbank"
    cepstra: int = Field(80, ge=2, le=80)
    bands: int = Field(80, ge=4, le=128)
    deltas: int = Field(0, ge=0, le=3)
    normalise: Normalise = "none"
    dither: float = Field(0, ge=0, le=100)
    margin_ms: float = Field(50, ge=0, le=500)
    toolkit: Toolkit = "3d_speaker"
    """WeSpeaker takes a Hamming window of int16 samples; 3D-Speaker takes Povey's, of samples from -1 to 1."""

    def statics(self, samples: Array, rate: int, window: int, shift: int) -> Array:
        """The lowest `cepstra` bands, (frames, cepstra). There is no log energy."""
        # Where 10 ms is no whole number of samples, the new rate is a shade off 16 kHz, so that frames keep time.
        stretch = round(shift * FBANK_RATE / rate) / shift
        samples, window, shift = (
            resampled(samples, rate, rate * stretch),
            round(window * stretch),
            round(shift * stretch),
        )
        samples = np.pad(samples, (0, max(0, window - len(samples))))
        filters = filterbank(FBANK_RATE, fft_size(window), self.bands, True)[0]
        if self.toolkit == "wespeaker":
            energies = band_energies(samples, window, shift, filters)[0]
        else:
            # The scale survives mean removal in one way: the empty bands of telephone speech lie on the floor.
            energies = band_energies(samples, window, shift, filters, _povey(window))[0] / _INT16_SCALE**2
        return np.asarray(np.log(np.maximum(energies[:, : self.cepstra], ENERGY_FLOOR)))
