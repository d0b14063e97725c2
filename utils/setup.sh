#!/usr/bin/env bash
# Makes .venv and installs the project in it, unless that is done. usage: utils/setup.sh [EXTRA]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
extra=${1:-}
stamp=.venv/installed-${extra:-base}
state="$PWD $(cksum <pyproject.toml)"
[[ -f $stamp && $(<"$stamp") == "$state" ]] && exit 0

wanted=$(<.python-version)
fail() { echo "error: $*" >&2 && exit 2; }
is_recent() { "$1" -c "import sys; sys.exit(sys.version_info < (${wanted/./, }))" 2>/dev/null; }

if [[ -x .venv/bin/pip ]]; then
  is_recent .venv/bin/python || fail "$PWD/.venv has no Python $wanted or later. Delete that folder, and run again."
else
  python=python$wanted  # later ones have no onnxruntime, which the extra `network` needs
  is_recent "$python" || python=python3
  python=${PYTHON:-$python}
  is_recent "$python" || fail "spkphon needs Python $wanted or later. Install it, or name it: PYTHON=/its/path ./run.sh"
  "$python" -m venv .venv
fi
echo "Installing into $PWD/.venv; this happens once."
# The newest Numba has no wheel for every system; an older wheel is better than a compiler.
.venv/bin/python -m pip install --quiet --disable-pip-version-check --prefer-binary --editable ".${extra:+[$extra]}" ||
  fail "pip failed, as above. hmmlearn needs a C++ compiler, and the extra 'network' needs Python $wanted exactly."
.venv/bin/python -m compileall -q spkphon  # as pip does for any install but an editable one
.venv/bin/python utils/warm_up.py
echo "$state" | tee .venv/installed-base >"$stamp"
