"""Extract vectors."""

from spkphon.pipeline.experiment import Experiment


def run(experiment: Experiment) -> None:
    experiment.make("vectors")
