# Error against the rank of the T-matrix, over three seeds. The report gets a table, sweep.csv and sweep.pdf.
extends: ../custom.yaml
sweep: {key: extractor.rank, values: [100, 200, 400]}
training: {repeats: 3}
