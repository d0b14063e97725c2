"""Stage 8: the primary system as a bundle that the verifier can use anywhere."""

from functools import cache

import numpy as np

from spkphon.backend.calibration import FLOOR
from spkphon.pipeline.job import Job
from spkphon.pipeline.plan import Output
from spkphon.pipeline.results import PUBLIC
from spkphon.stages.scores import SCORERS
from spkphon.stages.speech import frontend_of
from spkphon.verifier.bundle import Bundle, Part


def make(job: Job) -> None:
    index, load, check = job.index, cache(job.store.load), job.output.inputs["prompt_check"]

    def part(scores: Output) -> Part:
        backend = next(iter(scores.inputs.values()))
        cuts = backend.inputs["cuts"]
        extractors = {
            role.replace("all", ""): load(own.inputs["vectors"].inputs["extractor"])
            for role, own in scores.inputs.items()
            if "vectors" in own.inputs
        }
        return Part(
            frontend=frontend_of(backend.inputs["features"], index),
            segmenter=load(cuts.inputs["aligner"]) if cuts.kind == "alignment" else load(cuts)["segmenter"],
            whole=backend.settings["unit"] == "utterance" and bool(extractors),
            weighting=scores.settings["weights"],
            extractors=extractors,
            scorers=load(scores, SCORERS),
        )

    result = job.load("calibration")
    impostors = result["scores"]["dev"][~index.trials["dev"].target] if "dev" in result["scores"] else np.zeros(0)
    Bundle(
        id=job.output.name.removeprefix("model-"),
        vocabulary=index.vocabulary,
        synthetic=index.synthetic,
        aligner=load(check.inputs["aligner"]),
        max_mismatch=load(check),
        parts=[part(scores) for scores in job.output.inputs["calibration"].inputs.values()],
        calibration=result["calibration"],
        dev_nontargets=np.sort(impostors[impostors > FLOOR]),
    ).save(job.folder / PUBLIC)
