"""YAML as plain trees of text that remember where each value was written.

Values stay text until the schema types them, so `0123` keeps its zero and `no` stays a word.
"""

from pathlib import Path
from typing import Any

import yaml

from spkphon.errors import fault
from spkphon.formats.text import read_text
from spkphon.settings import Located

MAX_BYTES = 256_000
MAX_VALUES = 20_000
MAX_DEPTH = 12
_NULLS = ("", "~", "null")

Tree = dict[str, Any]


def parse(text: str, source: str, folder: Path, numbered: bool = True) -> Any:
    remaining = MAX_VALUES

    def place(mark: Any) -> str:
        return f"{source}:{mark.line + 1}" if numbered and mark else source

    def plain(node: yaml.Node, depth: int, names: bool = False) -> Any:
        nonlocal remaining
        remaining -= 1
        where = place(node.start_mark)
        if remaining < 0 or depth > MAX_DEPTH:
            raise fault(where, f"more than {MAX_VALUES:,} values or {MAX_DEPTH} levels", "Simplify the config")
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.ScalarNode):
            is_null = not node.style and node.value.casefold() in _NULLS
            return None if is_null else Located.at(node.value.strip(), where, folder)
        tree: Tree = {}
        inherited: Tree = {}
        for key, value in node.value:
            spelt = str(key.value).strip()
            name = Located.at(spelt if names else spelt.casefold().replace("-", "_"), place(key.start_mark), folder)
            if name in tree:
                raise fault(name.where, f"'{name}' is given twice", "Keep one of them")
            child = plain(value, depth + 1, names=name == "systems" and not depth)
            if name == "<<" and isinstance(child, dict):
                inherited = child
            else:
                tree[name] = child
        return inherited | tree

    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        problem = getattr(error, "problem", None) or "an unprintable character"
        remedy = "Indent with spaces, put a space after each colon, and quote text that holds : { or *"
        raise fault(place(getattr(error, "problem_mark", None)), f"not valid YAML ({problem})", remedy) from None
    except RecursionError:
        raise fault(source, f"more than {MAX_DEPTH} levels", "Simplify the config") from None
    return None if root is None else plain(root, 0)


def read_tree(path: Path) -> Tree:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise fault(path, f"larger than {MAX_BYTES // 1000} kB", "Check that this is a config file")
    tree = parse(read_text(path).replace("\xa0", " "), str(path), path.parent)
    if not isinstance(tree, dict):
        raise fault(path, "holds no settings", "Write 'key: value' lines, such as 'extends: custom.yaml'")
    return tree


def nested(dotted: str, value: Any, where: str) -> Tree:
    """From a.b and a value to {a: {b: value}}."""
    for key in reversed(dotted.strip().split(".")):
        value = {Located.at(key, where, Path()): value}
    return dict(value)


def merged(base: Tree, changes: Tree) -> Tree:
    """Mappings merge; anything else replaces."""
    tree = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(tree.get(key), dict)
        tree[key] = merged(tree[key], value) if both else value
    return tree
