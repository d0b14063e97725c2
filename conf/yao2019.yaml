# Every system of Yao et al. on any corpus, with the two departures of custom.yaml.
#   ./run.sh --config conf/yao2019.yaml --corpus DIR
extends: [yao2019_systems.yaml, custom.yaml]
