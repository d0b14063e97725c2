"""Enrol, verify, identify, score and adapt with a trained model."""

from spkphon.verifier.api import Decision, Digit, Identification, Scored, Verifier
from spkphon.verifier.voiceprint import Voiceprint, read_voiceprints

__all__ = ["Decision", "Digit", "Identification", "Scored", "Verifier", "Voiceprint", "read_voiceprints"]
