"""Train the HMMs."""

from spkphon.pipeline.experiment import Experiment


def run(experiment: Experiment) -> None:
    experiment.make("aligner")
