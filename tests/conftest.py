import os
import shutil
from pathlib import Path

import pytest
from helpers import REPO, TINY, run

from spkphon.corpora.demo import write_demo

SLOWEST = "test_recipes.py", "test_real_speech.py", "test_steps.py", "test_pipeline.py", "test_package.py"


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.name not in SLOWEST)


@pytest.fixture(scope="session")
def real_speech():
    folder = Path(os.environ.get("SPKPHON_TEST_DATA", REPO.parent / "shared"))
    if not (folder / "data" / "hyke").is_dir():
        pytest.skip("no real speech: set SPKPHON_TEST_DATA to a folder with data/hyke")
    return folder


@pytest.fixture(scope="session")
def kaldi():
    """Finds a Kaldi binary by name."""
    path = os.pathsep.join([str(REPO / ".venv/kaldi/bin"), os.environ["PATH"]])
    if not shutil.which("compute-plp-feats", path=path):
        pytest.skip("Kaldi's binaries are not on the PATH")
    return lambda name: shutil.which(name, path=path)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A small synthetic tree in RSR2015's layout, at a path with a space and a non-ASCII letter."""
    root = tmp_path_factory.mktemp("demo") / "démo tree"
    write_demo(root, speakers=18, tests_per_session=1, seed=1)
    return root


@pytest.fixture(scope="session")
def finished(demo, tmp_path_factory):
    """A finished experiment on it."""
    folder = tmp_path_factory.mktemp("finished") / "an expériment"
    run("--config", TINY, "--corpus", demo, "--exp", folder)
    return folder


@pytest.fixture
def again(finished, demo, tmp_path):
    """A copy of the finished experiment, and the options that run it."""
    folder = shutil.copytree(finished, tmp_path / "exp")
    return folder, ["--config", TINY, "--corpus", demo, "--exp", folder]
