"""The papers' claims, each tested on this corpus as a paired difference of two systems."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from spkphon.corpora.summary import GENDER_WORDS
from spkphon.evaluation.results import CHANNELS, POOLED, Figures, Results, Selection
from spkphon.evaluation.two_prompts import with_two_prompts
from spkphon.report import cells, departures
from spkphon.report.context import Context
from spkphon.report.departures import Departures
from spkphon.report.table import Section, Table


@dataclass(frozen=True)
class Claim:
    """That the system `better` has a lower EER than the system `worse`."""

    text: str
    better: str
    worse: str
    two_prompts: bool = False
    channel: str = ""
    adds_dev: bool = False
    """It is about training on dev too, which folds do for every system."""

    def figures(self, results: Results) -> tuple[str, Figures, Figures] | None:
        """The set and both systems' figures: on all scored sets together, or on eval if one trained on dev."""
        if self.adds_dev and "bkg" in results.facts:
            return None
        for name in POOLED, "eval":
            selection = Selection(name, channel=self.channel)
            better, worse = results.figures(self.better, selection), results.figures(self.worse, selection)
            if better and worse:
                return name, better, worse
        return None


CLAIMS = {
    "yao2019": [
        Claim("GMM-UBM beats text-independent i-vectors", "gmm-ubm", "text-in"),
        Claim("Scoring by digit beats GMM-UBM", "con", "gmm-ubm"),
        Claim("Training T on digits helps", "phon", "con"),
        Claim("LDA helps", "phon-lda", "phon"),
        Claim("PLDA beats LDA", "phon-plda", "phon-lda"),
        Claim("Confidence weights help", "paper", "phon-plda"),
        Claim("The final system beats GMM-UBM", "paper", "gmm-ubm"),
        Claim("One system beats ten subsystems", "paper", "per-digit"),
        Claim("More speakers with gender-dependent models help", "t8-phon-plda", "paper", adds_dev=True),
        Claim("The Table 8 system beats HiLAM", "t8-phon-plda", "hilam", adds_dev=True),
    ],
    "novoselov2014": [
        Claim("HMM-MAP beats GMM-MAP", "hmm-map-zt", "gmm-map-zt"),
        Claim("State-GMM-MAP beats GMM-MAP, on two prompts", "state-map-zt", "gmm-map-zt", two_prompts=True),
        Claim("State-GMM-JFA beats GMM-MAP, on two prompts", "state-jfa-zt", "gmm-map-zt", two_prompts=True),
        Claim("State-GMM-MAP beats HMM-MAP", "state-map-zt", "hmm-map-zt"),
        Claim("State-GMM-JFA beats HMM-MAP", "state-jfa-zt", "hmm-map-zt"),
        Claim("ZT-norm beats S-norm for State-GMM-MAP", "state-map-zt", "state-map-s"),
        Claim("ZT-norm beats S-norm for State-GMM-JFA", "state-jfa-zt", "state-jfa-s"),
        Claim("Under channel mismatch, MAP beats JFA", "state-map-zt", "state-jfa-zt", channel="mismatched"),
    ],
}
_AUTHORS = {"yao2019": "Yao et al.", "novoselov2014": "Novoselov et al."}
_BASELINE = "gmm-map-zt"
_BY_DIGIT = ("hmm-map-zt", "state-map-zt", "state-jfa-zt")


def verdict(low: float, high: float) -> str:
    """From the interval of the first system's EER minus the second's."""
    return "holds" if high < 0 else "reversed" if low > 0 else "within noise"


def overall_verdict(low: float, high: float, of_corpora: Iterable[str]) -> str:
    """From the interval of the mean difference over several corpora, and the verdict on each."""
    of_mean = verdict(low, high)
    if {"holds", "reversed"} <= {of_mean, *of_corpora}:
        return "depends on the corpus"
    return "not shown" if of_mean == "within noise" else of_mean


def _is_the_papers(context: Context, paper: str, system: str) -> bool:
    """A system that has kept only its name can say nothing about a claim."""
    return system in context.config.systems and not Departures.of(context, paper, system).is_other_system


def _tested(context: Context, paper: str, paired: Results) -> Table:
    rows, tested = [], []
    for claim in CLAIMS[paper]:
        found = claim.figures(paired if claim.two_prompts else context.results)
        if found and all(_is_the_papers(context, paper, system) for system in (claim.better, claim.worse)):
            tested += [claim.better, claim.worse]
            name, better, worse = found
            test, systems = better.minus(worse), f"{claim.better} minus {claim.worse}"
            rows.append([claim.text, systems, name, *cells.difference(better, worse), verdict(test.low, test.high)])
    header = ["Claim", "Systems", "Set", "EER difference", "p", "Here"]
    note = "Paired bootstrap, all speakers together; negative bears the claim out. "
    note += departures.note(context, paper, tested)
    return Table(f"The claims of {_AUTHORS[paper]} on this corpus", header, rows, note)


def _conditions(paired: Results) -> list[Selection]:
    """Of eval, or the list derived from it: each channel's text-prompted trials, or all where most say every word."""
    conditions = {
        name: "prompted" if 2 * facts.says_every_word.sum() < len(facts.target) else ""
        for name in ("eval", "eval-derived")
        if (facts := paired.facts.get(name))
    }
    found = []
    for channel in CHANNELS:
        choices = (Selection(name, "", channel, condition) for name, condition in conditions.items())
        if first := next((own for own in choices if paired.selected(_BASELINE, own)), None):
            found += [replace(first, gender=gender) for gender in paired.genders]
    return found


def _two_prompts(context: Context, paired: Results) -> Table:
    results, rows = context.results, []
    systems = [system for system in (_BASELINE, *_BY_DIGIT) if _is_the_papers(context, "novoselov2014", system)]
    for selection in _conditions(paired):
        baseline = paired.figures(_BASELINE, selection)
        for system in systems if _BASELINE in systems else []:
            one, two = results.figures(system, selection), paired.figures(system, selection)
            if not (baseline and one and two):
                continue
            base = baseline.values["eer"]
            gain = f"{100 * (1 - two.values['eer'] / base):.0f}%" if base else cells.ABSENT
            versus = ["", "", ""] if system == _BASELINE else [gain, *cells.difference(two, baseline)]
            condition = f"{selection.set}, {selection.channel} channel, {GENDER_WORDS[selection.gender]}"
            rates = cells.number("eer", one.values["eer"]), cells.with_interval("eer", two)
            rows.append([condition, system, f"{two.targets:,} / {two.nontargets:,}", *rates, *versus])
    header = ["Trials", "System", "Target / nontarget", "EER, one prompt", "EER, two prompts"]
    note = (
        "A trial here is the mean score of two tests of one speaker against one model (Section 4.4); the last of an odd"
        " number is left out. The paper's baseline joins the two recordings instead. Its gain for State-GMM-JFA is"
        " 44% (quoted: men, matched channel, private data). " + departures.note(context, "novoselov2014", systems)
    )
    return Table("Two prompts a trial", [*header, "Gain over GMM-MAP", "EER difference", "p"], rows, note)


def section(context: Context) -> Section:
    papers, results = context.config.report.tables, context.results
    if "novoselov2014" not in papers:
        return Section("Claims", [], [_tested(context, paper, results) for paper in papers])
    paired = with_two_prompts(results)
    return Section(
        "Claims", [], [*(_tested(context, paper, paired) for paper in papers), _two_prompts(context, paired)]
    )
