"""Score, normalise, fuse and calibrate."""

from spkphon.pipeline.experiment import Experiment


def run(experiment: Experiment) -> None:
    experiment.make("scores")
    experiment.make("calibration")
    experiment.make("prompt_check")
    experiment.make("model")
