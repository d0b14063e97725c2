"""What each system was: its departures from the paper's final system, and the sizes really trained."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from spkphon.config.schema import Aligner, System
from spkphon.report.context import Context
from spkphon.report.table import Section, Table


def _changes(settings: dict[str, Any], baseline: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _changes(value, baseline[key], f"{prefix}{key}.")
        elif value != baseline[key] and key != "title":
            yield f"{prefix}{key}={json.dumps(value, ensure_ascii=False).replace(chr(34), '')}"


def section(context: Context) -> Section:
    paper, rows = System(aligner=Aligner(lexicon="english")).model_dump(), []
    for name, system in context.config.systems.items():
        facts = context.facts[name]
        if system.fusion.systems:
            weights = ", ".join(f"{w:.2f} x {part}" for w, part in zip(facts[0]["weights"], system.fusion.systems))
            rows.append([name, f"fusion: {weights}", ""])
            continue
        sizes = dict.fromkeys(f"{key} {size}" for own in reversed(facts) for key, size in own.get("sizes", {}).items())
        rows.append([name, ", ".join(_changes(system.model_dump(), paper)) or "none", ", ".join(sizes)])
    noted: dict[str, dict[str, None]] = defaultdict(dict)
    for name, facts in context.facts.items():
        for note in (note for own in facts for note in own.get("notes", [])):
            noted[note][name] = None
    lines = [f"{', '.join(names)}: {note}" for note, names in noted.items()]
    if context.index.gender_names and any(s.normalisation.by_gender for s in context.config.systems.values()):
        lines.append("Yao et al. do not give the cohort's gender; the trial's is used (normalisation.by_gender).")
    header = ["System", "Departures from the final system of Yao et al.", "Sizes trained"]
    return Section("Settings", lines, [Table("Systems", header, rows)])
