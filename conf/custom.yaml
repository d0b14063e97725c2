# The final system of Yao et al. on any corpus, in any language:
#   ./run.sh --config conf/custom.yaml --corpus DIR
# Every other setting is the paper's; docs/configuration.md lists them.
features: &pause-proof {normalise: speech_mean_variance}  # the paper counts pauses too
aligner: {features: *pause-proof, word_states: null}  # as many states as the speakers' pace allows
extractor: {method: fast}
backend: {shrinkage: auto}
normalisation: {skip_own_speaker: true}

systems:
  paper: {}
