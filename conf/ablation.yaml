# What each part of `best` is worth. Run it with --set corpus.folds=3; see docs/best.md.
extends: best.yaml

systems:
  without-plp: {fusion: {systems: [plp-level, linear, mel, ivector]}}
  without-plp-level: {fusion: {systems: [plp, linear, mel, ivector]}}
  without-linear: {fusion: {systems: [plp, plp-level, mel, ivector]}}
  without-mel: {fusion: {systems: [plp, plp-level, linear, ivector]}}
  without-ivector: {fusion: {systems: [plp, plp-level, linear, mel]}}
  without-backoff: {fusion: {systems: [plp, plp-level, linear, mel, ivector-no-backoff]}}
  without-augmentation: {fusion: {systems: [plp-clean, plp-level-clean, linear, mel-clean, ivector-clean]}}
  without-nap: {fusion: {systems: [plp-cosine, plp-level-cosine, linear-cosine, mel-cosine, ivector]}}

  ivector-no-backoff: {like: ivector, backend: {backoff: 0}}
  plp-clean: {like: plp, training: &clean {distorted_copies: 0, speeds: []}}
  plp-level-clean: {like: plp-level, training: *clean}
  mel-clean: {like: mel, training: *clean}
  ivector-clean: {like: ivector, training: *clean}
  plp-cosine: {like: plp, backend: {kind: cosine}}
  plp-level-cosine: {like: plp-level, backend: {kind: cosine}}
  linear-cosine: {like: linear, backend: {kind: cosine}}
  mel-cosine: {like: mel, backend: {kind: cosine}}
