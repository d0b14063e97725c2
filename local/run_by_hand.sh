#!/usr/bin/env bash
# The final system of Yao et al., one step at a time. It gives the scores of `./run.sh --config conf/custom.yaml`
# wherever that uses no folds. Copy it, and put your own features, alignments or vectors in place of ours.
# Each step explains itself with --help, and takes --set key=value.
set -euo pipefail
(($# == 2)) && [[ $1 != -* ]] || { echo "usage: $0 CORPUS DIR" >&2 && exit 2; }
corpus=$1 dir=$2
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
steps=$recipe/steps
# shellcheck source=utils/environment.sh
source "$recipe/utils/environment.sh"

# Data directories, and 60 PLP features a frame (Sections 4.1 and 4.2).
"$steps"/prepare_data.py --set corpus.folds=0 "$corpus" "$dir"/data
for set in bkg dev eval; do "$steps"/make_features.py "$dir"/data/$set "$dir"/data/$set; done

# HMMs cut every utterance into digits (Section 3.1).
"$steps"/train_aligner.py "$dir"/data/bkg "$dir"/aligner
"$steps"/align.py "$dir"/aligner "$dir"/data/{bkg,dev,eval} "$dir"/ali
for set in bkg dev eval; do "$steps"/cut_digits.py "$dir"/data/$set "$dir"/ali/$set.ctm "$dir"/digits/$set; done

# One UBM and one T-matrix for all digits (Section 3.2, Eq. 9), then an i-vector for each digit (Eq. 1).
"$steps"/train_ubm.py "$dir"/digits/bkg "$dir"/ubm
"$steps"/train_extractor.py "$dir"/ubm "$dir"/digits/bkg "$dir"/extractor
for set in bkg dev eval; do "$steps"/extract_vectors.py "$dir"/extractor "$dir"/digits/$set "$dir"/vectors/$set; done

# PLDA (Eqs. 5 and 6), s-norm against bkg (Eq. 7), and the digits' scores weighted by confidence (Eq. 10).
"$steps"/train_backend.py "$dir"/vectors/bkg "$dir"/backend
"$steps"/make_cohort.py "$dir"/backend "$dir"/vectors/bkg "$dir"/data/bkg "$dir"/cohort
"$steps"/score.py "$dir"/cohort "$dir"/vectors/{dev,eval} "$dir"/data/{dev,eval} "$dir"/raw_scores

# Log-likelihood ratios, calibrated on dev, in $dir/scores/{dev,eval}.scores; and their error rates.
"$steps"/calibrate.py "$dir"/data "$dir"/raw_scores "$dir"/scores
"$steps"/check_speakers.py "$dir"/vectors/{bkg,dev,eval} "$dir"/doubts
"$steps"/report.py --ali "$dir"/ali --doubts "$dir"/doubts "$dir"/data "$dir"/scores "$dir"/report
