# Every system of Yao et al. The defaults of the schema are the paper's sizes and its final system.
# Run these through rsr2015.yaml or yao2019.yaml.
report: {tables: [yao2019]}

systems:
  # Tables 3 and 4
  gmm-ubm:
    title: GMM-UBM
    extractor: {kind: frames, unit: utterance}
    backend: {kind: gmm}
    fusion: {weights: equal}
  text-in: {like: con, title: Text-in./con., extractor: {unit: utterance}}

  # Tables 5 and 6
  con: {like: phon, title: Spk-phon./con., extractor: {train_on: utterance}}
  con-lda: {like: con, title: Spk-phon./con. + LDA, backend: {kind: lda}}
  con-plda: {like: con, title: Spk-phon./con. + PLDA, backend: {kind: plda}}
  phon: {title: Spk-phon./phon., backend: {kind: cosine}, fusion: {weights: equal}}
  phon-lda: {like: phon, title: Spk-phon./phon. + LDA, backend: {kind: lda}}
  phon-plda: {like: phon, title: Spk-phon./phon. + PLDA, backend: {kind: plda}}

  # Table 7
  con-cm: {like: con, title: Spk-phon./con. + cm, fusion: {weights: confidence}}
  con-lda-cm: {like: con-cm, title: "Spk-phon./con. + LDA, cm", backend: {kind: lda}}
  con-plda-cm: {like: con-cm, title: "Spk-phon./con. + PLDA, cm", backend: {kind: plda}}
  phon-cm: {like: phon, title: Spk-phon./phon. + cm, fusion: {weights: confidence}}
  phon-lda-cm: {like: phon-cm, title: "Spk-phon./phon. + LDA, cm", backend: {kind: lda}}
  paper: {title: "Spk-phon./phon. + PLDA, cm"}

  # Table 8
  t8-gmm-ubm: {like: gmm-ubm, title: GMM-UBM (bkg + dev), training: &more {sets: [bkg, dev], by_gender: true}}
  t8-con: {like: con-cm, title: Spk-phon./con. + cm (bkg + dev), training: *more}
  t8-con-lda: {like: con-lda-cm, title: "Spk-phon./con. + LDA, cm (bkg + dev)", training: *more}
  t8-con-plda: {like: con-plda-cm, title: "Spk-phon./con. + PLDA, cm (bkg + dev)", training: *more}
  t8-phon: {like: phon-cm, title: Spk-phon./phon. + cm (bkg + dev), training: *more}
  t8-phon-lda: {like: phon-lda-cm, title: "Spk-phon./phon. + LDA, cm (bkg + dev)", training: *more}
  t8-phon-plda: {like: paper, title: "Spk-phon./phon. + PLDA, cm (bkg + dev)", training: *more}

  # What the paper argues against: Figure 2, and Table 9's first row
  per-digit:
    title: Ten digit subsystems + PLDA, cm
    ubm: {per_digit: true, components: 32}
    extractor: {rank: 100}
    backend: {plda_rank: 100}
  hilam: {like: gmm-ubm, title: HiLAM, extractor: {unit: digit}, backend: {kind: hilam}}

  # Table 9's other rows, built from summaries of their papers: see docs/papers.md. The fusion is fitted on dev,
  # so its parts train on bkg alone.
  jfa-jdb: {title: "JFA-JDB, after Stafylakis et al.", fusion: {systems: [jfa-local, jfa-global]}}
  jfa-local:
    title: JFA-JDB's local vectors
    ubm: {components: 32}
    extractor: {kind: jfa, relevance: 4}
    backend: {kind: joint_density, digit_means: true}
    fusion: {weights: equal}
  jfa-global: {like: jfa-local, title: JFA-JDB's global vectors, extractor: {unit: utterance}}
  seg-dnn:
    title: Seg.DNN, after Yan et al.
    ubm: {per_digit: true, states: 8, components: 2, iterations: 4}
    extractor: {kind: senone_ivector, rank: 100}
    backend: {kind: lda, lda_dim: 100}
