"""The SVM back end's settings and impostors (Novoselov et al., Section 4.3). svm_scorer.py does the scoring."""

import numpy as np
from pydantic import Field

from spkphon.arrays import groups, seeded
from spkphon.backend.back_end_kind import BackEndData, BackEndKind
from spkphon.backend.svm_scorer import SvmScorer, passphrases
from spkphon.errors import SpkphonError
from spkphon.work import Work


class SvmKind(BackEndKind):
    """NAP, then a linear SVM for each model and each set of prompted words."""

    kind: str = "svm"
    nap: int = Field(50, ge=0)
    """Nuisance directions."""
    svm_cost: float = Field(10, gt=0)
    """C, for supervectors scaled to unit total variance."""
    impostors: int = Field(1200, ge=2, le=5000)
    """A ceiling on the SVMs' background passphrases."""

    def train(self, data: BackEndData, work: Work) -> SvmScorer:
        self.require_speakers(data)
        everyone = list(groups(data.speakers))
        share = max(2, self.impostors // len(everyone))
        chosen = seeded("impostors", seed=data.seed).permutation(len(everyone))[: max(2, self.impostors // share)]
        impostors, owners = [], []
        for speaker, takes in (everyone[place] for place in sorted(chosen)):
            phrases, known = passphrases(data.takes[takes](), len(data.vocabulary))
            if known.all():
                impostors.append(phrases[np.sort(seeded(speaker, seed=data.seed).permutation(len(phrases))[:share])])
                owners += [data.speaker_ids[speaker]] * len(impostors[-1])
        if len(impostors) < 2:
            raise SpkphonError("backend.kind svm needs 2 training speakers who say every word. Add speakers to bkg.")
        nap = work.size("nap_dim", self.nap, (len(owners) - len(impostors)) // 2)
        return SvmScorer(np.concatenate(impostors), np.array(owners), np.ones(len(owners), bool), nap, self.svm_cost)
