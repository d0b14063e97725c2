"""From a YAML file, what it extends and the command line to a checked Config."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from spkphon.config.schema import Config, System
from spkphon.config.sweep_points import with_sweep_points
from spkphon.config.tree import Tree, merged, nested, parse, read_tree
from spkphon.errors import Faults, fault
from spkphon.parts import PartKind, load_plugin
from spkphon.recipe import recipe_folder
from spkphon.settings import Located, Settings, section_of

_MOST_LEVELS, _MOST_BASES = 6, 3
_BUILT_IN = {"path": "demo", "lexicon": "english"}
"""Keys whose value is a path, unless it is this name."""
_SYSTEM_SECTIONS = System.model_fields.keys() - {"title"}


def find_config(name: str, folder: Path = Path()) -> Path:
    """A file relative to `folder`, or else one that ships with the recipe."""
    recipe = recipe_folder()
    places = folder / name, recipe / name, recipe / "conf" / name
    return next((path for path in places if path.is_file()), places[0])


def _with_bases(path: Path, children: tuple[Path, ...] = ()) -> Tree:
    tree = read_tree(path)
    named, chain = tree.pop("extends", None) or [], (*children, path.resolve())
    bases = named if isinstance(named, list) else [named]
    inherited: Tree = {}
    for base in bases:
        found, where = find_config(str(base), path.parent), getattr(base, "where", path)
        if not found.is_file():
            raise fault(where, f"there is no config '{base}' to extend", "Give its path from this file's folder")
        if found.resolve() in chain or len(chain) > _MOST_LEVELS or len(bases) > _MOST_BASES:
            cause = f"'extends' goes in a circle, over {_MOST_LEVELS} files deep, or to over {_MOST_BASES} files"
            raise fault(where, cause, "Extend a base config")
        inherited = merged(inherited, _with_bases(found, chain))
    return merged(inherited, tree)


def _sweep(text: str) -> Tree:
    """KEY=A,B,C, where the key may start with systems.NAME."""
    key, _, values = text.partition("=")
    where = f"--sweep {text}"
    listed = values if re.fullmatch(r"\[[^][]*\]", values) else f"[{values}]"
    sweep: Tree = {"values": parse(listed, where, Path(), numbered=False)}
    if own := re.fullmatch(rf"systems\.(.+)\.((?:{'|'.join(_SYSTEM_SECTIONS)})\..+)", key):
        sweep["systems"], key = [Located.at(own[1], where, Path())], own[2]
    return nested("sweep", sweep | {"key": Located.at(key.strip(), where, Path())}, where)


def _assignment(text: str) -> Tree:
    keys, equals, value = text.partition("=")
    if keys == "sweep" and value and not value.startswith("{"):
        return _sweep(value)
    where = f"--set {text}"
    if not equals or not keys:
        raise fault(where, "not of the form key=value", "Write, for example, --set ubm.components=512")
    # A pattern such as {word}_{speaker}.wav is text, though YAML would take it for a mapping.
    structured = value.startswith("[") or (value.startswith("{") and (":" in value or value == "{}"))
    tree: Any = (
        parse(value, where, Path(), numbered=False)
        if structured or value in ("", "null")
        else Located.at(value, where, Path())
    )
    return nested(keys, tree, where)


def _with_built_ins(node: Any, key: str = "") -> Any:
    if isinstance(node, dict):
        return {str(name): _with_built_ins(value, name) for name, value in node.items()}
    if isinstance(node, Located) and key in _BUILT_IN:
        is_name = node.casefold() == _BUILT_IN[key] and not (node.folder / node).exists()
        return node.casefold() if is_name else Located.at(str(node.as_path()), node.where, node.folder)
    return node


def _load_plugins(named: Any) -> None:
    for path in named if isinstance(named, list) else [named]:
        if isinstance(path, Located):
            load_plugin(path.as_path())


def _resolve_systems(tree: Tree, source: Path) -> Tree:
    """Each system is the top-level sections, then the system that it is `like`, then its own settings."""
    shared = {key: tree.pop(key) for key in list(tree) if key in _SYSTEM_SECTIONS}
    entries = tree.get("systems")
    if not isinstance(entries, dict):
        raise fault(source, "names no systems", "Add 'extends: custom.yaml', or a 'systems' mapping")

    def resolved(name: str, chain: tuple[str, ...]) -> Tree:
        if not isinstance(entries[name], dict):
            raise fault(getattr(name, "where", source), f"system '{name}' has no settings", "Write {} for none")
        entry = dict(entries[name])
        if (like := entry.pop("like", None)) is None:
            return merged(shared, entry)
        if str(like) not in entries or like in chain:
            raise fault(
                getattr(like, "where", source),
                f"'{name}' cannot be like '{like}'",
                f"Name another of {', '.join(entries)}",
            )
        return merged(resolved(like, (*chain, name)) | {"title": None}, entry)

    # `name: null` takes an inherited system out.
    return tree | {"systems": {name: resolved(name, ()) for name in entries if entries[name] is not None}}


def _known_keys(location: Sequence[object]) -> list[str]:
    section: type[Settings] = Config
    for key in map(str, location):
        if key in section.model_fields:
            section = section_of(section.model_fields[key]) or section
    if issubclass(section, PartKind):
        return sorted({key for kind in section.kinds().values() for key in kind.model_fields})
    extra = [*_SYSTEM_SECTIONS, "extends"] if section is Config else ["like"] if section is System else []
    return sorted([*section.model_fields, *extra])


def _explain(error: ValidationError, tree: Tree, source: object) -> None:
    faults = Faults()
    for item in error.errors():
        location = item["loc"]
        node: Any = tree
        where: object = source
        for key in location:
            if isinstance(node, dict) and key in node:
                written, node = next(name for name in node if name == key), node[key]
                where = getattr(node, "where", getattr(written, "where", where))
        if isinstance(node, dict):  # a section is at fault for the kind that it chooses
            where = getattr(node.get("kind"), "where", where)
        setting = ".".join(map(str, location[2:] if len(location) > 2 and location[0] == "systems" else location))
        if item["type"] == "extra_forbidden":
            known = _known_keys(location[:-1])
            near = difflib.get_close_matches(str(location[-1]), known, 1)
            remedy = f"The nearest is '{near[0]}'" if near else f"Choose from {', '.join(known)}"
            faults.add(where, f"unknown setting '{setting}'", remedy)
        else:
            given = f" is '{node}'" if isinstance(node, str) else ""
            reason = item["msg"].removeprefix("Value error, ")
            faults.add(where, f"{setting or 'config'}{given}: {reason}", "Correct it as docs/configuration.md says")
    faults.raise_if_any()


def _checked(tree: Tree, source: object) -> Config:
    try:
        return Config.model_validate(_with_built_ins(tree))
    except ValidationError as error:
        _explain(error, tree, source)
        raise


def _require_network_used(tree: Tree, config: Config) -> None:
    """Other kinds ignore the key, and their results would be taken for the network's."""
    named = [(system.get("extractor") or {}).get("network") for system in tree["systems"].values()]
    if any(named) and all(system.extractor.kind != "network" for system in config.systems.values()):
        where = getattr(next(filter(None, named)), "where", "extractor.network")
        raise fault(where, "no system has extractor.kind network", "Use --config conf/pretrained.yaml")


def load_config(
    name: str | Path, assignments: Sequence[str] = (), corpus: str | None = None, with_cluster: bool = False
) -> Config:
    path = find_config(str(name))
    tree = _with_bases(path)
    if with_cluster:
        tree = merged(read_tree(find_config("conf/cluster.yaml")), tree)
    for assignment in assignments:
        tree = merged(tree, _assignment(assignment))
    if corpus is not None:
        tree = merged(tree, {"corpus": {"path": Located.at(corpus, "--corpus", Path())}})
    tree = _resolve_systems(tree, path)
    _load_plugins(tree.get("plugins"))
    config = _checked(tree, path)
    _require_network_used(tree, config)
    config = config.narrowed()
    return with_sweep_points(config, tree, _checked) if config.swept else config
