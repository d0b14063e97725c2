# Every system of Novoselov et al.: Tables 1-4.
#   ./run.sh --config conf/novoselov2014.yaml --corpus DIR      (or --corpus demo)
# For one system alone, add: --set only=gmm-map-s --set primary=gmm-map-s
primary: state-jfa-zt
report: {tables: [novoselov2014]}
corpus:
  rsr2015: {derived_conditions: true}

# Sections 4.1 and 4.2
features: {kind: mfcc, cepstra: 13, bands: 26, window_ms: 16, shift_ms: 8, deltas: 1, normalise: mean}
segmentation: {kind: dtw}
ubm: {per_digit: true, components: 16}
extractor: {kind: supervector, relevance: 4}
backend: {kind: svm, nap: 50}
normalisation: {kind: zt}
fusion: {weights: equal}

# Systems that differ only in their normalisation share their SVMs, if one follows the other.
systems:
  gmm-map-zt: {segmentation: {kind: vad}, ubm: {per_digit: false, components: 64}, extractor: {unit: utterance}}
  gmm-map-s: {like: gmm-map-zt, normalisation: {kind: svm_s}}

  hmm-map-zt: {segmentation: {kind: hmm}, ubm: {adapted: true}, extractor: {kind: hmm_supervector}}
  hmm-map-s: {like: hmm-map-zt, normalisation: {kind: svm_s}}

  state-map-zt: {}
  state-map-s: {like: state-map-zt, normalisation: {kind: svm_s}}

  state-jfa-zt: {extractor: {kind: eigenvoice, rank: 300}}
  state-jfa-s: {like: state-jfa-zt, normalisation: {kind: svm_s}}
