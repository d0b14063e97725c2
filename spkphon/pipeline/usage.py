"""Time, memory and disk by stage, kept in times.json and usage.json."""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from spkphon.formats.journal import Journal
from spkphon.pipeline.experiment import Experiment
from spkphon.pipeline.step import STAGES, Step


def _peak_megabytes() -> int:
    with suppress(OSError):
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) >> 10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def _processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _by_stage(steps: dict[str, Any]) -> dict[str, dict[str, float]]:
    stages = {}
    for number, name in enumerate(STAGES):
        if own := [figures for figures in steps.values() if figures["stage"] == number]:
            stages[name] = {
                key: round((max if key == "peak_mb" else sum)(figures[key] for figures in own), 2)
                for key in ("seconds", "cpu_seconds", "peak_mb", "disk_mb")
            }
    return stages


@contextmanager
def measured(experiment: Experiment, step: Step) -> Iterator[None]:
    """A step that had nothing to make keeps the figures of the run that made its outputs."""
    steps, times = Journal(experiment.folder / ".spkphon-usage"), experiment.session.times
    times |= {name: figures["seconds"] for name, figures in _by_stage(steps.entries).items()}
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # on Linux, start the peak afresh
    wall, processor = time.perf_counter(), _processor_seconds()
    yield
    if any(job.step == step.name for job in experiment.made) or step.name not in steps.entries:
        outputs = (output for job, output in experiment.outputs.items() if output and job.step == step.name)
        figures = {
            "stage": step.stage,
            "seconds": time.perf_counter() - wall,
            "cpu_seconds": _processor_seconds() - processor,
            "peak_mb": _peak_megabytes(),
            "disk_mb": sum({output.folder: output.record.size for output in outputs}.values()) >> 20,
        }
        steps.update({step.name: figures})
    stages = _by_stage(steps.entries)
    experiment.publisher.write_json("usage.json", stages)
    experiment.publisher.write_json("times.json", {name: figures["seconds"] for name, figures in stages.items()})
