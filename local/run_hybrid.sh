#!/usr/bin/env bash
# Kaldi makes the features, and run.sh does the rest. Kaldi's binaries must be on the PATH.
# usage: local/run_hybrid.sh CORPUS DIR [options of run.sh]
set -euo pipefail
(($# >= 2)) && [[ $1 != -* ]] || { echo "usage: $0 CORPUS DIR [options of run.sh]" >&2 && exit 2; }
command -v compute-plp-feats >/dev/null || { echo "error: put Kaldi's binaries on the PATH." >&2 && exit 2; }
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
mkdir -p "$2"
dir=$(cd "$2" && pwd)
options=(--config conf/custom.yaml --corpus "$1" --exp "$dir" "${@:3}")

"$recipe"/run.sh "${options[@]}" --stop-stage 0

for data in "$dir"/data/{bkg,dev,eval}; do
  # A feats.scp that is there stays: delete it to have Kaldi make it again.
  [[ -d $data && ! -e $data/feats.scp ]] || continue
  work=$(mktemp -d "$dir/kaldi_features_$(basename "$data").XXXX")
  if [[ -f $data/segments ]]; then
    extract-segments "scp:$data/wav.scp" "$data/segments" ark:-
  else
    wav-copy "scp:$data/wav.scp" ark:-
  fi |
    compute-plp-feats --sample-frequency="$(<"$data"/sample_rate)" --allow-downsample --window-type=hamming \
      --num-ceps=20 --lpc-order=19 ark:- ark:- |
    add-deltas ark:- ark:- |
    apply-cmvn-sliding --norm-vars --center --cmn-window=12000 ark:- ark:- | # longer than any utterance
    copy-feats --compress ark:- "ark,scp:$work/feats.ark,$work/feats.scp"
  mv "$work"/feats.scp "$data"/feats.scp
done

"$recipe"/run.sh "${options[@]}" --stage 2
