"""An input folder as a step sees it: only the files that the step declares, so none can escape the cache."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path

from spkphon.errors import fault


class Reads:
    """In a step's signature: what an input is, and the names or glob patterns of the files read from it."""

    def __init__(self, meaning: str, *patterns: str, carried: tuple[str, ...] = ()) -> None:
        self.meaning, self.patterns = meaning, patterns
        self.carried = carried
        """Files that are not read, but copied to the output of a step run by hand, so that it can stand alone."""

    def covers(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) and name.count("/") == pattern.count("/") for pattern in self.patterns)


@dataclass
class Folder:
    path: Path
    files: dict[str, Path]
    name: str

    @staticmethod
    def at(path: Path, reads: Reads, name: str = "") -> Folder:
        names = (found for pattern in reads.patterns for found in sorted(glob(pattern, root_dir=path)))  # noqa: PTH207
        return Folder(path, {own: file for own in names if (file := path / own).is_file()}, name or path.resolve().name)

    def __truediv__(self, name: str) -> Path:
        if name not in self.files:
            raise fault(self.path / name, "there is no such file", "Check the order of the paths, or make it first")
        return self.files[name]

    def get(self, name: str) -> Path | None:
        return self.files.get(name)

    def within(self, name: str) -> Folder:
        prefix = f"{name}/"
        files = {key.removeprefix(prefix): path for key, path in self.files.items() if key.startswith(prefix)}
        return Folder(self.path / name, files, name)
