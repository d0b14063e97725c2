"""Align and cut into digits."""

from spkphon.pipeline.experiment import Experiment


def run(experiment: Experiment) -> None:
    experiment.make("alignment")
    experiment.make("segmentation")
