"""Stage 8: log-likelihood ratios, by calibration and fusion trained on dev, and the score files."""

from typing import Any

import numpy as np

from spkphon.backend.calibration import train_calibration, uncalibrated
from spkphon.corpora.export import write_by_trial
from spkphon.pipeline.job import Job
from spkphon.pipeline.results import PUBLIC


def make(job: Job) -> dict[str, Any]:
    parts = [job.load(role) for role in job.output.inputs]
    raw = {name: np.column_stack([part[name] for part in parts]) for name in parts[0]}
    calibration = uncalibrated(len(parts))
    if "dev" in raw:
        calibration = train_calibration(raw["dev"], job.index.trials["dev"].target)
    job.facts |= {"calibrated": calibration.trained, "weights": calibration.weights.tolist()}
    # Rounded as in the files, so that the report and `spkphon eval` agree to the last digit.
    scores = {name: calibration(columns).round(6) for name, columns in raw.items()}
    (job.folder / PUBLIC).mkdir()
    for name, values in scores.items():
        write_by_trial(job.folder / PUBLIC / f"{name}.scores", job.index, job.index.trials[name], values)
    return {"calibration": calibration, "scores": scores}
