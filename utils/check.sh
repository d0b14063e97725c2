#!/usr/bin/env bash
# Set-up, lint, types and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# Kaldi's binaries are the oracle of a few tests, which skip without them.
if [[ ! -e .venv/kaldi ]] && ! command -v compute-plp-feats >/dev/null && command -v micromamba >/dev/null; then
  timeout 240 micromamba create --yes --quiet --prefix "$PWD/.venv/kaldi" --channel conda-forge 'kaldi=5.5.1172=cpu*' ||
    echo "Kaldi could not be installed, so the tests that need it will skip."
fi &
bash utils/setup.sh dev
wait
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/shellcheck --external-sources run.sh local/*.sh utils/*.sh .ci/run
.venv/bin/mypy &
.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder "$@"
wait $!  # and so fail if mypy did
