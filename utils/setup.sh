#!/usr/bin/env bash
# Makes .venv and installs the project in it, unless that is done. usage: utils/setup.sh [EXTRA]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
extra=${1:-}
stamp=.venv/installed-${extra:-base}
state="$PWD $(cksum <pyproject.toml)"
[[ -f $stamp && $(<"$stamp") == "$state" ]] && exit 0

python=${PYTHON:-python3}
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
  echo "error: spkphon needs Python 3.11 or later. Install it, or name it: PYTHON=python3.12 ./run.sh" >&2
  exit 2
fi
echo "Installing into $PWD/.venv; this happens once."
[[ -x .venv/bin/pip ]] || "$python" -m venv .venv
# The newest Numba has no wheel for every system; an older wheel is better than a compiler.
.venv/bin/python -m pip install --quiet --disable-pip-version-check --prefer-binary --editable ".${extra:+[$extra]}"
.venv/bin/python -m compileall -q spkphon  # as pip does for any install but an editable one
.venv/bin/python utils/warm_up.py
echo "$state" | tee .venv/installed-base >"$stamp"
