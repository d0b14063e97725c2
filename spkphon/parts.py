"""Front ends, extractors and back ends. Each kind is one class: its fields are its settings, and it trains itself.

Defining the class registers it, whether in this package or in a plug-in file.
"""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from typing import Any, ClassVar, Self

from spkphon.errors import fault
from spkphon.hashing import digest
from spkphon.settings import Settings
from spkphon.tags import import_built_in_parts

_KINDS: dict[str, dict[str, Any]] = {}
_PLUGINS: dict[Path, str] = {}


class PartKind(Settings):
    section: ClassVar[str]
    """The section of a config in which `kind` chooses among these."""

    kind: str

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        name = cls.model_fields["kind"].default
        inherited = [base.model_fields["kind"].default for base in cls.__bases__ if issubclass(base, PartKind)]
        if isinstance(name, str) and name not in inherited:
            _KINDS.setdefault(cls.section, {})[name] = cls

    @classmethod
    def kinds(cls) -> dict[str, type[Self]]:
        """Every kind of this section, by name."""
        import_built_in_parts()
        return dict(sorted(_KINDS[cls.section].items()))

    @classmethod
    def named(cls, name: str) -> type[Self] | None:
        found: type[Self] | None = _KINDS.get(cls.section, {}).get(name) or cls.kinds().get(name)
        return found


def load_plugin(path: str | Path) -> None:
    """Run a file that defines parts. Only a user's naming it leads here; nothing stored does."""
    path = Path(path).resolve()
    if not path.is_file():
        raise fault(path, "there is no such plug-in", "Give the path of its Python file")
    source = path.read_bytes()
    name = f"spkphon_plugin_{digest(source.hex())}"
    if _PLUGINS.get(path) == name:
        return
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
    module.__file__ = str(path)
    sys.modules[name] = module
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise fault(path, f"the plug-in failed to load ({type(error).__name__}: {error})", "Correct it") from error
    _PLUGINS[path] = name


def loaded_plugins() -> list[Path]:
    return list(_PLUGINS)
