# A pretrained speaker network, alone and fused with parts of `best`. It needs the extra `network`.
# See docs/pretrained.md.
#   ./run.sh --config conf/pretrained.yaml --corpus DIR --set extractor.network=FILE.onnx
extends: best.yaml
primary: best-pretrained

systems:
  paper: null
  maghsoodi: null

  best-pretrained:
    fusion: {systems: [plp, plp-level, linear, network-digits, network-utterance]}

  # The network as it is commonly used: an embedding for each utterance, whitening, the cosine and s-norm.
  pretrained:
    aligner: {margin: 0}  # as in `best`, whose alignment it then shares
    extractor: {kind: network}
    backend: {kind: network, compare: embeddings}

  # The same vectors, with what a small training set needs.
  network-utterance:
    like: pretrained
    training: {add_dev_below: 20000, most_copied_digits: 8000, distorted_copies: 1}
    normalisation: {prior_speakers: 30, prior_on_means: true}
  network-digits:
    like: network-utterance
    backend: {compare: digits}
    normalisation: {prior_speakers: 20, prior_on_means: false}
