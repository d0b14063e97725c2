"""The source files that can change an output, found by following imports."""

import re
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from spkphon.hashing import content_digest, digest

_PACKAGE = Path(__file__).parents[1]
_PIPELINE = Path(__file__).parent
_IMPORT = re.compile(r"^\s*(?:from spkphon([\w.]*) import (\([^)]*\)|.*)|import spkphon([\w.]*))", re.MULTILINE)


def _imported(source: str) -> set[Path]:
    """Wherever in the file the imports stand. The pipeline is left out: it decides when work is done, not how."""
    modules = []
    for package, names, module in _IMPORT.findall(source):
        modules += [package or module, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    stems = (_PACKAGE.joinpath(*module.split(".")) for module in modules)
    files = {file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()}
    return {file for file in files if file.parent != _PIPELINE}


@cache
def _module(path: Path) -> tuple[str, set[Path]]:
    """A digest of one of our modules with the data files that it names, and what it imports."""
    source = path.read_text(encoding="utf-8")
    beside = (file for file in sorted(path.parent.glob("[!.]*.*")) if file.suffix != ".py" and file.is_file())
    data = [content_digest(file) for file in beside if file.stem == path.stem or file.name in source]
    return digest(source, data), _imported(source)


@cache
def _with_imports(modules: frozenset[Path]) -> list[str]:
    reached, waiting = set(modules), list(modules)
    while waiting:
        new = _module(waiting.pop())[1] - reached
        reached |= new
        waiting += new
    return sorted(_module(path)[0] for path in reached)


@cache
def _outside(source: str) -> set[Path]:
    return _imported(source)


def code_digest(files: Iterable[Path]) -> str:
    """Of these files and all of spkphon that they import. Scripts and plug-ins may change during a run; we cannot."""
    own, sources = set(), []
    for file in set(files):
        if file.is_relative_to(_PACKAGE) and not file.is_relative_to(_PACKAGE / "recipe"):
            own.add(file)
        else:
            sources.append(file.read_text(encoding="utf-8"))
            own |= _outside(sources[-1])
    return digest(sorted(sources), _with_imports(frozenset(own)))


def defining(classes: Iterable[type]) -> set[Path]:
    """The files in which these classes are written."""
    modules = (sys.modules.get(cls.__module__) for cls in classes)
    return {Path(file) for module in modules if (file := getattr(module, "__file__", None))}
