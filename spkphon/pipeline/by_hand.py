"""Running a step once, on the paths that the user gives."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from spkphon.errors import SpkphonError, fault
from spkphon.folders.given import Folder
from spkphon.formats.owned import Content, Ledger, files_in, require_apart
from spkphon.formats.wav_scp import portable_entries
from spkphon.pipeline.drafts import drafted
from spkphon.pipeline.step import Input, Step
from spkphon.pipeline.workers import Workers

log = logging.getLogger(__name__)


def usage_of(step: Step) -> str:
    names = (name.upper() + "..." * own.many for name, own in step.inputs.items() if own.positional)
    return " ".join([*names, "OUT"])


def dealt(step: Step, paths: Sequence[str]) -> dict[str, Any]:
    """The paths before OUT, by input. Inputs that take several take equally many."""
    inputs = {name: own for name, own in step.inputs.items() if own.positional}
    several = sum(own.many for own in inputs.values())
    spare = len(paths) - (len(inputs) - several)
    if spare < several or (spare % several if several else spare):
        alike = ", with equally many of each that takes several" * (several > 1)
        raise SpkphonError(f"{step.script.name} takes {usage_of(step)}{alike}. See its --help.")
    rest, given = list(paths), {}
    for name, own in inputs.items():
        count = spare // several if own.many else 1
        given[name], rest = rest[:count] if own.many else rest[0], rest[count:]
    return given


def _opened(given: Any, wanted: Input) -> Any:
    if isinstance(given, list):
        return [_opened(path, wanted) for path in given]
    if given is None or (given == "-" and not wanted.is_folder):
        return None
    if not (path := Path(given).absolute()).exists():
        raise fault(given, "does not exist", "Check the path, or make it first")
    if wanted.is_folder and not path.is_dir():
        raise fault(given, f"is a file, where a folder is needed ({wanted.reads.meaning})", "Give its folder")
    return Folder.at(path, wanted.reads) if wanted.is_folder else path


def _files_read(value: Any) -> list[Path]:
    if isinstance(value, list):
        return [path for item in value for path in _files_read(item)]
    return list(value.files.values()) if isinstance(value, Folder) else [value] if value else []


def _carried(step: Step, inputs: Mapping[str, Any], out: Path) -> dict[str, Content]:
    files: dict[str, Content] = {}
    for name, wanted in step.inputs.items():
        if wanted.reads.carried and (source := inputs[name].path).resolve() != out:
            files |= {file: (source / file).read_bytes() for file in wanted.reads.carried if (source / file).is_file()}
            if "wav.scp" in files:
                files["wav.scp"] = "".join(
                    f"{k} {v}\n" for k, v in portable_entries(source / "wav.scp").items()
                ).encode()
    return files


def _put(step: Step, files: Mapping[str, Content], out: Path, force: bool) -> None:
    ledger = Ledger(out)
    for name in files:  # as happens when OUT is forgotten, and the last input is taken for it
        if not force and (writer := ledger.writer_of(name)) and writer != step.name:
            remedy = f"The last path is the folder to write ({usage_of(step)}); --force replaces it"
            raise fault(out / name, f"was written by another command ({writer})", remedy)
    # A step's earlier files go when it runs again, but for those of other sets, so that it can run in a loop.
    ledger.update(step.name, files, force, move=True, outlasting=(".scores", ".ctm"))


def run_by_hand(
    step: Step, paths: Mapping[str, Any], out: Path, values: Mapping[str, Any], workers: Workers, force: bool
) -> None:
    inputs = {name: _opened(paths[name], wanted) for name, wanted in step.inputs.items()}
    if out.is_file():
        raise fault(out, "is a file, and the last path is the folder to write", f"Give {usage_of(step)}")
    out, is_new = out.resolve(), not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with drafted(step, {**inputs, **values}, workers, out, out, ".spkphon-draft-") as (draft, work):
            files = {**_carried(step, inputs, out), **files_in(draft)}
            read = [path for value in inputs.values() for path in _files_read(value)]
            require_apart((out / name for name in files), [*read, *work.sources])
            _put(step, files, out, force)
    finally:
        if is_new:
            with suppress(OSError):
                out.rmdir()  # only if the step failed, and left it empty
    for line in work.facts.get("summary", []):
        log.info("%s", line)
