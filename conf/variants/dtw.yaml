# The final system of Yao et al. on the DTW segments of Novoselov et al.
extends: ../custom.yaml
segmentation: {kind: dtw}
