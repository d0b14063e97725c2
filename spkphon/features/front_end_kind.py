"""What a kind of front end declares."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import Field, model_validator

from spkphon.arrays import Array
from spkphon.errors import SpkphonError
from spkphon.features.utterance_norm import Normalise
from spkphon.parts import PartKind


class FrontEndKind(PartKind):
    """A subclass computes static coefficients. Dither, deltas and normalisation are done for it."""

    section: ClassVar[str] = "features"

    cepstra: int = Field(20, ge=2, le=80)
    """Static coefficients, log energy included."""
    bands: int = Field(23, ge=4, le=128)
    """Triangular filters."""
    window_ms: float = Field(25, ge=10, le=100)
    """The Hamming window."""
    shift_ms: float = Field(10, ge=4, le=20)
    """Time between frames."""
    deltas: int = Field(2, ge=0, le=3)
    """Orders of deltas."""
    normalise: Normalise = "mean_variance"
    """Over the whole utterance or, with `speech_`, its speech alone; `level` removes only the loudness."""
    dither: float = Field(1.0, ge=0, le=100)
    """The deviation of fixed noise, at int16 scale."""
    margin_ms: float = Field(0, ge=0, le=500)
    """Kept on each side of a digit when its frames are cut out, as far as half way to the next."""
    compress: bool = False
    """Round to steps of 1/128 within 256 of zero, and store as Kaldi's two-byte matrices: half the disk."""

    @model_validator(mode="after")
    def _enough_bands(self) -> Self:
        if self.cepstra > self.bands:
            raise ValueError(f"{self.cepstra} cepstra need at least as many bands, not {self.bands}")
        return self

    @property
    def dimension(self) -> int:
        return self.cepstra * (self.deltas + 1)

    def statics(self, samples: Array, rate: int, window: int, shift: int) -> Array:
        """From samples at int16 scale to (frames, cepstra), log energy first. `window` and `shift` are in samples."""
        raise NotImplementedError


class ExternalFeatures(FrontEndKind):
    """Features that were made elsewhere, used as they are. `shift_ms` and `cepstra` must describe them."""

    kind: str = "external"
    scp: Path
    """A Kaldi scp or ark with a matrix for every utterance."""

    def statics(self, samples: Array, rate: int, window: int, shift: int) -> Array:
        raise SpkphonError("features that were made elsewhere cannot be computed for other audio.")
