"""Remake the accuracy tables of README.md and the manual, each with the options behind it.

    .venv/bin/python utils/make_tables.py CORPORA [TABLE...]

CORPORA holds a folder for each corpus that docs/results.md describes. A table stands between the lines
<!-- table: NAME --> and <!-- end -->, and nothing else on a page is touched. Finished work is reused.
"""

import argparse
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from spkphon.arrays import Array
from spkphon.errors import exit_code, fault
from spkphon.evaluation.bootstrap import interval
from spkphon.evaluation.metrics import actual_costs, detection
from spkphon.evaluation.results import POOLED, Figures, Results, Selection, calibration_figures
from spkphon.evaluation.two_prompts import with_two_prompts
from spkphon.files import write_text
from spkphon.formats.ctm import agreement, read_ctm
from spkphon.formats.owned import Ledger
from spkphon.formats.text import read_table, read_text
from spkphon.pipeline.digests import Digests
from spkphon.pipeline.status import Status
from spkphon.pipeline.store import Store
from spkphon.recipe import recipe_folder
from spkphon.report import cells
from spkphon.report.claims import CLAIMS, Claim, overall_verdict, verdict
from spkphon.report.scored_trials import read_scored_trials_of
from spkphon.takes import Cuts

HYKE = ("hyke", "hyke-mismatched")
CORPORA = (*HYKE, "calls", "commands", "commands-mismatched")
MISMATCHED = ("hyke-mismatched", "calls", "commands-mismatched")
# Quoted from a build of the final system of Yao et al. with Kaldi 5.5.1172: dev, eval and pooled EER.
KALDI = {
    "Kaldi, PLDA (quoted)": {"hyke": (1.33, 5.71, 3.89), "hyke-mismatched": (3.47, 5.53, 4.53)},
    "Kaldi, cosine (quoted)": {"hyke": (0.40, 4.03, 2.36), "hyke-mismatched": (2.06, 4.24, 3.18)},
}
# Quoted from a separate script: the pooled EER of CAM++ by the best of three usual back ends, on each corpus.
CAMPLUS = 1.80, 2.57, 5.43, 0.83, 1.75

Options = tuple[str, ...]


def options(config: str, *assignments: str) -> Options:
    return "--config", f"conf/{config}.yaml", *(part for text in assignments for part in ("--set", text))


def systems_of(claims: Iterable[Claim]) -> list[str]:
    return list(dict.fromkeys(system for claim in claims for system in (claim.better, claim.worse)))


def only(claims: Iterable[Claim]) -> str:
    return f"only=[{','.join(systems_of(claims))}]"


SEEDS, FOLDS = "training.repeats=2", "corpus.folds=3"
HALF_SIZE = "ubm.components=128", "extractor.rank=200"
IN_FOLDS = [claim for claim in CLAIMS["yao2019"] if not claim.adds_dev]
WITH_DEV = [claim for claim in CLAIMS["yao2019"] if claim.adds_dev]
YAO = options("yao2019", only(IN_FOLDS), *HALF_SIZE, FOLDS, SEEDS)
YAO_WITH_DEV = options("yao2019", only(WITH_DEV), *HALF_SIZE, SEEDS)
NOVOSELOV = options("novoselov2014", only(CLAIMS["novoselov2014"]), "extractor.method=fast", FOLDS, SEEDS)
LATER = "jfa-jdb", "seg-dnn"
TABLE_9 = options("yao2019", f"only=[paper,{','.join(LATER)}]")
MAGHSOODI = options("best", "primary=maghsoodi", "only=[maghsoodi]")
PAPER = options("custom")
BEST = options("best", "only=[paper]")
NETWORK = "NETWORK.onnx"
PRETRAINED = options("pretrained", f"extractor.network={NETWORK}")
WORDS = (*options("custom"), "--stop-stage", "3")
TRIPHONES = (*options("custom", "aligner.lexicon=english"), "--stop-stage", "3")


