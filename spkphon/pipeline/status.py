"""Which of an experiment's results are stale. Folders that hold any get a file named STALE, until they are fresh."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from spkphon.errors import SpkphonError, fault
from spkphon.formats.journal import Journal
from spkphon.formats.owned import Ledger
from spkphon.hashing import content_digest

MARKER = "STALE"
_BOOK = ".spkphon-status"
_LAST = ("report", "model")
_WARNING = "These were made from inputs, settings or code that have changed since. Run the experiment again:\n"


class Status:
    """For each place in the results, the output that fills it."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._journal = ledger, Journal(ledger.folder / _BOOK)

    @property
    def places(self) -> dict[str, Any]:
        return self._journal.entries

    def fresh(self, place: str, name: str, version: str, inputs: dict[str, str]) -> None:
        self._journal.update({place: {"name": name, "version": version, "inputs": inputs, "stale": False}})

    def mark(self, places: Iterable[str]) -> None:
        known = {place: self.places[place] | {"stale": True} for place in places if place in self.places}
        if self._journal.update(known):
            self.show()

    def forget(self, place: str) -> None:
        self._journal.update({place: None})

    def show(self) -> None:
        """Bring the markers up to date."""
        stale = sorted(place for place, own in self.places.items() if own["stale"] and self._ledger.written_by(place))
        markers: dict[str, str] = {}
        for place in stale:
            name = f"{Path(place).parts[0]}/{MARKER}"
            markers[name] = markers.get(name, _WARNING) + f"{place}\n"
        writable = {
            name: text.encode() for name, text in markers.items() if self._ledger.state(name) in ("absent", "ours")
        }
        with suppress(SpkphonError):
            self._ledger.update(MARKER, writable)


def require_fresh(results: Path, place: str, since_edits: bool = True) -> None:
    """For readers of finished results. With `since_edits`, an edit that no run has yet followed makes it stale too."""
    places = Journal(results / _BOOK).entries
    if places.get(place, {}).get("stale"):
        raise fault(results / place, f"is stale (see {Path(place).parts[0]}/{MARKER})", "Run the experiment again")
    upstream = (own for name, own in places.items() if since_edits and (name == place or name not in _LAST))
    for name, was in {name: was for own in upstream for name, was in own["inputs"].items()}.items():
        if (
            not Path(name).is_absolute()
            and (path := results / name).is_file()
            and content_digest(path) != was.split()[0]
        ):
            raise fault(results / place, f"is stale, since {name} has changed", "Run the experiment again")
