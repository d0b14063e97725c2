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
#   --sweep KEY=A,B   error against the values of one setting, as in --sweep extractor.rank=100,200,400
#   --force           replace files that spkphon did not write, or that were changed since
set -euo pipefail
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
steps=$recipe/steps

# Sets $stage, $stop_stage, the options "${experiment[@]}" and the results folder $exp. `warm` runs a step in a
# Python that stays loaded, and is only for speed. Each step here makes its outputs for all the config's systems;
# local/run_by_hand.sh shows the same steps on explicit paths. Your own lines may go between any two.
# shellcheck source=utils/start_run.sh
source "$recipe/utils/start_run.sh"

if ((stage <= 0 && stop_stage >= 0)); then
  # The corpus -> $exp/data/{bkg,dev,eval}, with enroll and trials (Yao et al., Section 4.1).
  warm "$steps/prepare_data.py" "${experiment[@]}"
fi

if ((stage <= 1 && stop_stage >= 1)); then
  # wav.scp -> feats.scp: PLP or MFCC with deltas (Sections 3.1 and 4.2).
  warm "$steps/make_features.py" "${experiment[@]}"
fi

if ((stage <= 2 && stop_stage >= 2)); then
  # feats.scp, text -> $exp/aligner: monophones, tied triphones, LDA+MLLT (Section 4.2).
  warm "$steps/train_aligner.py" "${experiment[@]}"
fi

if ((stage <= 3 && stop_stage >= 3)); then
  # feats.scp, text -> $exp/ali/SET.ctm, with a confidence for each digit (Sections 3.1 and 3.4).
  warm "$steps/align.py" "${experiment[@]}"
  # The same by DTW or voice detection, for systems that ask (Novoselov et al., Section 3.1).
  warm "$steps/segment.py" "${experiment[@]}"
  # feats.scp, the CTM -> $exp/digits/SET; and distorted copies, for systems that ask.
  warm "$steps/cut_digits.py" "${experiment[@]}"
  warm "$steps/augment.py" "${experiment[@]}"
fi

if ((stage <= 4 && stop_stage >= 4)); then
  # Digits -> $exp/systems/SYSTEM/ubm/final.dubm (Section 3.2).
  warm "$steps/train_ubm.py" "${experiment[@]}"
fi

if ((stage <= 5 && stop_stage >= 5)); then
  # Digits, the UBM -> $exp/systems/SYSTEM/extractor: the phonetically-constrained T-matrix (Eq. 9).
  warm "$steps/train_extractor.py" "${experiment[@]}"
  # Or a pretrained network, for systems that ask.
  warm "$steps/import_network.py" "${experiment[@]}"
fi

if ((stage <= 6 && stop_stage >= 6)); then
  # Digits, the extractor -> $exp/systems/SYSTEM/vectors/SET/ivector.scp (Eq. 1); or the vectors that you bring.
  warm "$steps/extract_vectors.py" "${experiment[@]}"
  warm "$steps/import_vectors.py" "${experiment[@]}"
fi

if ((stage <= 7 && stop_stage >= 7)); then
  # ivector.scp, utt2spk, text -> $exp/systems/SYSTEM/backend/plda, on speaker-digit classes (Eqs. 3-6).
  warm "$steps/train_backend.py" "${experiment[@]}"
fi

if ((stage <= 8 && stop_stage >= 8)); then
  # Vectors, enroll, trials -> $exp/scores: s-norm (Eq. 7), fusion by confidence (Eq. 10), then calibration.
  warm "$steps/make_cohort.py" "${experiment[@]}"
  warm "$steps/score.py" "${experiment[@]}"
  warm "$steps/calibrate.py" "${experiment[@]}"
  # The primary system -> $exp/model, for the verifier.
  warm "$steps/check_prompts.py" "${experiment[@]}"
  warm "$steps/make_model.py" "${experiment[@]}"
fi

if ((stage <= 9 && stop_stage >= 9)); then
  # Vectors, utt2spk -> $exp/report/doubtful_speakers.txt: labels that the voices contradict.
  warm "$steps/check_speakers.py" "${experiment[@]}"
  # Scores, trials -> $exp/report: EER, minDCF, the papers' tables and DET plots (Section 4.3).
  warm "$steps/report.py" "${experiment[@]}"
fi

echo "Results: $exp"
