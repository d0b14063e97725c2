# Every system of Yao et al. on any corpus, with two departures that a small corpus needs.
#   ./run.sh --config conf/yao2019.yaml --corpus DIR
extends: yao2019_systems.yaml

extractor: {method: fast}
backend: {shrinkage: 8}
