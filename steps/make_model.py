#!/usr/bin/env python3
"""Gather a system into the model that `spkphon enroll` and `spkphon verify` use.

Give one SEGMENTER, EXTRACTOR and COHORT for each system that was fused, in the order in which calibrate.py had them.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from spkphon.align.prompt_check import PromptCheck
from spkphon.align.segmenter import PlainSegmenter
from spkphon.arrays import spread_out
from spkphon.backend.cohort import LEAST_COHORT_SPEAKERS
from spkphon.corpora.corpus import SETS
from spkphon.corpora.folds import too_few_speakers
from spkphon.errors import fault
from spkphon.folders.aligner_dirs import ALIGNER, read_aligner
from spkphon.folders.backend_dirs import COHORT, read_cohort
from spkphon.folders.calibration_dirs import CALIBRATION, TrainedCalibration, of_each_system
from spkphon.folders.corpus_dirs import DESCRIPTION, Description
from spkphon.folders.data_dirs import AUDIO, SPEAKERS, Entries
from spkphon.folders.digit_dirs import ANY_SPEECH
from spkphon.folders.extractor_dirs import EXTRACTOR, read_extractor
from spkphon.folders.given import Folder, Reads
from spkphon.formats import storage
from spkphon.hashing import content_digest
from spkphon.pipeline.command import main
from spkphon.pipeline.step import AllowCommands, NoOutput, Option, step
from spkphon.speaker.extractor_kind import Adaptation
from spkphon.verifier.bundle import Part, assemble
from spkphon.work import Work

SEGMENTER, PROMPT_CHECK = "segmenter.npz", "prompt_check.npz"
SAMPLED_LISTS = tuple(f"{name}/{file}" for name in SETS for file in (*AUDIO, "text", *SPEAKERS))
MOST_RECORDINGS = 300


def part_of(segmenter: Folder, extractor: Folder, cohort: Folder, vocabulary: list[str]) -> Part:
    trained, scoring = read_extractor(extractor), read_cohort(cohort)
    extracts = not isinstance(trained.extractor, Adaptation)
    if not trained.frontend.computable or (extracts and scoring.extractor != content_digest(extractor / EXTRACTOR)):
        raise NoOutput("No model is made: the verifier could not compute features or vectors that were made elsewhere.")
    if scoring.vocabulary not in (vocabulary, [ANY_SPEECH]):
        raise NoOutput("No model is made: the aligner and the speaker models were trained on different words.")
    path = segmenter.get(SEGMENTER)
    return Part(
        frontend=trained.frontend,
        segmenter=storage.load_as(PlainSegmenter, path) if path else read_aligner(segmenter).aligner,
        whole=extracts and scoring.vocabulary == [ANY_SPEECH],
        weighting=scoring.weighting,
        extractors={} if isinstance(trained.extractor, Adaptation) else {"": trained.extractor},
        scorers=scoring.scorers,
    )


def one_for_both_genders(parts: list[Part]) -> Part:
    """From a system's one part, or its part for each gender."""
    if len(parts) == 1:
        return parts[0]
    extractors = {gender: part.extractors[""] for part in parts for gender in part.scorers if part.extractors}
    scorers = {gender: scorer for part in parts for gender, scorer in part.scorers.items()}
    return replace(parts[0], extractors=extractors, scorers=scorers)


@step(stage=8)
def make_model(
    corpus: Annotated[Folder, Reads("from prepare_data.py", DESCRIPTION, *SAMPLED_LISTS)],
    aligner: Annotated[Folder, Reads("from train_aligner.py", ALIGNER)],
    prompts: Annotated[Folder, Reads("from check_prompts.py", PROMPT_CHECK)],
    scores: Annotated[Folder, Reads("from calibrate.py", CALIBRATION)],
    segmenter: Annotated[list[Folder], Reads("from train_aligner.py or segment.py", ALIGNER, SEGMENTER)],
    extractor: Annotated[list[Folder], Reads("from train_extractor.py", EXTRACTOR)],
    cohort: Annotated[list[Folder], Reads("from make_cohort.py", COHORT)],
    out: Path,
    *,
    systems: Annotated[Sequence[str], Option("the system of each COHORT, if some are one's two genders")] = (),
    allow_commands: AllowCommands,
    work: Work,
) -> None:
    trained = read_aligner(aligner)
    if not trained.aligner.frontend.computable:
        raise NoOutput("No model is made: the verifier could not compute features that were made elsewhere.")
    if len(trained.speakers) < LEAST_COHORT_SPEAKERS:
        raise NoOutput(f"No model is made: {too_few_speakers(len(trained.speakers))}")

    parts = [part_of(*folders, trained.vocabulary) for folders in zip(segmenter, extractor, cohort)]
    # Parts that cut alike then share one object, which is stored once and hears each recording once.
    segmenters: dict[str, Any] = {storage.identity(trained.aligner): trained.aligner}
    parts = [
        replace(own, segmenter=segmenters.setdefault(storage.identity(own.segmenter), own.segmenter)) for own in parts
    ]
    # Likewise for extractors, so that a network is stored once and runs once.
    extractors: dict[str, Any] = {}
    for part in parts:
        part.extractors = {
            key: extractors.setdefault(storage.identity(own), own) for key, own in part.extractors.items()
        }
    by_system = of_each_system(parts, systems)
    calibrated = storage.load_as(TrainedCalibration, scores / CALIBRATION)
    if len(calibrated.calibration.weights) != len(by_system):
        raise fault(scores.path, f"fuses {len(calibrated.calibration.weights)} systems", "Give the folders of each")

    # Its own audio is that of bkg and dev, and of eval too where eval is one of the folds that it trained on.
    sets = [name for name in SETS if corpus.get(f"{name}/{'spk2fold' if name == 'eval' else 'utt2spk'}")]
    utterances = Entries.read([corpus.within(name) for name in sets])
    sample = utterances[spread_out(len(utterances), MOST_RECORDINGS)]
    audio = sample.recordings(allow_commands, work.shelf.folder)
    assemble(
        vocabulary=trained.vocabulary,
        synthetic=Description.read(corpus).synthetic,
        aligner=trained.aligner,
        prompt_check=storage.load_as(PromptCheck, prompts / PROMPT_CHECK),
        parts=[one_for_both_genders(own) for own in by_system],
        calibration=calibrated.calibration,
        held_out_llrs=calibrated.llrs,
        held_out_target=calibrated.target,
        recordings=list(zip(audio, sample.transcripts(trained.vocabulary), sample.speakers.tolist())),
        mapper=work.workers,
    ).save(out)


if __name__ == "__main__":
    main(make_model)
