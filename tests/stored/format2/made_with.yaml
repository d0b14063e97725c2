# The config that made this sample: synthetic speech, and the kinds of part that format 1's sample lacks.
extends: conf/custom.yaml
primary: all
corpus: {path: demo, rate: 8000, demo: {speakers: 24, tests_per_session: 1}}
aligner: {lexicon: english, senones: 70, gaussians: 140, lda_dim: 12, features: {cepstra: 8, deltas: 1}}
features: {cepstra: 3, deltas: 0}
ubm: {components: 2}
extractor: {rank: 4}
systems:
  paper: {}
  jfa: {extractor: {kind: jfa}, backend: {kind: joint_density}, normalisation: {kind: none}}
  hmm: {ubm: {per_digit: true, adapted: true}, extractor: {kind: hmm_supervector}, backend: {kind: cosine}, normalisation: {kind: none}}
  all: {fusion: {systems: [paper, jfa, hmm]}}
