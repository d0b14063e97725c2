"""What each system was: its departures from the paper's final system, and the sizes really trained."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from spkphon.config.schema import System
from spkphon.config.sections import AlignerSettings
from spkphon.report.context import Context
from spkphon.report.table import Section, Table


def _changes(settings: dict[str, Any], baseline: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _changes(value, baseline.get(key, {}), f"{prefix}{key}.")
        elif value != baseline.get(key) and key != "title":
            yield f"{prefix}{key}={json.dumps(value, ensure_ascii=False).replace(chr(34), '')}"


def _sizes(facts: list[dict[str, Any]]) -> dict[str, int]:
    """Of the final models, where there are several, in the order of training."""
    return {key: size for own in reversed(facts) for key, size in own.get("sizes", {}).items()}


def section(context: Context) -> Section:
    paper, rows = System(aligner=AlignerSettings(lexicon="english")).model_dump(mode="json"), []
    for name, system in context.config.systems.items():
        facts = context.facts.get(name, [])
        if system.fusion.systems and facts:
            weights = ", ".join(f"{w:.2f} x {part}" for w, part in zip(facts[0]["weights"], system.fusion.systems))
            rows.append([name, f"fusion: {weights}", ""])
            continue
        sizes = dict.fromkeys(f"{key} {size}" for key, size in _sizes(facts).items())
        rows.append([name, ", ".join(_changes(system.model_dump(mode="json"), paper)) or "none", ", ".join(sizes)])
    noted: dict[str, dict[str, None]] = defaultdict(dict)
    for name, facts in context.facts.items():
        name = name or context.config.primary
        for note in (note for own in facts for note in own.get("notes", [])):
            noted[note][name] = None
    lines = [f"{', '.join(names)}: {note}" for note, names in noted.items()]
    if context.index.gender_names and any(s.normalisation.by_gender for s in context.config.systems.values()):
        lines.append("Yao et al. do not give the cohort's gender; the trial's is used (normalisation.by_gender).")
    header = ["System", "Departures from the final system of Yao et al.", "Sizes trained"]
    return Section("Settings", lines, [Table("Systems", header, rows)])
