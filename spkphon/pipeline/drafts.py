"""Calling a step on a draft folder, so that its output appears whole or not at all."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from spkphon.files import scratch_folder
from spkphon.pipeline.step import NoOutput, Step
from spkphon.pipeline.workers import Workers
from spkphon.work import Shelf, Work

DRAFTS = ".draft-"
"""How the names of an experiment's drafts begin."""
_BULKY = (".ark", ".npz", ".wav", ".sph")


@contextmanager
def drafted(
    step: Step,
    arguments: Mapping[str, Any],
    workers: Workers,
    final: Path,
    near: Path,
    prefix: str,
    times: dict[str, float] | None = None,
    may_be_empty: bool = False,
) -> Iterator[tuple[Path, Work]]:
    """The step's files, in a draft within `near`. Their scps already point to `final`, where they are to be put."""
    with scratch_folder(near, prefix) as scratch:
        (draft := scratch / "out").mkdir()
        (shelf := scratch / "shelf").mkdir()
        work = Work(workers, Shelf(shelf), times=times or {})
        try:
            step.function(**arguments, out=draft, work=work)
        except NoOutput as reason:
            if not may_be_empty:
                raise
            work.note(str(reason))
        for scp in draft.rglob("*.scp"):
            scp.write_bytes(scp.read_bytes().replace(os.fsencode(draft), os.fsencode(final)))
        work.sources = [path for path in work.sources if not path.is_relative_to(scratch)]
        yield draft, work


def clear_abandoned(near: Path, prefix: str) -> None:
    """Free the space of drafts that a kill left. No ledger knows their files, so only our bulky kinds go."""
    for scratch in near.glob(f"{prefix}*"):
        for path in sorted([scratch, *scratch.rglob("*")], reverse=True):
            with suppress(OSError):
                path.unlink() if path.suffix in _BULKY else path.rmdir()
