"""The papers' claims, each tested on this corpus as a paired difference of two systems."""

from spkphon.evaluation.results import POOLED, Selection
from spkphon.report import cells
from spkphon.report.context import Context
from spkphon.report.table import Section, Table

# Each claim is that the first system has a lower EER than the second.
_YAO = {
    "GMM-UBM beats text-independent i-vectors": ("gmm-ubm", "text-in"),
    "Scoring by digit beats GMM-UBM": ("con", "gmm-ubm"),
    "Training T on digits helps": ("phon", "con"),
    "LDA helps": ("phon-lda", "phon"),
    "PLDA beats LDA": ("phon-plda", "phon-lda"),
    "Confidence weights help": ("paper", "phon-plda"),
    "The final system beats GMM-UBM": ("paper", "gmm-ubm"),
    "One system beats ten subsystems": ("paper", "per-digit"),
    "More speakers with gender-dependent models help": ("t8-phon-plda", "paper"),
    "The Table 8 system beats HiLAM": ("t8-phon-plda", "hilam"),
}


def section(context: Context) -> Section:
    rows = []
    for claim, systems in _YAO.items() if "yao2019" in context.config.report.tables else ():
        for name in POOLED, "eval":
            first, second = (context.results.figures(system, Selection(name)) for system in systems)
            if first and second:
                test = first.minus(second)
                verdict = "holds" if test.high < 0 else "reversed" if test.low > 0 else "within noise"
                rows.append([claim, name, *cells.difference(first, second), verdict])
                break
    header = ["Claim", "Set", "EER difference", "p", "Here"]
    note = "Paired bootstrap, both genders; negative bears the claim out."
    return Section("Claims", [], [Table("The paper's claims on this corpus", header, rows, note)])
