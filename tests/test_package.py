import ast
import os
import subprocess
import sys
import sysconfig
from collections import Counter

from helpers import REPO, TINY, scores

LAYERS = ["formats", "corpora", "features", "gmm", "align", "speaker", "backend", "evaluation", "folders"]
ABOVE = ["config", "pipeline", "report", "verifier"]


def test_imports_point_only_backwards():
    for place, layer in enumerate(LAYERS):
        for path in (REPO / "spkphon" / layer).glob("*.py"):
            modules = [
                node.module for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)
            ]
            used = {module.split(".")[1] for module in modules if module.startswith("spkphon.")}
            assert not used & {*LAYERS[place + 1 :], *ABOVE}, path


def test_no_two_modules_or_classes_share_a_name():
    paths = [path for path in (REPO / "spkphon").rglob("*.py") if path.name != "__init__.py"]
    trees = [ast.parse(path.read_text()) for path in paths]
    classes = [node.name.lstrip("_") for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    for names in [path.name for path in paths], classes:
        assert [name for name, count in Counter(names).items() if count > 1] == []


def test_the_wheel_does_the_main_job_outside_the_checkout(finished, demo, tmp_path):
    def call(*command, cwd=tmp_path):
        environment = {key: value for key, value in os.environ.items() if key not in ("SPKPHON_PYTHON", "PYTHONPATH")}
        done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, REPO)
    call(sys.executable, "-m", "venv", "--without-pip", "env")
    call(sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "--no-deps", *tmp_path.glob("*.whl"))
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    # The dependencies are borrowed. A plain path adds no .pth files, so the checkout itself stays out of reach.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    installed = set((packages / "spkphon").rglob("*"))
    assert str(packages) in call("env/bin/python", "-c", "import spkphon; print(spkphon.__file__)")

    call("env/bin/spkphon", "run", "--config", TINY, "--corpus", demo)
    assert scores(tmp_path / "exp/tiny") == scores(finished)
    (tmp_path / "variant.yaml").write_text(f"extends: {TINY}\nbackend: {{kind: cosine}}\n")
    assert "train_extractor: 0 made" in call(
        "env/bin/spkphon", "run", "--config", "variant.yaml", "--corpus", demo, "--stop-stage", 5
    )
    call("env/bin/spkphon", "init", "mine")
    assert "Stage 0" in call(
        "./run.sh", "--config", "conf/rsr2015.yaml", "--corpus", demo, "--stop-stage", 0, cwd=tmp_path / "mine"
    )
    assert set((packages / "spkphon").rglob("*")) == installed and not (tmp_path / "mine/.venv").exists()


def test_compiled_code_is_cached_outside_the_package_whatever_is_imported_first():
    code = "import numba; from spkphon.features import frontend; print(frontend._filtered.stats.cache_path)"
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.strip() and not done.stdout.startswith(str(REPO / "spkphon"))
