"""A speaker's enrolment, tied to the model that made it."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from spkphon.arrays import Array
from spkphon.backend.scorer import Model
from spkphon.errors import Faults, SpkphonError, fault
from spkphon.formats import storage
from spkphon.tags import stored
from spkphon.takes import Takes
from spkphon.verifier.bundle import FORMAT, require_known_format

_SUFFIX = ".voiceprint"
_OTHER_SUFFIXES = (".vp", ".npz", "")


@stored("voiceprint")
@dataclass
class Voiceprint:
    model_id: str
    gender: str
    """The cohort that it is scored against: 'm', 'f', or '' if the model has one for all."""
    takes: dict[str, int]
    """How many times each word of the vocabulary was enrolled."""
    models: list[Model]
    speech: dict[str, list[Takes]] | None = None
    """What the models were made from, by cohort and part, so that more can be added. Format 1 lacks it."""
    traits: Array | None = None
    """Of each recording, as familiarity.traits_of gives them."""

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
                remedy = "Add to it with --add, replace it with --force, or choose another name"
                raise fault(path, "already exists", remedy) from None
            finally:
                draft.unlink(missing_ok=True)

    @staticmethod
    def load(path: str | Path) -> Voiceprint:
        if not Path(path).is_file():
            raise fault(path, "there is no such voiceprint", "Make it with `spkphon enroll`")
        try:
            contents = storage.load(Path(path))
        except SpkphonError, OSError:
            raise
        except Exception as error:  # changed bytes can raise almost anything in the readers of zip and npy
            raise fault(path, "is damaged", "Restore it from a copy, or enrol again") from error
        if not isinstance(contents, dict) or "format_version" not in contents:
            raise fault(path, "is not a voiceprint", "Make one with `spkphon enroll`")
        require_known_format(Path(path), contents["format_version"])
        if not isinstance(voiceprint := contents.get("voiceprint"), Voiceprint):
            raise fault(path, "is not a voiceprint", "Make one with `spkphon enroll`")
        return voiceprint


def read_voiceprints(folder: str | Path) -> tuple[dict[str, Voiceprint], list[Path]]:
    """The voiceprints in a folder by name, and the other files, which are passed over.

    A file counts as one if it ends in .voiceprint; or in .vp, .npz or no suffix, and begins as one does.
    So one that is renamed to .bak or .revoked lets nobody in.
    """
    folder, faults = Path(folder), Faults()
    if not folder.is_dir():
        raise fault(folder, "is not a folder", "Give the folder that holds the voiceprints")
    found: dict[str, Voiceprint] = {}
    others = []
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
        name = path.stem
        if not _is_voiceprint(path):
            others.append(path)
        elif name in found:
            faults.add(path, f"is a second voiceprint named '{name}'", "Remove or rename one")
        elif voiceprint := faults.attempt(Voiceprint.load, path):
            found[name] = voiceprint
    faults.raise_if_any()
    if not found:
        raise fault(folder, "holds no voiceprints", "Make some there with `spkphon enroll`")
    return found, others


def _is_voiceprint(path: Path) -> bool:
    suffix = path.suffix.lower()
    if not path.is_file() or suffix not in (_SUFFIX, *_OTHER_SUFFIXES):
        return False
    with path.open("rb") as file:
        return suffix == _SUFFIX or b"outline.npy" in file.read(64)
