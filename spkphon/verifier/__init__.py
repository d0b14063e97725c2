"""Enrol and verify with a trained model."""

from spkphon.verifier.api import Decision, Digit, Verifier
from spkphon.verifier.voiceprint import Voiceprint

__all__ = ["Decision", "Digit", "Verifier", "Voiceprint"]
