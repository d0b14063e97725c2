"""Prepare and validate the corpus."""

from spkphon.pipeline.experiment import Experiment


def run(experiment: Experiment) -> None:
    experiment.prepare_corpus()
