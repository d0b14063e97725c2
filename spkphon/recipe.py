"""Where run.sh, conf/ and steps/ are: inside an installed package, or beside a checkout's."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from spkphon.errors import fault

_PARTS = ("conf", "steps", "local", "utils")


def recipe_folder() -> Path:
    if running := os.environ.get("SPKPHON_RECIPE"):  # set by run.sh, which may be a user's own copy
        return Path(running)
    package = Path(__file__).parent
    return package / "recipe" if (package / "recipe").is_dir() else package.parent


def copy_recipe(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise fault(folder, "is not empty", "Name a new folder")
    for part in _PARTS:
        shutil.copytree(recipe_folder() / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(recipe_folder() / "run.sh", folder)
    for script in folder.rglob("*.*"):
        if script.read_bytes().startswith(b"#!"):
            script.chmod(0o755)
    python = shlex.quote(sys.executable)
    (folder / "path.sh").write_text(
        f"# A Python that has spkphon installed.\nSPKPHON_PYTHON={python}\n", encoding="utf-8"
    )
