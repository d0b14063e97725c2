# Quoted from Novoselov, Pekhovsky, Shulipa and Sholokhov (2014), ICASSP.
# EERs (%) of men on private Wells Fargo data, global and then text-prompted. In each: matched channel with ZT-norm
# and with S-norm, then the same with mismatched channel.
tables:
  gmm-map:   ["Table 1: GMM-MAP",       1.10 1.00 2.00 1.92, 5.03 5.04 11.61 11.25]
  hmm-map:   ["Table 2: HMM-MAP",       0.79 0.80 2.03 2.04, "- - - -"]
  state-map: ["Table 3: State-GMM-MAP", 0.63 0.65 1.44 1.44, 2.92 3.15 6.70 6.86]
  state-jfa: ["Table 4: State-GMM-JFA", 0.61 0.63 1.55 1.58, 2.80 2.95 8.00 8.35]

# The paper's systems, where they are not the defaults. This is apart from conf/, which users edit.
systems:
  state-map-zt: &state-map
    aligner.features.kind: plp
    features.kind: mfcc
    features.cepstra: 13
    features.bands: 26
    features.window_ms: 16
    features.shift_ms: 8
    features.deltas: 1
    features.normalise: mean
    segmentation.kind: dtw
    ubm.per_digit: true
    ubm.components: 16
    extractor.kind: supervector
    extractor.relevance: 4
    backend.kind: svm
    backend.nap: 50
    normalisation.kind: zt
    fusion.weights: equal
  gmm-map-zt: &gmm-map
    {<<: *state-map, segmentation.kind: vad, ubm.per_digit: false, ubm.components: 64, extractor.unit: utterance}
  hmm-map-zt: &hmm-map {<<: *state-map, segmentation.kind: hmm, ubm.adapted: true, extractor.kind: hmm_supervector}
  state-jfa-zt: &state-jfa {<<: *state-map, extractor.kind: eigenvoice, extractor.rank: 300}
  gmm-map-s: {<<: *gmm-map, normalisation.kind: svm_s}
  hmm-map-s: {<<: *hmm-map, normalisation.kind: svm_s}
  state-map-s: {<<: *state-map, normalisation.kind: svm_s}
  state-jfa-s: {<<: *state-jfa, normalisation.kind: svm_s}
