"""The tags under which classes are stored. A stored file can name only a class that has one."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache

CLASS_OF_TAG: dict[str, type] = {}
TAG_OF_CLASS: dict[type, str] = {}
_MODEL_PACKAGES = ("features", "gmm", "align", "speaker", "backend")


def stored[Class: type](tag: str) -> Callable[[Class], Class]:
    """Let a dataclass be saved. Its tag and its fields' names are then part of the model format."""

    def register(cls: Class) -> Class:
        CLASS_OF_TAG[tag], TAG_OF_CLASS[cls] = cls, tag
        return cls

    return register


@cache
def import_built_in_parts() -> None:
    """Import every module that may declare a part or a stored class, so that no list of them is kept."""
    for name in _MODEL_PACKAGES:
        package = importlib.import_module(f"spkphon.{name}")
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
