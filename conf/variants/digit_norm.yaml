# Each digit score is s-normalised before fusion. Only stages 8 and 9 run again.
extends: ../custom.yaml
normalisation: {per_digit: true}
