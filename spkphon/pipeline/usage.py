"""Time, memory and disk by stage, kept in times.json and usage.json."""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spkphon.files import write_json
from spkphon.formats.text import read_json
from spkphon.pipeline.experiment import Experiment


def _peak_megabytes() -> int:
    with suppress(OSError):
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) >> 10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


@contextmanager
def measured(experiment: Experiment, step: str) -> Iterator[None]:
    """A stage that had nothing to make keeps the figures of the run that made its outputs."""
    file = experiment.results.folder / "usage.json"
    usage = read_json(file) if file.exists() else {}
    experiment.times = {name: figures["seconds"] for name, figures in usage.items()}
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # on Linux, start the peak afresh
    wall, processor, made = time.perf_counter(), time.process_time(), experiment.made
    yield
    if experiment.made > made or step not in usage:
        outputs = [o for o in (experiment.corpus, *experiment.plan.outputs.values()) if o.step == step]
        files = [path for output in outputs for path in experiment.store.path(output).rglob("*")]
        usage[step] = {
            "seconds": round(time.perf_counter() - wall, 2),
            "cpu_seconds": round(time.process_time() - processor, 2),
            "peak_mb": _peak_megabytes(),
            "disk_mb": sum(path.stat().st_size for path in files) >> 20,
        }
        write_json(file, usage)
        write_json(file.with_name("times.json"), {name: figures["seconds"] for name, figures in usage.items()})
