"""Freeing the outputs in a store that no result uses."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spkphon.errors import fault
from spkphon.formats.owned import Ledger
from spkphon.pipeline.digests import Digests
from spkphon.pipeline.drafts import DRAFTS, clear_abandoned
from spkphon.pipeline.folder import SHARED_STORE, held_alone, users_of
from spkphon.pipeline.status import Status
from spkphon.pipeline.store import Store

_MODELS = "make_model-"  # someone may hold voiceprints of any of them
_OUTPUT_IN_A_PATH = re.compile(rb"/(\w+-[0-9a-f]{16})/")


@dataclass
class Freed:
    store: Path
    results: list[Path]
    """Those that were found to use the store."""
    outputs: int = 0
    size: int = 0
    earlier_models: int = 0
    """How many no result has, which stay."""
    left: list[Path] = field(default_factory=list)
    """Files within unused outputs that stay, because they are not as we wrote them."""


def _stores(folder: Path) -> list[Path]:
    """Of an experiment or one of its variants, or of a folder of experiments."""
    experiment = folder.parent.parent if folder.parent.name == "variants" else folder
    marks = [experiment / ".name"] if (experiment / ".name").is_file() else folder.glob("*/.name")
    stores = [folder / SHARED_STORE, *(mark.with_name("store") for mark in marks)]
    return sorted({store.resolve() for store in stores if store.is_dir()})


def _scp_files(folder: Path, store: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if Path(parent, name) != store]
        yield from (path for name in files if name.endswith(".scp") and (path := Path(parent, name)).is_file())


def _pointed_to(folders: Iterable[Path], store: Path) -> set[str]:
    """The outputs that hold the archives or audio of any scp in these folders, be it ours or the user's."""
    texts = (scp.read_bytes() for folder in folders for scp in _scp_files(folder, store))
    return {name.decode() for text in texts for name in set(_OUTPUT_IN_A_PATH.findall(text))}


def _in_use(store: Path, results: list[Path]) -> set[str]:
    """An experiment that was moved deeper, or out behind a link, has lost its store, but its scp files still count."""
    around = [store.parent, *(path for path in store.parent.iterdir() if path.is_symlink() and path.resolve() != store)]
    elsewhere = [folder for folder in results if not folder.is_relative_to(store.parent)]
    named = {place["name"] for folder in results for place in Status(Ledger(folder)).places.values()}
    return named | _pointed_to([*around, *elsewhere, *(store / name for name in named)], store)


def _clean_store(folder: Path, dry_run: bool) -> Freed:
    store, freed = Store(folder, Digests(folder / ".digests")), Freed(folder, [])
    with held_alone(folder):
        freed.results = [results for own in users_of(folder) for results in (own, *own.glob("variants/*"))]
        for name in sorted(set(store.names()) - _in_use(folder, freed.results)):
            if name.startswith(_MODELS):
                freed.earlier_models += 1
            else:
                ours, others = store.files_of(name)
                freed.outputs += bool(ours)
                freed.size += sum(path.stat().st_size for path in ours)
                freed.left += others
                if not dry_run:
                    store.discard(name, ours)
        if not dry_run:
            clear_abandoned(folder, DRAFTS)
    return freed


def clean(folder: Path, dry_run: bool = False) -> Iterator[Freed]:
    if not (stores := _stores(folder.resolve())):
        raise fault(
            folder, "holds no experiment with a store", "Give a run's --exp, or the folder above several, such as exp"
        )
    return (_clean_store(store, dry_run) for store in stores)
