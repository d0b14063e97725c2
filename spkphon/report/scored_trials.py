"""report/scored_trials.npz: every system's scores with what is known of their trials, for comparing experiments."""

from pathlib import Path

from spkphon.errors import fault
from spkphon.evaluation.results import Results, pools_of
from spkphon.formats import storage
from spkphon.pipeline.status import require_fresh

SCORED_TRIALS = "scored_trials.npz"


def write_scored_trials(report: Path, results: Results, primary: str, synthetic: bool) -> None:
    lists = {name: facts for name, facts in results.facts.items() if name not in results.pools}
    stored = {"facts": lists, "scores": results.scores, "replicates": results.replicates, "pools": results.pools}
    storage.save(
        report / SCORED_TRIALS, stored | {"primary": primary, "synthetic": synthetic, "repeats": results.repeats}
    )


def read_scored_trials_of(experiment: Path) -> tuple[Results, str, bool]:
    """With the primary system's name, and whether the speech is synthetic."""
    if not (file := experiment / "report" / SCORED_TRIALS).is_file():
        raise fault(experiment, "holds no finished report", "Run the experiment through stage 9")
    require_fresh(experiment, "report")
    stored = storage.load(file)
    pools = stored.get("pools", pools_of(stored["facts"], []))
    return (
        Results(stored["facts"], stored["scores"], stored["replicates"], pools, stored.get("repeats", {})),
        stored["primary"],
        stored["synthetic"],
    )
