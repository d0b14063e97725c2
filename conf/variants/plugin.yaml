# A back end from a file outside the package, beside the paper's.
extends: ../custom.yaml
plugins: [../../local/wccn_plugin.py]
systems:
  wccn: {like: paper, backend: {kind: wccn, smoothing: 0.5}}
