# A pretrained speaker network, alone and fused with `best`. It needs the extra `network`; see docs/pretrained.md.
#   ./run.sh --config conf/pretrained.yaml --corpus DIR --set extractor.network=FILE.onnx
extends: best.yaml
primary: best-pretrained

systems:
  paper: null
  maghsoodi: null

  best-pretrained:
    fusion: {systems: [plp, plp-level, linear, mel, ivector, network-digits, network-utterance]}

  # The network as it is commonly used: an embedding for each utterance, whitening, the cosine and s-norm.
  pretrained:
    aligner: {margin: 0}  # as in `best`, whose alignment it then shares
    extractor: {kind: network}
    backend: {kind: network, compare: embeddings}

  # The same vectors, with what a small training set needs.
  network-utterance:
    like: pretrained
    training: {distorted_copies: 1}
    normalisation: {by_gender: false, prior_speakers: 10}
  network-digits:
    like: network-utterance
    backend: {compare: digits}
