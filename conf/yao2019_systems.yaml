# Every system of Yao et al. The defaults of the schema are the paper's sizes and its final system.
# Run these through rsr2015.yaml or yao2019.yaml.
report: {tables: [yao2019]}

systems:
  # Tables 3 and 4
  gmm-ubm:
    extractor: {kind: frames, unit: utterance}
    backend: {kind: gmm}
    fusion: {weights: equal}
  text-in: {like: con, extractor: {unit: utterance}}

  # Tables 5 and 6
  con: {like: phon, extractor: {train_on: utterance}}
  con-lda: {like: con, backend: {kind: lda}}
  con-plda: {like: con, backend: {kind: plda}}
  phon: {backend: {kind: cosine}, fusion: {weights: equal}}
  phon-lda: {like: phon, backend: {kind: lda}}
  phon-plda: {like: phon, backend: {kind: plda}}

  # Table 7
  con-cm: {like: con, fusion: {weights: confidence}}
  con-lda-cm: {like: con-cm, backend: {kind: lda}}
  con-plda-cm: {like: con-cm, backend: {kind: plda}}
  phon-cm: {like: phon, fusion: {weights: confidence}}
  phon-lda-cm: {like: phon-cm, backend: {kind: lda}}
  paper: {}

  # Table 8
  t8-gmm-ubm: {like: gmm-ubm, training: &more {sets: [bkg, dev], by_gender: true}}
  t8-con: {like: con-cm, training: *more}
  t8-con-lda: {like: con-lda-cm, training: *more}
  t8-con-plda: {like: con-plda-cm, training: *more}
  t8-phon: {like: phon-cm, training: *more}
  t8-phon-lda: {like: phon-lda-cm, training: *more}
  t8-phon-plda: {like: paper, training: *more}

  # What the paper argues against: Figure 2, and Table 9's first row
  per-digit:
    ubm: {per_digit: true, components: 32}
    extractor: {rank: 100}
    backend: {plda_rank: 100}
  hilam: {like: gmm-ubm, extractor: {unit: digit}, backend: {kind: hilam}}

  # Table 9's other rows, built from summaries of their papers: see docs/papers.md. The fusion is fitted on dev,
  # so its parts train on bkg alone.
  jfa-jdb: {title: "JFA-JDB, after Stafylakis et al.", fusion: {systems: [jfa-local, jfa-global]}}
  jfa-local:
    ubm: {components: 32}
    extractor: {kind: jfa, relevance: 4}
    backend: {kind: joint_density, digit_means: true}
    fusion: {weights: equal}
  jfa-global: {like: jfa-local, extractor: {unit: utterance}}
  seg-dnn:
    title: Seg.DNN, after Yan et al.
    ubm: {per_digit: true, states: 8, components: 2, iterations: 4}
    extractor: {kind: senone_ivector, rank: 100}
    backend: {kind: lda, lda_dim: 100}
