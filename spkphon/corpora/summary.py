"""What stage 0 and `spkphon validate` say about a sound corpus."""

import numpy as np

from spkphon.corpora.index import Index
from spkphon.errors import plural

GENDER_WORDS = {"m": "male", "f": "female", "": "all"}
SYNTHETIC = "This is synthetic speech. Its figures say nothing about RSR2015 or any real voices."
# Yao et al., Table 2: targets and nontargets.
PUBLISHED_TRIALS = {
    ("dev", "m"): (5154, 251310),
    ("dev", "f"): (5061, 232806),
    ("eval", "m"): (6120, 342720),
    ("eval", "f"): (5283, 253584),
}


def trial_counts(index: Index, name: str, gender: str) -> tuple[int, int]:
    trials = index.trials[name]
    target = trials.target[index.model_genders(trials) == gender]
    return int(target.sum()), int((~target).sum())


def summary(index: Index, warnings: list[str]) -> list[str]:
    lines = [SYNTHETIC] * index.synthetic + [f"{index.rate} Hz; words: {' '.join(index.vocabulary)}"]
    for name in index.set_names:
        rows = index.rows([name])
        totals = len(np.unique(index.speakers[rows])), len(rows), int(index.word_counts[rows].sum())
        sizes = ", ".join(map(plural, totals, ("speaker", "utterance", "digit")))
        lines.append(f"{name}: {sizes}, {index.seconds[rows].sum() / 60:.1f} min")
    for name in index.trials:
        for gender in (index.gender_names or [""]) if name != "bkg" else []:
            counts = trial_counts(index, name, gender)
            line = "{} trials, {}: {:,} target, {:,} nontarget".format(name, GENDER_WORDS[gender], *counts)
            if index.published_counts and (published := PUBLISHED_TRIALS.get((name, gender))):
                verdict = "the same" if counts == published else "different"
                line += " (Table 2, quoted: {:,} and {:,}; {})".format(*published, verdict)
            lines.append(line)
        if name != "bkg" and index.gender_names and any(counts := trial_counts(index, name, "")):
            lines.append("{} trials, no gender: {:,} target, {:,} nontarget".format(name, *counts))
    return lines + index.notes + [f"warning: {warning}" for warning in warnings]
