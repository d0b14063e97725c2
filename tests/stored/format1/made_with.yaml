# The config that made this sample: synthetic speech, and every kind of part that a model can hold.
extends: conf/custom.yaml
primary: all
corpus: {path: demo, rate: 8000, demo: {speakers: 24, tests_per_session: 1}}
aligner: {lexicon: english, senones: 70, gaussians: 140, lda_dim: 12, features: {cepstra: 8, deltas: 1}}
features: {cepstra: 3, deltas: 0}
ubm: {components: 2}
extractor: {rank: 4}
backend: {nap: 2, impostors: 16}
systems:
  paper: {normalisation: {kind: zt}}
  lda: {backend: {kind: lda}, segmentation: {kind: dtw}, normalisation: {kind: none}, training: {by_gender: true}}
  nap: {ubm: {per_digit: true, states: 2}, extractor: {kind: supervector}, backend: {kind: nap}, normalisation: {kind: none}}
  svm: {ubm: {per_digit: true}, extractor: {kind: eigenvoice}, backend: {kind: svm}, normalisation: {kind: svm_s}}
  gmm: {segmentation: {kind: vad}, extractor: {kind: frames, unit: utterance}, backend: {kind: gmm}, normalisation: {kind: none}}
  all: {fusion: {systems: [paper, lda, nap, svm, gmm]}}
