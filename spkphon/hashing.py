"""Short, stable digests of settings and arrays."""

import hashlib
import json

import numpy as np


def digest(*parts: object) -> str:
    summary = hashlib.sha256()
    for part in parts:
        summary.update(part.tobytes() if isinstance(part, np.ndarray) else json.dumps(part, sort_keys=True).encode())
    return summary.hexdigest()[:16]
