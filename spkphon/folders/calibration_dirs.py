"""What the verifier needs from the folder of a system's calibrated scores."""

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
