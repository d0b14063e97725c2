"""What a model's own audio is like, and how far a recording lies from that.

Two strangers in a room, on a microphone or with an accent that the model never met have that in common, and the
model takes it for a likeness of voices. So its thresholds hold only for audio like its own.
"""

from dataclasses import dataclass, replace

import numpy as np

from spkphon.arrays import Array, groups, ranges, spread_out
from spkphon.features.spectrum import band_energies, fft_size, filterbank
from spkphon.tags import stored
from spkphon.takes import Cuts

_WINDOW_SECONDS = 0.032
_BANDS = 24
_BAND_EDGES = np.array([0, 1, 2, 4, 8, 12, 16, 20, 22, 23, _BANDS])  # microphones differ most at the two ends
_MIDDLE_BANDS = slice(3, 20)
_DEPTH_DB = 80
_LEAST_SPEAKERS = 4
_USUAL_WORDS = 10
_LEAST_TYPICAL = 3.0  # below this, recordings differ by little more than voices do
_NEIGHBOUR_COST = 1.5
_FOREIGN = 2.1
_DOUBT_SLOPE, _MOST_DOUBT = 9.0, 8.0
_MOST_FROM_TEST = 0.35


def is_narrow_band(samples: Array, rate: int) -> bool:
    """Whether audio that has room for more holds nothing above the 4 kHz of a telephone."""
    if rate < 11000:
        return False
    size = fft_size(rate // 64)
    frames = samples[: len(samples) // size * size].reshape(-1, size) * np.hanning(size)
    power = np.mean(np.abs(np.fft.rfft(frames)) ** 2, axis=0) / np.sum(np.hanning(size) ** 2)
    levels, hertz = 10 * np.log10(power + 1e-3), np.fft.rfftfreq(size, 1 / rate)
    below, above = levels[(hertz >= 2400) & (hertz < 3400)].mean(), levels[(hertz >= 4800) & (hertz < 6500)].mean()
    # Quiet speech cannot fall far before it meets the noise of rounding, which lies under 0 dB.
    return bool(below - above > (20 if above < 0 else 38))


def traits_of(samples: Array, rate: int, cuts: Cuts) -> Array:
    """The number of words, then 19 traits of microphone, room and accent, each on a scale like that of decibels.

    They come from the words alone, so pauses and loudness do not move them.
    """
    window = int(_WINDOW_SECONDS * rate)
    shift = window // 2
    energies = band_energies(samples, window, shift, filterbank(rate, fft_size(window), _BANDS, True)[0])[0]
    levels = 10 * np.log10(energies[ranges(*cuts.frames(shift / rate, len(energies)))])
    levels = np.maximum(levels, levels.max() - _DEPTH_DB)
    troughs, peaks = np.sort(levels, axis=0)[[len(levels) // 10, -1 - len(levels) // 10]]
    colour = np.add.reduceat(peaks - peaks[_MIDDLE_BANDS].mean(), _BAND_EDGES[:-1]) / np.diff(_BAND_EDGES)
    steps = np.abs(np.diff(levels, axis=0, prepend=levels[:1])).mean(axis=0)
    liveliness = 10 * np.log(steps + 0.01).reshape(6, -1).mean(axis=1)
    dynamic_range = (peaks - troughs).mean()
    slowness = 15 * np.log(cuts.end - cuts.start).mean()
    # On a small scale, since the aligner is surer of its own training speakers than of any others.
    unclearness = 5 * np.log(1.02 - cuts.confidence.mean())
    return np.array([len(cuts), *colour, *liveliness, dynamic_range, slowness, unclearness], np.float32)


def _mean_traits(traits: Array) -> Array:
    return np.asarray(np.average(traits[:, 1:].astype(np.float64), axis=0, weights=traits[:, 0]))


@stored("audio_profile")
@dataclass
class AudioProfile:
    """A Gaussian of the traits, whose spread grows as the words that they come from get fewer."""

    speakers: Array
    """The mean traits of each of its own, (speakers, traits)."""
    between: Array
    """The covariance among speakers."""
    within: Array
    """The covariance of one speaker's single word."""
    typical: float = 1.0
    """The median distance of one of its own speakers, when left out."""
    narrow_band: bool = False
    """Whether narrow-band recordings are common among its own."""
    doubt_from: float = 1.35
    """The strangeness above which thresholds rise."""

    def strangeness(self, traits: Array) -> float:
        """Of one speaker's recordings, (recordings, traits). It is about 1 for speakers like the model's own."""
        # The usual words and the identity keep a profile of few or very similar speakers from being too sure of itself.
        shortness = 1 / traits[:, 0].sum() + 1 / _USUAL_WORDS
        covariance = self.between + shortness * self.within + np.eye(len(self.within))
        # Audio is familiar near the mean, and also near any one of its speakers, however unusual.
        offsets = _mean_traits(traits) - np.vstack([self.speakers.mean(axis=0), self.speakers])
        squares = np.sum(offsets.T * np.linalg.solve(covariance, offsets.T), axis=0)
        return float(np.sqrt(min(squares[0], _NEIGHBOUR_COST * squares[1:].min()))) / self.typical

    def is_foreign(self, traits: Array) -> bool:
        return self.strangeness(traits) > _FOREIGN

    def doubt(self, enrolment: Array, test: Array) -> float:
        """By how many deviations of impostors' scores a threshold must rise for this pair, from 0 to 8.

        Only what is strange in both recordings makes them alike, so a test from a new microphone costs little.
        """
        enrolled, tested = self.strangeness(enrolment), self.strangeness(test)
        shared = min((enrolled + tested) / 2, enrolled + _MOST_FROM_TEST)
        return float(np.clip(_DOUBT_SLOPE * (shared - self.doubt_from), 0, _MOST_DOUBT))


def _gaussian(by_speaker: list[Array]) -> AudioProfile:
    means = np.array([_mean_traits(traits) for traits in by_speaker])
    residuals = np.concatenate([(own[:, 1:] - mean) * np.sqrt(own[:, :1]) for own, mean in zip(by_speaker, means)])
    within = residuals.T @ residuals / max(1, len(residuals) - len(means))
    return AudioProfile(means, np.cov(means.T), within)


def fit_profile(traits: Array, narrow_band: Array, speakers: Array) -> AudioProfile | None:
    """From each recording's traits_of, is_narrow_band and speaker. None if the speakers are too few."""
    by_speaker = [traits[rows] for _, rows in groups(np.unique(speakers, return_inverse=True)[1])]
    if len(by_speaker) < _LEAST_SPEAKERS:
        return None
    left_out = [
        _gaussian(by_speaker[:place] + by_speaker[place + 1 :]).strangeness(by_speaker[place])
        for place in spread_out(len(by_speaker), 40)
    ]
    typical = max(_LEAST_TYPICAL, float(np.median(left_out)))
    return replace(_gaussian(by_speaker), typical=typical, narrow_band=bool(np.mean(narrow_band) > 0.1))
