"""Where a recording holds speech and where long pauses, whatever fills them: hiss, room noise or zeros.

Loudness alone cannot tell, since hiss may be louder than a quiet word. But speech rises and falls; a pause does not.
Frames are (count, dim), `shift` seconds apart. Column 0 is the natural log of energy, to within a constant.
"""

from dataclasses import dataclass

import numpy as np

from spkphon.arrays import Array

# Levels are in nats of energy, of 4.3 dB each.
_RISE = 2.0  # of a syllable over the floor around it
_LOUD = 4.0  # how far below the usual peak a vowel may lie
_AUDIBLE = 6.0  # and a word that is said softly

_CLICK_SECONDS = 0.07
_FLOOR_SECONDS = 1.5  # even fluent speech dips within this time
_CONSONANT_SECONDS = 0.1
_FRINGE_SECONDS = 0.3  # beside a syllable, where a weak sound may still belong to the word
_STEP_SECONDS = 0.05  # over which windows and deltas smear a sudden change
_NOISE_SECONDS = 3.0  # of a pause, from which its sound is learnt
_LEAST_PAUSE_SECONDS = 1.0
_UNUSUAL_PAUSE_SECONDS = 2.0
_UNLIKE = 2.0  # the mean squared z-score of a frame that is no longer the pause's noise


def _width(seconds: float, shift: float) -> int:
    """An odd number of frames."""
    return 2 * round(seconds / shift / 2) + 1


def _runs(marked: Array) -> Array:
    """(runs, 2): where each run of marked frames starts and ends."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def _prominence(log_energy: Array, shift: float) -> Array:
    """(count): each frame's level against the usual peak of a syllable, or -inf if it does not rise from its floor."""
    from scipy import ndimage

    level = ndimage.median_filter(log_energy, _width(_CLICK_SECONDS, shift), mode="nearest")
    rise = ndimage.white_tophat(level, _width(_FLOOR_SECONDS, shift))
    risen = rise >= min(_RISE, rise.max() / 2)
    peak = np.average(level[risen], weights=np.exp((level[risen] - level[risen].max()) / 2))
    return np.where(risen, level - peak, -np.inf)


def _alike(fringe: Array, noise: Array) -> int:
    """How many frames at the start of `fringe` sound like those of `noise`."""
    from scipy import ndimage

    low, centre, high = np.quantile(noise, [0.16, 0.5, 0.84], axis=0)  # one deviation each way, bar stray sounds
    distance = np.mean(((fringe - centre) / ((high - low) / 2 + 1e-3)) ** 2, axis=1)
    unlike = ndimage.median_filter(distance, 5, mode="nearest") > _UNLIKE
    return int(np.append(unlike, True).argmax())


def _pauses(frames: Array, prominence: Array, shift: float, least_seconds: float) -> Array:
    paused = np.zeros(len(frames), bool)
    fringe, step, least = (round(seconds / shift) for seconds in (_FRINGE_SECONDS, _STEP_SECONDS, least_seconds))
    sample = round(_NOISE_SECONDS / shift)
    gaps = _runs(prominence < -_AUDIBLE)
    for start, end in gaps[gaps[:, 1] - gaps[:, 0] >= least].tolist():
        # The middle of a gap is surely a pause, which reaches outwards for as long as the sound stays the same.
        first, last = start + fringe, end - fringe
        middle = frames[first:last]
        first -= _alike(frames[start:first][::-1], middle[:sample]) + step if start else fringe
        last += _alike(frames[last:end], middle[-sample:]) + step if end < len(frames) else fringe
        paused[max(first, start) : min(last, end)] = True
    return paused


def long_pauses(frames: Array, shift: float, least_seconds: float = _LEAST_PAUSE_SECONDS) -> Array:
    """(count): whether each frame lies in a pause, in a gap between syllables of at least `least_seconds`."""
    return _pauses(frames, _prominence(frames[:, 0], shift), shift, least_seconds)


def speech_frames(frames: Array, shift: float) -> Array:
    """(count): whether each frame lies in a loud syllable or just beside one. At least one does."""
    from scipy import ndimage

    prominence = _prominence(frames[:, 0], shift)
    near = ndimage.maximum_filter1d(prominence > -_LOUD, _width(2 * _CONSONANT_SECONDS, shift))
    return np.asarray(near & ~_pauses(frames, prominence, shift, _LEAST_PAUSE_SECONDS))


@dataclass
class Shortened:
    """A recording without its unusually long pauses, for models that normalise over all of it."""

    samples: Array
    joins: Array
    """(pauses): the time in `samples` at which each was cut out, in seconds."""
    removed: Array
    """(pauses): the seconds that each lasted."""

    def original_times(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """Of segments of `samples`. One that spans a join is given the side that holds its middle."""
        piece = np.searchsorted(self.joins, (starts + ends) / 2)
        bounds = np.concatenate([[0], self.joins, [np.inf]])
        earlier = np.concatenate([[0], np.cumsum(self.removed)])[piece]
        return np.maximum(starts, bounds[piece]) + earlier, np.minimum(ends, bounds[piece + 1]) + earlier


def shortened(samples: Array, rate: int, frames: Array, shift: float) -> Shortened:
    """`frames` are those of `samples`, not normalised."""
    runs = _runs(long_pauses(frames, shift, _UNUSUAL_PAUSE_SECONDS))
    # A frame's centre lies about one shift after its start.
    edges = np.where(runs == len(frames), len(samples), (runs + (runs > 0)) * round(shift * rate))
    lengths = edges[:, 1] - edges[:, 0]
    kept = np.concatenate(np.split(samples, edges.ravel())[::2])
    return Shortened(kept, (edges[:, 1] - np.cumsum(lengths)) / rate, lengths / rate)
