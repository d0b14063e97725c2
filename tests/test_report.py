"""Reports made from invented scores: names follow settings, quoted figures carry departures, and LaTeX compiles."""

import csv
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from spkphon.config.load import load_config
from spkphon.corpora.index import Index, Trials
from spkphon.report import departures
from spkphon.report.compare import compare
from spkphon.report.contents import write_report
from spkphon.report.latex import latex_file
from spkphon.report.naming import method
from spkphon.report.table import Table
from spkphon.sharding import in_series
from spkphon.takes import Cuts

EACH, RECORDINGS = 6, 11


def corpus(**traits):
    """Three sets of six men, each enrolled on one recording and tried against ten of everyone in his set."""
    rows = np.arange(3 * EACH * RECORDINGS)
    speaker, names = rows // RECORDINGS, np.array(["bkg", "dev", "eval"])
    trials = {}
    for number, name in enumerate(names.tolist()):
        own = rows[speaker // EACH == number]
        enrolled, tests = own[own % RECORDINGS == 0], own[own % RECORDINGS > 0]
        model, test = np.repeat(np.arange(EACH), len(tests)), np.tile(tests, EACH)
        models = [f"model{row}" for row in enrolled]
        trials[name] = Trials(
            name, models, enrolled, np.ones(EACH, int), model, test, speaker[enrolled[model]] == speaker[test]
        )
    zeros, blank = np.zeros(len(rows), int), np.full(len(rows), "")
    ids, speakers = np.char.add("u", rows.astype(str)), np.char.add("s", speaker.astype(str))
    audio = [], zeros, zeros, zeros, zeros, zeros, zeros + 1
    labels = ids, speakers, np.full(len(rows), "m"), names[speaker // EACH], blank, blank
    index = Index(*labels, *audio, ["a", "b"], zeros, zeros + 1, 8000, trials, [], False, False, None, "")
    return replace(index, **traits)


def report(folder, config, *assignments, index=None, folded=(), only=(), facts=None, doubts=()):
    """Returns results.md and the scores. Each system is better than the one before it."""
    config, index = load_config(config, ["report.replicates=100", *assignments]), index or corpus()
    config = config.model_copy(update={"systems": {name: config.systems[name] for name in only or config.systems}})
    rng, lists = np.random.default_rng(0), [name for name in index.trials if name != "bkg" or folded]
    noise = {name: rng.normal(size=len(index.trials[name].test)) for name in lists}
    scores = {
        system: {name: noise[name] + (1 + place) * index.trials[name].target for name in lists}
        for place, system in enumerate(config.systems)
    }
    folds = sum((index.sets == name) * number for number, name in enumerate(folded, 1)) + np.zeros(len(index.ids), int)
    (folder / "report").mkdir(parents=True)
    given = {"config": config, "index": index, "folds": folds, "scores": scores, "facts": facts or {}}
    empty = {"warnings": [], "repeats": {}, "cuts": Cuts.joined([]), "suspects": [], "times": {}}
    write_report(folder / "report", name="x", doubts=list(doubts), mapper=in_series, **given, **empty)
    return (folder / "report/results.md").read_text(), scores


def rows_of(page, title):
    table = page.split(f"### {title}")[1].split("\n\n")[1]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


@pytest.mark.parametrize(("config", "paper"), [("rsr2015", "yao2019"), ("novoselov2014", "novoselov2014")])
def test_the_shipped_systems_are_the_papers(config, paper):
    systems, published = load_config(f"conf/{config}.yaml").systems, departures.published(paper)
    for name, stated in published["systems"].items():
        assert not list(departures.changes(systems[name], stated)), name
        assert published.get("names", {}).get(name) in (None, method(systems[name]))


def test_the_report_opens_with_the_answer(tmp_path):
    facts = {"paper": [{"notes": ["ivector_rank is capped from 150 to 90, since."], "calibrated": False}]}
    page, _ = report(tmp_path, "conf/demo.yaml", "backend.kind=lda", facts=facts, doubts=["a and b may be one person"])
    opening = page.split("<details>")[0]
    assert [row[:2] for row in rows_of(opening, "Error rates on eval")] == [
        ["phon-lda-cm", "Spk-phon./phon. + LDA, cm"],
        ["phon-cm", "Spk-phon./phon. + cm"],
        ["paper", "Spk-phon./phon. + LDA, cm"],
    ]
    assert opening.count("###") == 1 and "PLDA" not in page
    assert all(words in opening for words in ("eer.png", "lists 1 doubt", "from 150 to 90 in paper", "Not calibrated"))
    assert all((tmp_path / f"report/{plot}.pdf").read_bytes().startswith(b"%PDF") for plot in ("eer", "det"))


@pytest.mark.parametrize(
    ("traits", "assignment", "named", "rows"),
    [
        ({}, "ubm.components=8", "other corpus, other settings", 3),
        ({"published_counts": True}, "corpus.rsr2015.trials_from_names=true", "partial copy, trials made from", 4),
        ({"published_counts": True}, "backend.kind=lda", "not the paper's system", 2),
        ({"published_counts": True}, "training.by_gender=true", "not the paper's system", 2),
    ],
)
def test_a_quoted_figure_never_stands_without_the_departures(tmp_path, traits, assignment, named, rows):
    page, _ = report(tmp_path, "conf/rsr2015.yaml", assignment, index=corpus(**traits), only=["phon-plda", "paper"])
    own = rows_of(page, "Table 7")[3:]
    assert [row[3] for row in own] == ["ours", "95% interval", "quoted", "difference"][:rows]
    assert all(named in row[-1] for row in own[2:] or own[:1])
    assert ("Confidence weights help" in page) == (rows > 2)
    for name in "index.html", "tables.tex":
        assert named in (tmp_path / "report" / name).read_text().replace("&#39;", "'")


def test_a_capped_size_is_marked_wherever_a_sweep_shows_it(tmp_path):
    facts = {"paper+rank-500": [{"notes": ["ivector_rank is capped from 500 to 472, since."]}]}
    page, _ = report(tmp_path, "conf/custom.yaml", "sweep=extractor.rank=5,500", facts=facts)
    assert [row[0] for row in rows_of(page, "Sweep on eval")] == ["5", "500 (capped: 472)"]
    assert "its eval figure is optimistic" in (tmp_path / "report/tables.tex").read_text()
    with (tmp_path / "report/sweep.csv").open() as file:
        assert {row["value"]: row["capped_to"] for row in csv.DictReader(file)} == {"5": "", "500": "472"}


def test_with_folds_thresholds_are_tried_on_the_other_folds(tmp_path):
    page, scores = report(tmp_path, "conf/custom.yaml", folded=["bkg", "dev", "eval"])
    assert "Error rates on all folds" in page and "Where paper errs on the folds" in page
    trials, accepted = corpus().trials, []
    for name, own in scores["paper"].items():
        others = np.concatenate([s[~trials[other].target] for other, s in scores["paper"].items() if other != name])
        accepted += list(own[~trials[name].target] > np.sort(others)[-31])  # 5% of 600
    assert float(rows_of(page, "Thresholds")[0][3]) == pytest.approx(100 * np.mean(accepted), abs=0.01)


def test_compare_labels_rows_by_what_differs(tmp_path):
    report(tmp_path / "a", "conf/custom.yaml")
    report(tmp_path / "b", "conf/custom.yaml", "backend.kind=lda", "ubm.components=8")
    compare([str(tmp_path / "a"), str(tmp_path / "b")], False, tmp_path / "out")
    with (tmp_path / "out/results.csv").open() as file:
        first, second = (row for row in csv.DictReader(file) if row["set"] == "eval")
    assert first["label"] == "ubm.components=256, backend.kind=plda"
    assert second["label"] == "ubm.components=8, backend.kind=lda"
    assert (first["p"], float(second["eer_minus_first"]), float(second["p"])) == ("", 0, 1)


def test_the_lowest_figure_of_each_gender_is_bold():
    rows = [["a", "10.00/2.00"], ["b", "9.00/3.00 (1.00)"], ["quoted", "1.00/1.00"]]
    latex = latex_file([Table("T", ["", "EER"], rows, errors=[1], rivals=[[0, 1]])], "")
    assert re.findall(r"textbf\{(.*?)\}", latex) == ["2.00", "9.00"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("main", ["tables", "paper"])
def test_latex_compiles_alone_and_within_a_paper(tmp_path, main):
    rows = [["[x]*", r"\input{x}$&_|%#^~<>", "صفر é ð \x01 " * 9], ["*", "", "1.00"]] * 40
    tables = [Table("Table 1: a_b", ["A", "é", "五"], rows, "50% 五"), *[Table("Again", ["A"], [["1"]])] * 70]
    (tmp_path / "tables.tex").write_text(latex_file(tables, "synthetic"))
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{tables}After.\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", main]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", text=True)
    assert done.returncode == 0 and "Output written" in done.stdout, done.stdout[-2000:]
    labels = re.findall(r"\\label\{(.*?)\}", (tmp_path / "tables.tex").read_text())
    assert len(labels) == len(set(labels)) > 71
