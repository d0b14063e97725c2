# Yao et al. to the letter, on your copy of RSR2015: Tables 1-9 and Figures 3-4.
#   ./run.sh --config conf/rsr2015.yaml --corpus /path/to/RSR2015
extends: yao2019_systems.yaml

corpus:
  kind: rsr2015
  leave_out: [silent, missing]  # the paper drops its one silent recording; a partial copy may lack files
aligner: {lexicon: english}
extractor: {method: exact}
backend: {shrinkage: 0}
normalisation: {kind: s, per_digit: false}
