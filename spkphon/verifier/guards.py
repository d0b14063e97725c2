"""Why a model cannot judge a recording, in words that name the remedy."""

from collections.abc import Iterable

import numpy as np

from spkphon.align.acoustic import word_errors
from spkphon.arrays import Array
from spkphon.errors import SpkphonError, fault
from spkphon.formats.audio import FULL_SCALE
from spkphon.verifier.bundle import Bundle
from spkphon.verifier.familiarity import is_narrow_band
from spkphon.verifier.utterance import Recitation

_CLIPPED_SHARE = 0.01
SYNTHETIC = "the model was trained on synthetic speech, and cannot judge real voices"
_TRAIN = "Train one on real speech with ./run.sh --config conf/best.yaml --corpus CORPUS"
_ADAPT = (
    "Record as the model's speakers were recorded, or fit the model to this place with"
    " `spkphon adapt MODEL CORPUS NEW_MODEL`, from a dozen speakers with five strings each"
)


def spelt(bundle: Bundle, words: Iterable[int]) -> str:
    return " ".join(bundle.vocabulary[word] for word in words)


def says_something_else(bundle: Bundle, recitation: Recitation) -> bool:
    """For trusted input, where two misheard words or a stray noise may pass but another text may not."""
    hearing, words = recitation.hearing, recitation.words
    missed = word_errors(words, hearing.heard) - max(0, len(hearing.heard) - len(words)) / 2
    is_another_text = 2 * missed > len(words) and missed >= min(3, len(words))
    lost_its_zero = hearing.heard[1:] == words and spelt(bundle, hearing.heard[:1]) == "0"  # as in a spreadsheet
    return (is_another_text or lost_its_zero) and not bundle.prompt_check.passes(hearing)


def narrow_band_cause(bundle: Bundle, recitation: Recitation) -> str | None:
    if (bundle.profile and bundle.profile.narrow_band) or not is_narrow_band(recitation.samples, bundle.rate):
        return None
    return (
        "the recording is narrow-band, with nothing above 4 kHz as at a sample rate of 8 kHz (8000 Hz),"
        f" and the model was trained on wide-band audio at {bundle.rate} Hz"
    )


def clipping_remark(recitation: Recitation) -> str:
    """To follow the reason for a rejection; empty for sound audio."""
    clipped = np.mean(np.abs(recitation.samples) >= 0.99 * FULL_SCALE)
    return "; the audio is clipped, so lower the microphone's gain" if clipped > _CLIPPED_SHARE else ""


def foreign_cause(bundle: Bundle) -> str:
    return SYNTHETIC if bundle.synthetic else "the audio is unlike the model's own in microphone, room or accent"


def _narrow_band_fault(bundle: Bundle, recitation: Recitation, cause: str) -> SpkphonError:
    if bundle.synthetic:
        return fault(recitation.name, f"{cause}. Besides, {SYNTHETIC}", _TRAIN)
    remedy = f"Record at {bundle.rate} Hz, or train with --set corpus.rate=8000, or use `spkphon adapt` on such audio"
    return fault(recitation.name, cause, remedy)


def require_its_words(bundle: Bundle, recitation: Recitation) -> None:
    if not says_something_else(bundle, recitation):
        return
    if cause := narrow_band_cause(bundle, recitation):
        raise _narrow_band_fault(bundle, recitation, cause)
    cause = (
        f"'{spelt(bundle, recitation.hearing.heard) or 'nothing'}' was heard, not '{spelt(bundle, recitation.words)}'"
    )
    remedy = "Correct the digits, or record it again"
    if bundle.profile.is_foreign(recitation.traits[None]) if bundle.profile else bundle.synthetic:
        remedy += f". If they are right, {foreign_cause(bundle)}. {_TRAIN if bundle.synthetic else _ADAPT}"
    raise fault(recitation.name, cause, remedy)


def require_enrollable(bundle: Bundle, recitations: list[Recitation], all_traits: Array) -> None:
    """`all_traits` are those of the whole enrolment, of which these recordings may be the latest."""
    for recitation in recitations:
        require_its_words(bundle, recitation)
    narrow = [(recitation, cause) for recitation in recitations if (cause := narrow_band_cause(bundle, recitation))]
    if 2 * len(narrow) >= len(recitations):
        raise _narrow_band_fault(bundle, *narrow[0])
    if bundle.profile and bundle.profile.is_foreign(all_traits):
        cause = f"{foreign_cause(bundle)}, so impostors recorded in the same way would be accepted"
        raise fault(recitations[0].name, cause, _TRAIN if bundle.synthetic else _ADAPT)
