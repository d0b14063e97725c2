# A larger UBM. Features and alignments are shared with custom.yaml.
extends: ../custom.yaml
ubm: {components: 512}
