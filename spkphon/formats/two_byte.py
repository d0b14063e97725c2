"""Kaldi's compressed matrices of two bytes a value (CM2), on one fixed grid that float32 holds exactly."""

import struct

import numpy as np

from spkphon.arrays import Array

_STEP, _LOWEST, _STEPS = np.float32(1 / 128), np.float32(-256), 65535

CODE = np.dtype("<u2")
MARK = b"\0BCM2 " + struct.pack("<ff", _LOWEST, _STEP * _STEPS)
HEADER_BYTES = len(MARK) + 8


def _codes(values: Array) -> Array:
    steps = values * (1 / _STEP)
    np.rint(steps, out=steps)
    steps -= _LOWEST / _STEP
    return np.asarray(np.clip(steps, 0, _STEPS, out=steps), CODE)


def decoded(codes: Array) -> Array:
    values: Array = codes * _STEP
    values += _LOWEST
    return values


def rounded(values: Array) -> Array:
    """What a matrix is read back as."""
    return decoded(_codes(values))


def encoded(values: Array) -> bytes:
    return MARK + struct.pack("<ii", *values.shape) + _codes(values).tobytes()
