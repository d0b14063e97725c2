# shellcheck shell=bash
# Sourced by a script that has set $recipe: installs spkphon if need be, and puts its Python first on the PATH.
: "${recipe:?}"
# shellcheck source=/dev/null
[[ -n ${SPKPHON_PYTHON:-} || ! -f $recipe/path.sh ]] || source "$recipe/path.sh"
if [[ -z ${SPKPHON_PYTHON:-} ]]; then
  bash "$recipe/utils/setup.sh"
  SPKPHON_PYTHON=$recipe/.venv/bin/python
fi
PATH=$(dirname "$SPKPHON_PYTHON"):$PATH
# Shards already fill the cores, and one BLAS thread each makes results the same for any --nj.
export PATH OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1 PYTHONUTF8=1
export SPKPHON_RECIPE=$recipe
