# Our most accurate system, beside the paper's. docs/best.md gives the error of each part.
#   ./run.sh --config conf/best.yaml --corpus DIR
extends: custom.yaml
primary: best

features: {compress: true}
aligner: {features: {compress: true}}

systems:
  best:
    fusion: {systems: [plp, plp-level, linear, mel, ivector]}

  # Supervectors of a small HMM for each digit, on four front ends that err differently.
  plp:
    aligner: &tight {margin: 0}  # less noise in each digit
    training: &copies {add_dev_below: 20000, most_copied_digits: 8000, distorted_copies: 1, speeds: [0.9, 1.1]}
    ubm: {per_digit: true, states: 6, components: 2, iterations: 4}
    extractor: {kind: supervector, relevance: 4}
    backend: {kind: nap, nap: 300}
    normalisation: &few-speakers {prior_speakers: 10}
  plp-level:
    like: plp
    features: {normalise: speech_level}
    training: &undistorted {<<: *copies, distorted_copies: 0, speeds: [0.85, 0.93, 1.07, 1.15]}
  linear:
    like: plp
    features: {kind: linear, cepstra: 30, bands: 50, normalise: speech_level}
    training: {distorted_copies: 0, speeds: []}
    backend: {nap: 100}
  mel:
    like: plp
    features: {kind: mel, cepstra: 24, bands: 40, deltas: 1}
    training: {distorted_copies: 2, speeds: []}
    ubm: {states: 1, components: 16}

  # One space for all digits, so that a speaker's other digits can stand in for one with few takes.
  ivector:
    aligner: *tight
    features: {normalise: speech_level}
    training: *undistorted
    ubm: {components: 64, iterations: 4}
    extractor: {rank: 150, iterations: 5}
    backend: {kind: lda, lda_dim: 100, digit_means: true, backoff: 2}
    normalisation: *few-speakers

  # After Maghsoodi, Sameti, Zeinali and Stafylakis (2019). It is not part of `best`.
  maghsoodi:
    features: {kind: mel}
    ubm: {per_digit: true, states: 8, components: 8, iterations: 4}
    extractor: {rank: 300, whiten_uncertainty: true}
    backend: {kind: lda, lda_dim: 300}
    normalisation: {per_digit: true}
    fusion: {weights: equal}
