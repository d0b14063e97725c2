"""A step is a function whose signature says all that it reads. Its command line and its cache key follow from that.

@step(stage=4)
def train_ubm(
    digits: Annotated[list[Folder], Reads("...", "feats.scp")],   # inputs, in the order of the command line
    out: Path,                                                    # an empty folder to fill
    *,
    ubm: Annotated[UbmSettings, Setting("ubm")],                  # from the config
    gender: Annotated[str, Option("...")] = "",                   # --gender
    work: Work,
) -> None: ...
"""

import inspect
import runpy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from spkphon.config.schema import Config, System
from spkphon.errors import SpkphonError, fault
from spkphon.folders.given import Folder, Reads
from spkphon.recipe import recipe_folder
from spkphon.settings import Settings

STAGES = {
    "prepare_data": "Check the corpus, and write data directories.",
    "make_features": "Compute features.",
    "train_aligner": "Train the aligner.",
    "align": "Align, and cut into digits.",
    "train_ubm": "Train background models.",
    "train_extractor": "Train extractors.",
    "extract_vectors": "Extract vectors.",
    "train_backend": "Train back ends.",
    "score": "Score, normalise, fuse and calibrate.",
    "report": "Write the report.",
}
"""In order, by their names in logs and in times.json."""


class NoOutput(SpkphonError):
    """These inputs allow no output. By hand that is an error; an experiment says so and goes on."""


@dataclass(frozen=True)
class Setting:
    key: str
    """Dotted, within a system or the config; empty for the whole config."""
    without: tuple[str, ...] = ()
    """Keys of that section that the step does not read. It is given their defaults."""

    def value(self, config: Config, system: System) -> Any:
        keys = self.key.split(".") if self.key else []
        found: Any = reduce(getattr, keys, system if keys and keys[0] in System.model_fields else config)
        if not self.without:
            return found
        kept = {name: value for name, value in vars(found).items() if name not in self.without}
        return type(found).model_validate(kept)


@dataclass(frozen=True)
class Option:
    meaning: str


Seed = Annotated[int, Setting("training.seed")]
FrameShift = Annotated[float, Setting("features.shift_ms")]
AllowCommands = Annotated[bool, Setting("corpus.allow_commands")]
Gender = Annotated[str, Option("use only the speakers of this gender, m or f")]
WithoutFold = Annotated[int, Option("leave out the speakers of this fold of spk2fold")]


@dataclass
class Input:
    reads: Reads
    is_folder: bool
    """Otherwise the step is handed the path itself."""
    many: bool
    positional: bool


class Step:
    def __init__(self, function: Callable[..., None], stage: int, on_demand: bool) -> None:
        self.function, self.stage, self.on_demand = function, stage, on_demand
        self.name, self.script = function.__name__, Path(function.__code__.co_filename).absolute()
        self.description = str(function.__globals__.get("__doc__") or "")
        self.inputs: dict[str, Input] = {}
        self.settings: dict[str, Setting] = {}
        self.options: dict[str, tuple[Option, Any]] = {}
        """With the default of each."""
        for name, parameter in inspect.signature(function).parameters.items():
            kind, mark = (
                get_args(parameter.annotation)[:2] if get_origin(parameter.annotation) is Annotated else (None, None)
            )
            if isinstance(mark, Reads):
                positional = parameter.kind is not parameter.KEYWORD_ONLY
                many = get_origin(kind) in (list, Sequence)
                self.inputs[name] = Input(mark, Folder in (kind, *get_args(kind)), many, positional)
            elif isinstance(mark, Setting):
                self.settings[name] = mark
            elif isinstance(mark, Option):
                self.options[name] = mark, parameter.default

    def reads_setting(self, key: str) -> bool:
        """`key` is dotted, as for --set."""
        key = key.strip().casefold().replace("-", "_")
        if key.startswith(("systems.", "cluster.", "plugins", "primary")):
            return True
        read = (own for own in self.settings.values() if f"{key}.".startswith(f"{own.key}.".lstrip(".")))
        within = any(own.key.startswith(f"{key}.") for own in self.settings.values())
        return within or any(key.removeprefix(f"{own.key}.").partition(".")[0] not in own.without for own in read)

    def values(self, config: Config, system: System, given: Mapping[str, Any]) -> dict[str, Any]:
        """Its settings and options. One that is given overrides the config's."""
        defaults = {name: default for name, (_, default) in self.options.items()}
        return {name: own.value(config, system) for name, own in self.settings.items()} | defaults | dict(given)


def step(stage: int = -1, on_demand: bool = False) -> Callable[[Callable[..., None]], Step]:
    """An `on_demand` step is so quick that later stages run it themselves when its inputs have changed."""
    return lambda function: Step(function, stage, on_demand)


def plain(value: Any) -> Any:
    return value.model_dump(mode="json") if isinstance(value, Settings) else value


_LOADED: dict[str, tuple[Step, bytes]] = {}


def remember(running: Step) -> None:
    """From now on this is the step of its name, even if it is a user's copy under another file name."""
    _LOADED[running.name] = running, running.script.read_bytes()


def load_step(name: str) -> Step:
    if name in _LOADED:
        known, source = _LOADED[name]
        if known.script.is_file() and known.script.read_bytes() == source:
            return known
    places = [recipe_folder() / folder / f"{name}.py" for folder in ("steps", "local")]
    script = next((path for path in places if path.is_file()), None)
    found = runpy.run_path(str(script)).get(name) if script else None
    if not isinstance(found, Step):
        remedy = "Restore it. A recipe copied from an earlier release needs `spkphon init` again"
        raise fault(script or places[0], f"does not define the step {name}", remedy)
    remember(found)
    return found
