# Quoted from Yao, Zhou and Zhang (2019), IEICE Transactions, doi 10.1587/transinf.2018EDP7310.
# Figures are male/female EER (%), minDCF08 and minDCF10 on RSR2015 Part 3.
speakers: {bkg: 50/47, dev: 50/47, eval: 57/49}
figures:
  dev:
    text-in:       6.02/10.45 0.274/0.459 0.668/0.867
    gmm-ubm:       5.07/8.77  0.214/0.366 0.534/0.792
    con:           4.63/7.84  0.196/0.376 0.510/0.780
    con-lda:       4.03/4.72  0.174/0.247 0.503/0.672
    con-plda:      3.71/4.47  0.169/0.243 0.495/0.676
    phon:          4.17/6.56  0.175/0.328 0.476/0.758
    phon-lda:      3.55/4.24  0.155/0.218 0.483/0.619
    phon-plda:     3.29/3.96  0.148/0.209 0.468/0.599
  eval:
    text-in:       5.96/10.36 0.307/0.476 0.854/0.901
    gmm-ubm:       5.20/7.97  0.284/0.380 0.855/0.788
    con:           3.95/7.48  0.182/0.375 0.572/0.810
    con-lda:       3.25/5.09  0.158/0.266 0.523/0.737
    con-plda:      2.91/4.84  0.153/0.248 0.522/0.710
    phon:          3.36/6.25  0.163/0.320 0.533/0.781
    phon-lda:      2.84/4.14  0.138/0.223 0.472/0.649
    phon-plda:     2.51/3.88  0.133/0.201 0.476/0.583
    con-cm:        3.97/7.49  0.183/0.376 0.573/0.819
    phon-cm:       3.31/6.18  0.162/0.318 0.532/0.785
    phon-lda-cm:   2.81/4.06  0.137/0.220 0.469/0.650
    paper:         2.48/3.71  0.131/0.198 0.472/0.586
    t8-gmm-ubm:    4.79/7.33  0.261/0.350 0.812/0.811
    t8-con:        3.63/6.30  0.174/0.327 0.572/0.774
    t8-con-lda:    2.60/3.93  0.127/0.220 0.431/0.688
    t8-con-plda:   2.43/3.62  0.122/0.208 0.440/0.643
    t8-phon:       3.00/4.71  0.152/0.249 0.505/0.704
    t8-phon-lda:   2.34/3.14  0.115/0.177 0.416/0.603
    t8-phon-plda:  2.17/2.99  0.110/0.161 0.431/0.527
    hilam:         5.32/10.87 0.326/0.469 -/-
    jfa-jdb:       2.61/3.76  0.139/0.195 0.523/0.623
    seg-dnn:       2.47/3.44  0.131/0.164 -/-
tables:
  "Table 3: dev trials": {dev: [text-in, gmm-ubm, con]}
  "Table 4: eval trials": {eval: [text-in, gmm-ubm, con]}
  "Table 5: ways to train the extractor": {dev: [con, phon], eval: [con, phon]}
  "Table 6: channel compensation":
    dev: [con, con-lda, con-plda, phon, phon-lda, phon-plda]
    eval: [con, con-lda, con-plda, phon, phon-lda, phon-plda]
  "Table 7: confidence weights": {eval: [con-cm, phon-cm, phon-lda-cm, paper]}
  "Table 8: dev added to the training data":
    eval: [t8-gmm-ubm, t8-con, t8-con-lda, t8-con-plda, t8-phon, t8-phon-lda, t8-phon-plda]
  "Table 9: previous methods": {eval: [hilam, jfa-jdb, seg-dnn, t8-phon-plda]}
curves: [gmm-ubm, con-cm, phon-cm, phon-lda-cm, paper]

# The paper's name for each row, for when the run has no such system.
names:
  text-in: Text-in./con.
  gmm-ubm: GMM-UBM
  con: Spk-phon./con.
  con-lda: Spk-phon./con. + LDA
  con-plda: Spk-phon./con. + PLDA
  phon: Spk-phon./phon.
  phon-lda: Spk-phon./phon. + LDA
  phon-plda: Spk-phon./phon. + PLDA
  con-cm: Spk-phon./con. + cm
  phon-cm: Spk-phon./phon. + cm
  phon-lda-cm: Spk-phon./phon. + LDA, cm
  paper: Spk-phon./phon. + PLDA, cm
  t8-gmm-ubm: GMM-UBM (bkg + dev, by gender)
  t8-con: Spk-phon./con. + cm (bkg + dev, by gender)
  t8-con-lda: Spk-phon./con. + LDA, cm (bkg + dev, by gender)
  t8-con-plda: Spk-phon./con. + PLDA, cm (bkg + dev, by gender)
  t8-phon: Spk-phon./phon. + cm (bkg + dev, by gender)
  t8-phon-lda: Spk-phon./phon. + LDA, cm (bkg + dev, by gender)
  t8-phon-plda: Spk-phon./phon. + PLDA, cm (bkg + dev, by gender)
  hilam: HiLAM
  jfa-jdb: JFA-JDB
  seg-dnn: Seg.DNN

# The paper's systems, where they are not the defaults. This is apart from conf/, which users edit.
systems:
  paper: &paper
    aligner.lexicon: english
    aligner.features.kind: plp
    features.kind: plp
    extractor.kind: ivector
    backend.kind: plda
  phon-lda-cm: &phon-lda-cm {<<: *paper, backend.kind: lda}
  phon-cm: &phon-cm {<<: *paper, backend.kind: cosine}
  con-plda-cm: &con-plda-cm {<<: *paper, extractor.train_on: utterance}
  con-lda-cm: &con-lda-cm {<<: *con-plda-cm, backend.kind: lda}
  con-cm: &con-cm {<<: *con-plda-cm, backend.kind: cosine}
  phon-plda: {<<: *paper, fusion.weights: equal}
  phon-lda: {<<: *phon-lda-cm, fusion.weights: equal}
  phon: {<<: *phon-cm, fusion.weights: equal}
  con-plda: {<<: *con-plda-cm, fusion.weights: equal}
  con-lda: {<<: *con-lda-cm, fusion.weights: equal}
  con: &con {<<: *con-cm, fusion.weights: equal}
  text-in: {<<: *con, extractor.unit: utterance}
  gmm-ubm: &gmm-ubm
    {<<: *paper, extractor.kind: frames, extractor.unit: utterance, backend.kind: gmm, fusion.weights: equal}
  hilam: {<<: *gmm-ubm, extractor.unit: digit, backend.kind: hilam}
  per-digit: {<<: *paper, ubm.per_digit: true, ubm.components: 32, extractor.rank: 100, backend.plda_rank: 100}
  t8-gmm-ubm: {<<: [&more {training.sets: [bkg, dev], training.by_gender: true}, *gmm-ubm]}
  t8-con: {<<: [*more, *con-cm]}
  t8-con-lda: {<<: [*more, *con-lda-cm]}
  t8-con-plda: {<<: [*more, *con-plda-cm]}
  t8-phon: {<<: [*more, *phon-cm]}
  t8-phon-lda: {<<: [*more, *phon-lda-cm]}
  t8-phon-plda: {<<: [*more, *paper]}
