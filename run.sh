#!/usr/bin/env bash
# Text-dependent speaker verification with random digit strings.
#
# usage: ./run.sh [options]
#   --config FILE     the experiment (default: conf/demo.yaml, on synthetic speech)
#   --corpus PATH     a corpus folder or table, or "demo"
#   --exp DIR         where results go (default: exp/NAME, after the config)
#   --stage N         the first stage to run, from 0 to 9
#   --stop-stage N    the last
#   --nj N            local cores to use (default: all)
#   --cmd WHERE       local, slurm, sge, pbs, or the address of a Dask scheduler
#   --set KEY=VALUE   change a setting, as in --set ubm.components=512; may be repeated
set -euo pipefail
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

for argument in "$@"; do
  if [[ $argument == -h || $argument == --help ]]; then
    sed -n '2,/^set /s/^# \{0,1\}//p' "${BASH_SOURCE[0]}"
    exit 0
  fi
done

# shellcheck source=/dev/null
[[ -n ${SPKPHON_PYTHON:-} || ! -f $recipe/path.sh ]] || source "$recipe/path.sh"
if [[ -z ${SPKPHON_PYTHON:-} ]]; then
  bash "$recipe/utils/setup.sh"
  SPKPHON_PYTHON=$recipe/.venv/bin/python
fi

steps=()
stage() { steps+=(--step "$1" "$recipe/$2"); }

# Check the corpus and write Kaldi data directories (Yao et al., Section 4.1).
stage 0 steps/prepare_data.py

# PLP or MFCC with deltas, normalised over each whole utterance (Sections 3.1 and 4.2).
stage 1 steps/make_features.py

# HMMs from a flat start: monophones, tied triphones, LDA+MLLT (Section 4.2).
stage 2 steps/train_aligner.py

# Cut utterances into digits, with a confidence for each (Sections 3.1 and 3.4).
stage 3 steps/align.py

# Universal background models, on speech alone (Section 3.2).
stage 4 steps/train_ubm.py

# The phonetically-constrained T-matrix (Eq. 9), and other extractors.
stage 5 steps/train_extractor.py

# One vector for each digit (Eq. 1).
stage 6 steps/extract_vectors.py

# LDA and PLDA on speaker-digit classes (Eqs. 3-6), and the SVMs' impostors.
stage 7 steps/train_backend.py

# Digit scores, s-norm (Eq. 7), fusion by confidence (Eq. 10), and calibration.
stage 8 steps/score.py

# EER, minDCF, the papers' tables and DET plots (Section 4.3).
stage 9 steps/report.py

# Shards already fill the cores, and one BLAS thread each makes results the same for any --nj.
export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1 PYTHONUTF8=1
export SPKPHON_RECIPE=$recipe
"$SPKPHON_PYTHON" -P -m spkphon.pipeline.runner "${steps[@]}" "$@" <&0 &
runner=$!
trap 'kill -TERM "$runner" 2>/dev/null' INT TERM HUP
status=0
wait "$runner" 2>/dev/null || status=$?
while kill -0 "$runner" 2>/dev/null; do wait "$runner" 2>/dev/null || status=$?; done
if ((status == 137)); then
  echo "error: the run was killed, most likely for lack of memory." \
    "Finished work is kept; run it again, with a smaller --nj if it happens again." >&2
fi
exit "$status"
