"""What made the results: each system's settings, the sizes really trained, versions and times."""

import platform
from collections import defaultdict
from importlib import metadata
from typing import Any

from spkphon import __version__
from spkphon.report.context import Context
from spkphon.report.departures import assignment, changes, published
from spkphon.report.table import Section, Table

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "soundfile")


def _sizes(facts: list[dict[str, Any]]) -> dict[str, int]:
    """Of the final models, where there are several, in the order of training."""
    return {key: size for own in reversed(facts) for key, size in own.get("sizes", {}).items()}


def settings(context: Context) -> Section:
    final, rows = published("yao2019")["systems"]["paper"], []
    for name, system in context.config.systems.items():
        facts = context.facts.get(name, [])
        if system.fusion.systems and facts:
            weights = ", ".join(f"{w:.2f} x {part}" for w, part in zip(facts[0]["weights"], system.fusion.systems))
            rows.append([name, f"fusion: {weights}", ""])
            continue
        changed = [assignment(key, value) for key, value in changes(system, final)]
        changed += [assignment("training.seed", system.training.seed)] * bool(system.training.seed)
        sizes = (f"{key} {size}" for key, size in _sizes(facts).items())
        rows.append([name, ", ".join(changed) or "none", ", ".join(sizes)])
    noted: dict[str, dict[str, None]] = defaultdict(dict)
    for name in context.facts:
        for note in context.notes(name):
            noted[note][name or context.config.primary] = None
    lines = [f"{', '.join(names)}: {note}" for note, names in noted.items()]
    if context.index.gender_names and any(s.normalisation.by_gender for s in context.config.systems.values()):
        lines.append("Yao et al. do not give the cohort's gender; the trial's is used (normalisation.by_gender).")
    header = ["System", "Departures from the final system of Yao et al.", "Sizes trained"]
    return Section("Settings", lines, [Table("Settings and sizes", header, rows)])


def this_run(times: dict[str, float]) -> Section:
    versions = {"spkphon": __version__, "Python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in _LIBRARIES}
    rows = [[stage, f"{seconds:.1f}"] for stage, seconds in times.items() if stage != "report"]
    table = Table(
        "Time by stage", ["Stage", "Seconds"], rows, "A stage that found its outputs stored took almost none."
    )
    return Section("This run", [", ".join(f"{name} {version}" for name, version in versions.items())], [table])
