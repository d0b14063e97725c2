# Every system of Yao et al. on any corpus, with the paper's own LDA and PLDA, and a faster T-matrix.
#   ./run.sh --config conf/yao2019.yaml --corpus DIR
# With few training speakers, --set backend.shrinkage=auto is more accurate.
extends: yao2019_systems.yaml

extractor: {method: fast}
