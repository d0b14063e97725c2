"""Putting a job's files among the results, where the user's own files and edits come first."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from spkphon.errors import fault
from spkphon.formats.owned import Ledger, require_apart
from spkphon.pipeline.earlier_models import keep_model
from spkphon.pipeline.jobs import Job
from spkphon.pipeline.session import Session
from spkphon.pipeline.status import Status
from spkphon.pipeline.store import Output


class Publisher:
    def __init__(self, session: Session, force: bool, is_read: Callable[[Job, str], bool]) -> None:
        """`is_read` says whether any later job reads a job's file."""
        self._session, self._force, self._is_read = session, force, is_read
        self._digest, self._folder = session.digests.of_bytes, session.folders.results
        self.ledger = Ledger(self._folder, quick_digest=self._digest)
        self.edits: list[Path] = []
        """The edited files that are in use."""
        self.by_hand: set[str] = set()
        """Those, the ones that a variant inherits and the user's own, by their names among the results."""
        base = session.folders.varied
        self._base = Ledger(base, quick_digest=self._digest) if base else None
        """That of the experiment of which this is a variant."""

    def supplied(self, job: Job, name: str) -> bool:
        """Whether the user has made the job's file, here or for the same job of the experiment that this varies."""
        file, base = f"{job.place}/{job.supplied}", self._base
        if self.ledger.state(file) == "foreign":
            self._session.say_once(f"Using your own {file}.")
            self.by_hand.add(file)
            return True
        if base and base.state(file) == "foreign" and Status(base).places.get(job.place, {}).get("name") == name:
            self._session.say_once(f"Using your own {base.folder / file}.")
            self.by_hand.add(file)
            self.ledger.update(job.place, {file: base.folder / file}, self._force, keep_edits=True)
            return True
        return False

    def _inherited(self, job: Job, files: Mapping[str, Path]) -> dict[str, Path]:
        """A variant differs only in its settings, so an edit of the very same file counts in it too."""
        base, found = self._base, {}
        for name, path in files.items():
            if base and base.is_edit_of(name, self._digest(path)) and self._is_read(job, name):
                self._session.say_once(f"Using your edited {base.folder / name}.")
                found[name] = base.folder / name
                self.by_hand.add(name)
        return found

    def publish(self, job: Job, output: Output, is_final: bool) -> None:
        """`is_final` says that nothing is computed from the job's files, so that any edit is a mere remark."""
        shown = {file: output.folder / file for file in output.record.files if job.shows(file)}
        files = {f"{job.place}/{file}": path for file, path in shown.items()}
        files |= {copy: shown[file] for file, copy in job.copies.items()}
        files |= self._inherited(job, files)
        if output.record.sources and (changing := [name for name in files if self._differs(name, files[name])]):
            require_apart([self._folder / name for name in changing], map(Path, output.record.sources))
        if job.step == "make_model":
            self._keep_model(output.folder)

        edits = [name for name, path in files.items() if self.ledger.is_edit_of(name, self._digest(path))]
        read = [name for name in edits if self._is_read(job, name)]
        # Lists such as spk2utt merely follow from others, so they may change along with those.
        if edits and not read and not is_final and not self._force:
            remedy = "Change the file that it is made from (docs/steps.md lists them); deleting it remakes it"
            raise fault(self._folder / edits[0], "was changed, but no stage follows such a change", remedy)
        for name in self.ledger.update(job.place, files, self._force, keep_edits=bool(read) or not self._force):
            self._session.say_once(
                f"{'Using' if name in read else 'Keeping'} your edited {name}; deleting it remakes it."
            )
        self.edits += [self._folder / name for name in read]
        self.by_hand.update(read)

    def _differs(self, name: str, path: Path) -> bool:
        return self._digest(self._folder / name) != self._digest(path)

    def _keep_model(self, successor: Path | None) -> None:
        arrays = "model/model.npz"
        replaceable = self._force or self.ledger.state(arrays) == "ours"
        is_due = not successor or self._differs(arrays, successor / "model.npz")
        if replaceable and is_due and (kept := keep_model(self._folder / "model", successor)):
            self._session.say_once(
                f"The model that was here is kept in {kept}, for its voiceprints.", again_at_end=True
            )

    def withdraw(self, place: str) -> None:
        """Take away our unchanged files of an output that the config no longer has."""
        if place == "model":
            self._keep_model(None)
        self.ledger.update(place, {})

    def write_json(self, name: str, value: object) -> None:
        """A file about the run as a whole. If the user has one of that name, theirs stays."""
        if self._force or self.ledger.state(name) in ("absent", "ours"):
            self.ledger.update(name, {name: json.dumps(value, indent=1).encode() + b"\n"}, self._force)
        else:
            self._session.say_once(f"Keeping your {name}, which is not brought up to date; deleting it remakes it.")
