#!/usr/bin/env bash
# Set-up, lint, types and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
bash utils/setup.sh dev
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy
.venv/bin/shellcheck run.sh utils/*.sh .ci/run
.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
