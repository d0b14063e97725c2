extends: conf/custom.yaml
aligner: {lexicon: english, gaussians: 300}
ubm: {components: 16}
extractor: {rank: 30, iterations: 4}
report: {replicates: 100}
