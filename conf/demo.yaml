# The built-in demo: synthetic speech in RSR2015's layout, with small models so that it takes about a minute.
extends: custom.yaml

corpus: {path: demo}
aligner: {lexicon: english, gaussians: 1000}
ubm: {components: 128}
extractor: {rank: 150}
backend: {lda_dim: 100, plda_rank: 150}

systems:
  phon-cm: {backend: {kind: cosine}}
  phon-lda-cm: {backend: {kind: lda}}
