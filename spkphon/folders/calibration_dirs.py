"""What the verifier needs from the folder of a system's calibrated scores."""

from collections.abc import Sequence
from dataclasses import dataclass

from spkphon.arrays import Array
from spkphon.backend.calibration import Calibration
from spkphon.tags import stored

CALIBRATION = "calibration.npz"


@stored("trained_calibration")
@dataclass
class TrainedCalibration:
    calibration: Calibration
    llrs: Array
    """(trials): those of speakers whom the models had not heard, from which it was learnt."""
    target: Array


def of_each_system[Item](parts: Sequence[Item], systems: Sequence[str]) -> list[list[Item]]:
    """Grouped in the order of the fusion's weights. `systems` names that of each part; without it, each is its own."""
    owners = systems or [str(place) for place in range(len(parts))]
    return [[part for part, owner in zip(parts, owners) if owner == name] for name in dict.fromkeys(owners)]
