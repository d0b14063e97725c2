"""The folder that users read: copies of stored outputs, none of which outlives what it was made from."""

import shutil
from pathlib import Path
from typing import Any

from spkphon.files import remove, replacing, write_json
from spkphon.formats.text import read_json
from spkphon.pipeline.plan import Output, Plan
from spkphon.pipeline.store import Store

PUBLIC = "public"
"""The part of an output's folder that is copied to the results."""


def wanted(plan: Plan, corpus: Output) -> dict[str, Output]:
    """Each place in the results, and the output that fills it."""
    places = {"data": corpus, "ali": plan.alignment, "report": plan.report}
    places |= {f"scores/{name}": result for name, result in plan.results.items()}
    places["sizes.json"] = plan.results[plan.config.primary]
    return places | ({"model": plan.model} if plan.model else {})


def sizes(output: Output, store: Store) -> dict[str, Any]:
    """For a fusion or gender-dependent system, those of the first part that has each."""
    found: dict[str, Any] = {}
    for source in output.lineage():
        found = store.facts(source).get("sizes", {}) | found
    return {"ubm_components": None, "ivector_rank": None} | found


class Results:
    def __init__(self, folder: Path, store: Store) -> None:
        self.folder, self.store = folder, store
        self._manifest = folder / ".published.json"
        self._published: dict[str, str] = read_json(self._manifest) if self._manifest.exists() else {}

    def withdraw_all_but(self, places: dict[str, Output]) -> None:
        for place, name in list(self._published.items()):
            if place not in places or places[place].name != name:
                remove(self.folder / place)
                del self._published[place]
                write_json(self._manifest, self._published)

    def publish(self, place: str, output: Output) -> None:
        if self._published.get(place) == output.name and (self.folder / place).exists():
            return
        self._published[place] = output.name
        write_json(self._manifest, self._published)
        if place == "sizes.json":
            write_json(self.folder / place, sizes(output, self.store))
            return
        with replacing(self.folder / place) as draft:
            shutil.copytree(self.store.path(output) / PUBLIC, draft, copy_function=shutil.copyfile)
