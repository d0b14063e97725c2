"""A sweep's values as further systems, which then share all that the swept setting does not touch."""

from collections.abc import Callable, Sequence
from typing import Any

from spkphon.config.schema import MAX_SYSTEMS, Config, System
from spkphon.config.tree import Tree, merged, nested
from spkphon.errors import fault

_SECTIONS = [name for name in System.model_fields if name != "title"]


def _is_same(first: System, second: System) -> bool:
    return first.model_copy(update={"title": None}) == second.model_copy(update={"title": None})


def with_sweep_points(config: Config, tree: Tree, checked: Callable[[Tree, object], Config]) -> Config:
    """`config` is `checked(tree)`. A value that a system already has needs no new system."""
    sweep, written = config.sweep, tree["sweep"]
    where = getattr(written["key"], "where", "sweep")
    section, _, setting = str(sweep.key).partition(".")
    if section not in _SECTIONS or not setting or sweep.key == "fusion.systems":
        remedy = f"Name one setting within {', '.join(_SECTIONS)}, such as extractor.rank"
        raise fault(where, f"'{sweep.key}' cannot be swept", remedy)
    plain = list(dict.fromkeys(part for name in config.swept for part in config.parts(name)))
    if len(config.systems) + len({*plain, *config.swept}) * len(sweep.values) > MAX_SYSTEMS:
        raise fault(where, f"this sweep makes more than {MAX_SYSTEMS} systems", "Sweep fewer values or systems")

    def point(name: str, value: Any) -> System:
        entry = merged(tree["systems"][name], nested(str(sweep.key), value, where)) | {"title": None}
        return checked({"primary": name, "systems": {name: entry}}, where).systems[name]

    systems = dict(config.systems)

    def add(name: str, place: int, system: System) -> str:
        if _is_same(system, config.systems[name]):
            return name
        label = sweep.point_name(name, place)
        if not _is_same(systems.setdefault(label, system), system):
            raise fault(where, f"this sweep needs the name '{label}', which another system has", "Rename that system")
        return label

    made: dict[str, list[list[System]]] = {name: [] for name in config.swept}
    for place, value in enumerate(written["values"]):
        labels = {name: add(name, place, point(name, value)) for name in plain}
        for name in config.swept:
            parts, whole = [labels[part] for part in config.parts(name)], config.systems[name]
            made[name].append([systems[part] for part in parts])
            if whole.fusion.systems:
                fusion = whole.fusion.model_copy(update={"systems": parts})
                add(name, place, whole.model_copy(update={"title": None, "fusion": fusion}))
    for name, points in made.items():
        _require_distinct(name, points, sweep.labels, where)
    return checked(vars(config) | {"systems": systems}, where)


def _require_distinct(name: str, points: list[list[System]], values: Sequence[str], where: object) -> None:
    for later, parts in enumerate(points):
        for earlier in range(later):
            if all(map(_is_same, parts, points[earlier])):
                cause = f"'{name}' is the same system at {values[earlier]} and at {values[later]}"
                raise fault(where, cause, "Give each value once, and a setting that its kinds of part read")
