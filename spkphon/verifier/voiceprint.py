"""A speaker's enrolment, tied to the model that made it."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from spkphon.backend.scorer import Model
from spkphon.errors import fault
from spkphon.formats import storage
from spkphon.tags import stored
from spkphon.verifier.bundle import FORMAT, require_known_format


@stored("voiceprint")
@dataclass
class Voiceprint:
    model_id: str
    gender: str
    """The cohort that it is scored against: 'm', 'f', or '' if the model has one for all."""
    takes: dict[str, int]
    """How many times each word of the vocabulary was enrolled."""
    models: list[Model]

    @property
    def missing(self) -> list[str]:
        return [word for word, count in self.takes.items() if not count]

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Atomically, and readable by its owner alone."""
        path = Path(path)
        if not path.parent.is_dir():
            raise fault(path.parent, "there is no such folder", "Create it first")
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".voiceprint-", delete=False) as file:
            draft = Path(file.name)
            try:
                storage.save(file, {"format_version": FORMAT, "voiceprint": self})
                file.flush()
                os.fsync(file.fileno())
                if overwrite:
                    draft.replace(path)
                else:
                    path.hardlink_to(draft)  # unlike a rename, this fails if the name is taken
            except FileExistsError:
                raise fault(path, "already exists", "Choose another name, or ask to replace it with --force") from None
            finally:
                draft.unlink(missing_ok=True)

    @staticmethod
    def load(path: str | Path) -> "Voiceprint":
        if not Path(path).is_file():
            raise fault(path, "there is no such voiceprint", "Make it with `spkphon enroll`")
        stored = storage.load(Path(path))
        if not isinstance(stored, dict) or "format_version" not in stored:
            raise fault(path, "is not a voiceprint", "Make one with `spkphon enroll`")
        require_known_format(Path(path), stored["format_version"])
        voiceprint: Voiceprint = stored["voiceprint"]
        return voiceprint
