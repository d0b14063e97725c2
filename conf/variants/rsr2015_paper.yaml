# Only the final system of rsr2015.yaml, which then reuses all that this has made.
corpus: {kind: rsr2015, leave_out: [silent, missing]}
aligner: {lexicon: english}
systems: {paper: {}}
