# The speaker models on MFCCs; the aligner keeps its PLPs.
extends: ../custom.yaml
features: {kind: mfcc, bands: 26}