@dataclass
class Bench:
    corpora: Path
    work: Path
    kaldi_ctm: Path
    network: Path
    passed_on: Options
    used: dict[Options, dict[str, None]] = field(default_factory=dict)
    """The options behind the table that is being made, and the corpora that each ran on."""
    _folders: dict[tuple[Options, str], Path] = field(default_factory=dict)

    def run(self, given: Options, corpus: str) -> Path:
        """The results' folder. All runs on one corpus share an experiment, and so its store."""
        self.used.setdefault(given, {})[corpus] = None
        if (given, corpus) not in self._folders:
            where = "--corpus", str(self.corpora / corpus), "--exp", str(self.work / corpus)
            print(shlex.join(["./run.sh", *given, *where]), flush=True)
            filled = (part.replace(NETWORK, str(self.network)) for part in given)
            command = [str(recipe_folder() / "run.sh"), *filled, *where, *self.passed_on]
            done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
            if done.returncode:
                raise fault(self.work / corpus, "that run failed", "Put right what it says; finished work is kept")
            self._folders[given, corpus] = Path(done.stdout.rpartition("Results: ")[2].rstrip("\n"))
        return self._folders[given, corpus]

    def results(self, given: Options, corpus: str) -> Results:
        return read_scored_trials_of(self.run(given, corpus))[0]

    def facts(self, given: Options, corpus: str, place: str) -> dict[str, Any]:
        """What a step recorded of its output."""
        name, store = Status(Ledger(self.run(given, corpus))).places[place]["name"], self.work / corpus / "store"
        if not (output := Store(store, Digests(store / ".digests")).find(name)):
            raise fault(store / name, "has changed since the run", "Make the table again")
        return output.record.facts


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = ("| " + " | ".join(row) + " |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *rest])


def code(names: Iterable[str]) -> list[str]:
    return [f"`{name}`" for name in names]


def eer(results: Results, system: str, name: str = POOLED) -> str:
    return cells.values("eer", [results.figures(system, Selection(name))])


def headline(bench: Bench) -> str:
    rows = [
        [title, *(f"{own[corpus][1]:.2f}" if corpus in own else "" for corpus in CORPORA)]
        for title, own in KALDI.items()
    ]
    for system, given in ("paper", PAPER), ("best", BEST):
        rows.append([f"`{system}`", *(eer(bench.results(given, corpus), system, "eval") for corpus in CORPORA)])
    return markdown(["Eval EER (%)", *code(CORPORA)], rows)


def relative_change(better: Figures, worse: Figures) -> tuple[float, Array]:
    """In percent of the second EER, with its replicates."""
    scale, drawn = 100 / worse.values["eer"], better.replicates["eer"] - worse.replicates["eer"]
    return scale * (better.values["eer"] - worse.values["eer"]), scale * drawn


def claim_row(claim: Claim, results: dict[str, Results]) -> list[str]:
    # Where the mismatch is simulated, no label says so: all trials of such a corpus count.
    corpora, claim = MISMATCHED if claim.channel else CORPORA, replace(claim, channel="")
    found = {corpus: pair for corpus in corpora if (pair := claim.figures(results[corpus]))}
    changes = {corpus: relative_change(better, worse) for corpus, (_, better, worse) in found.items()}
    verdicts = {corpus: verdict(*interval(drawn)) for corpus, (_, drawn) in changes.items()}
    shown = {
        corpus: ("{}" if verdicts[corpus] == "within noise" else "**{}**").format(f"{change:+.0f}")
        for corpus, (change, _) in changes.items()
    }
    # Two corpora of the same speakers get the same draws of them, so they do not count as independent.
    draws = min(len(drawn) for _, drawn in changes.values())
    low, high = interval(np.mean([drawn[:draws] for _, drawn in changes.values()], axis=0))
    mean = np.mean([change for change, _ in changes.values()])
    overall = f"{mean:+.0f} ({low:+.0f} to {high:+.0f})"
    decided = overall_verdict(low, high, verdicts.values())
    return [claim.text, *(shown.get(corpus, "") for corpus in CORPORA), overall, decided]


def claims_table(bench: Bench, *groups: tuple[Options, list[Claim]]) -> str:
    rows = []
    for given, claims in groups:
        results = {corpus: bench.results(given, corpus) for corpus in CORPORA}
        paired = {corpus: with_two_prompts(own) for corpus, own in results.items()}
        rows += [claim_row(claim, paired if claim.two_prompts else results) for claim in claims]
    return markdown(["Change in EER (%)", *code(CORPORA), "Mean", "Verdict"], rows)


def error_rates(bench: Bench, given: Options, systems: Iterable[str]) -> str:
    found = [bench.results(given, corpus) for corpus in CORPORA]
    rows = [[f"`{system}`", *(eer(own, system) for own in found)] for system in systems]
    return markdown(["Pooled EER (%)", *code(CORPORA)], rows)


def yao(bench: Bench) -> str:
    claims = claims_table(bench, (YAO, IN_FOLDS), (YAO_WITH_DEV, WITH_DEV))
    return f"{claims}\n\n{error_rates(bench, YAO, systems_of(IN_FOLDS))}"


def novoselov(bench: Bench) -> str:
    claims = CLAIMS["novoselov2014"]
    systems = sorted(system for system in systems_of(claims) if system.endswith("-zt"))
    return f"{claims_table(bench, (NOVOSELOV, claims))}\n\n{error_rates(bench, NOVOSELOV, systems)}"


def other_authors(bench: Bench) -> str:
    rows = [
        [f"`{system}`", *(eer(bench.results(given, corpus), system) for corpus in CORPORA)]
        for given, systems in ((TABLE_9, ("paper", *LATER)), (MAGHSOODI, ("maghsoodi",)))
        for system in systems
    ]
    return markdown(["EER on dev and eval pooled (%)", *code(CORPORA)], rows)


def against_kaldi(bench: Bench) -> str:
    found = [bench.results(PAPER, corpus) for corpus in HYKE]
    rows = [[title, *(f"{own[corpus][2]:.2f}" for corpus in HYKE)] for title, own in KALDI.items()]
    rows.append(["`paper`", *(cells.with_interval("eer", own.figures("paper", Selection(POOLED))) for own in found)])
    return markdown(["EER on dev and eval pooled (%)", *code(HYKE)], rows)


def centres_near_kaldi(bench: Bench, given: Options) -> str:
    folder, sets = bench.run(given, "hyke"), ("bkg", "dev", "eval")
    ids = np.array([key for name in sets for key in read_table(folder / "data" / name / "text")])
    ours, theirs = (
        Cuts.joined(read_ctm(own / f"{name}.ctm", ids, list("0123456789")) for name in sets)
        for own in (folder / "ali", bench.kaldi_ctm)
    )
    return f"{agreement(ours, theirs)['centres_within_100ms']:.1f}"


def alignment(bench: Bench) -> str:
    aligners = WORDS, TRIPHONES
    rows = [["Digit centres within 100 ms of Kaldi's on `hyke` (%)", *(centres_near_kaldi(bench, a) for a in aligners)]]
    for corpus in "hyke", "an4":
        rates = (bench.facts(given, corpus, "ali")["wer"] for given in aligners)
        rows.append([f"WER on `{corpus}`, dev/eval (%)", *("{dev:.2f}/{eval:.2f}".format(**own) for own in rates)])
    return markdown(["Measure", "Whole words", "Triphones"], rows)


def best(bench: Bench) -> str:
    found = [bench.results(BEST, corpus) for corpus in CORPORA]
    pairs = [[own.figures(system, Selection("eval")) for system in ("best", "paper")] for own in found]
    others = [system for system in found[0].scores if system not in ("best", "paper")]
    rows = [["`best` minus `paper`", *(cells.difference(ours, theirs)[0] for ours, theirs in pairs if ours and theirs)]]
    rows += [[f"`{system}`", *(eer(own, system, "eval") for own in found)] for system in others]
    return markdown(["Eval EER (%)", *code(CORPORA)], rows)


def calibration(bench: Bench) -> str:
    rows = []
    for system in "paper", "best":
        trials = [bench.results(BEST, corpus).selected(system, Selection("eval")) for corpus in CORPORA]
        rows.append(
            [
                f"`{system}`",
                *("{cllr:.3f} / {min_cllr:.3f}".format(**calibration_figures(*own)) for own in trials if own),
            ]
        )
    return markdown(["Cllr / min Cllr on eval", *code(CORPORA)], rows)


def costs(results: Results, system: str) -> str:
    trials = results.selected(system, Selection("eval"))
    return "{act_dcf08:.3f} / {min_dcf08:.3f}".format(**actual_costs(*trials), **detection(*trials)) if trials else ""


def pretrained(bench: Bench) -> str:
    found = [bench.results(PRETRAINED, corpus) for corpus in CORPORA]
    systems = "pretrained", "network-utterance", "network-digits", "best", "best-pretrained"
    pooled = [["CAM++ (quoted)", *(f"{value:.2f}" for value in CAMPLUS)]]
    pooled += [[f"`{system}`", *(eer(own, system) for own in found)] for system in systems]
    on_eval = [
        ["EER (%)", *(eer(own, systems[-1], "eval") for own in found)],
        ["actDCF08 / minDCF08", *(costs(own, systems[-1]) for own in found)],
    ]
    tables = ("EER on dev and eval pooled (%)", pooled), ("`best-pretrained` on eval", on_eval)
    return "\n\n".join(markdown([title, *code(CORPORA)], rows) for title, rows in tables)


TABLES: dict[str, tuple[str, Callable[[Bench], str]]] = {
    "headline": ("README.md", headline),
    "kaldi": ("docs/results.md", against_kaldi),
    "yao": ("docs/results.md", yao),
    "novoselov": ("docs/results.md", novoselov),
    "others": ("docs/results.md", other_authors),
    "alignment": ("docs/results.md", alignment),
    "best": ("docs/best.md", best),
    "calibration": ("docs/best.md", calibration),
    "pretrained": ("docs/pretrained.md", pretrained),
}


def with_table(page: Path, name: str, table: str) -> str:
    """The page's text, with `table` between its markers."""
    start, end = f"<!-- table: {name} -->\n", "<!-- end -->"
    between = re.compile(f"(?<={re.escape(start)})(?:(?!<!-- table:).)*?(?={end})", re.DOTALL)
    text, count = between.subn(lambda _: table, read_text(page))
    if count != 1:
        raise fault(page, f"has not just one place for the table '{name}'", f"Put it between {start.strip()} and {end}")
    return text


def remake(bench: Bench, names: Sequence[str], pages: Path) -> None:
    for name in names:  # before hours of work
        if name not in TABLES:
            raise fault(name, "there is no such table", f"Choose from {', '.join(TABLES)}")
        with_table(pages / TABLES[name][0], name, "")
    if "alignment" in names and not bench.kaldi_ctm.is_dir():
        raise fault(bench.kaldi_ctm, "does not exist", "Give Kaldi's alignments of hyke with --kaldi-ctm")
    if "pretrained" in names and not bench.network.is_file():
        raise fault(bench.network, "does not exist", "Give an ONNX export of CAM++ with --network")
    for name in names:
        bench.used.clear()
        page, make = TABLES[name]
        table = make(bench)
        commands = "".join(
            f"    ./run.sh {shlex.join(given)} --corpus CORPUS"
            + f"    # {', '.join(corpora)}" * (len(corpora) < len(CORPORA))
            + "\n"
            for given, corpora in bench.used.items()
        )
        write_text(pages / page, with_table(pages / page, name, f"\n{table}\n\n{commands}\n"))
        print(f"Remade '{name}' in {page}.", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("corpora", type=Path, metavar="CORPORA")
    add("tables", nargs="*", metavar="TABLE", help=f"{', '.join(TABLES)} (default: all)")
    add("--work", type=Path, default=Path("exp/tables"), help="folder for the experiments (default: %(default)s)")
    add("--kaldi-ctm", type=Path, help="Kaldi's {bkg,dev,eval}.ctm of hyke (default: CORPORA/../peer/hyke)")
    add("--network", type=Path, help="CAM++ as ONNX (default: CORPORA/../peer/campplus.onnx)")
    add("--pages", type=Path, default=recipe_folder(), help="the checkout whose pages to change (default: this one)")
    add("--nj", help="as for run.sh")
    given = parser.parse_intermixed_args()
    corpora = given.corpora.resolve()
    kaldi_ctm = given.kaldi_ctm or corpora.parent / "peer" / "hyke"
    network = (given.network or corpora.parent / "peer" / "campplus.onnx").resolve()
    bench = Bench(corpora, given.work.resolve(), kaldi_ctm, network, ("--nj", given.nj) if given.nj else ())
    return exit_code(lambda: remake(bench, given.tables or list(TABLES), given.pages))


if __name__ == "__main__":
    sys.exit(main())
