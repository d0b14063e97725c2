"""Repeats over seeds, sweeps, and trials of two prompts."""

import csv
import json
import runpy
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from helpers import REPO, TINY, corpus_of, made, results, run, scores, sets, spkphon

from spkphon.backend.calibration import FLOOR
from spkphon.config.load import load_config
from spkphon.errors import SpkphonError
from spkphon.evaluation.bootstrap import over_seeds
from spkphon.evaluation.results import Results, Selection, TrialFacts
from spkphon.evaluation.two_prompts import with_two_prompts
from spkphon.folders.corpus_dirs import Description
from spkphon.pipeline.outline import Outline


def facts_of(speakers, tests_each, rng):
    model, test = (grid.ravel() for grid in np.meshgrid(np.arange(speakers), np.arange(speakers * tests_each)))
    order = rng.permutation(len(model))
    model, test = model[order], test[order]
    owner, count = test // tests_each, len(model)
    same = np.zeros(count, np.int8)
    return TrialFacts(model == owner, model, owner, np.full(count, ""), same, same > 0, same + 5, "key", model, test)


def test_the_spread_of_seeds_has_the_variance_of_their_mean():
    values = np.array([4.65, 4.17, 4.4, 5.0])
    drawn = over_seeds(values, np.repeat(values[:, None], 20_000, axis=1))
    assert drawn.mean() == pytest.approx(values.mean(), abs=0.01)
    assert drawn.std() == pytest.approx(values.std(ddof=1) / 2, rel=0.03)


def test_a_gain_that_one_seed_shows_is_noise_if_the_next_undoes_it():
    rng = np.random.default_rng(0)
    facts = facts_of(30, 8, rng)
    noise = rng.standard_normal(len(facts.target))
    good, fair, poor = ({"eval": noise + gap * facts.target} for gap in (3, 2, 1.5))

    def difference(repeats):
        found = Results({"eval": facts}, {"a": good, "b": fair}, 300, {}, repeats)
        return found.figures("a", Selection("eval")).minus(found.figures("b", Selection("eval")))

    assert difference({}).high < 0
    assert difference({"a": [poor], "b": [fair]}).low < 0 < difference({"a": [poor], "b": [fair]}).high
    assert difference({"a": [fair], "b": [poor]}).high < 0  # a seed that harms both alike hides nothing


def test_two_prompts_average_neighbouring_tests_of_one_speaker():
    rng = np.random.default_rng(1)
    facts = facts_of(4, 5, rng)
    facts.channel = (facts.test % 5 == 1).astype(np.int8)
    raw = rng.standard_normal(len(facts.target))
    raw[(facts.model == 0) & (facts.test == 0)] = FLOOR
    met = defaultdict(list)
    for row in np.argsort(facts.test):
        met[facts.model[row], facts.test_speaker[row], facts.channel[row]].append(raw[row])
    expected = [
        (model, speaker, FLOOR if FLOOR in pair else np.mean(pair))
        for (model, speaker, _), own in met.items()
        for pair in zip(own[::2], own[1::2])
    ]
    paired = with_two_prompts(Results({"eval": facts}, {"a": {"eval": raw}}, 100))
    found = paired.facts["eval"]
    assert sorted(zip(found.model, found.test_speaker, paired.scores["a"]["eval"])) == sorted(expected)
    assert len(expected) == 32 and (found.target == (found.model == found.test_speaker)).all()


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("extractor.rnk=1,2", "The nearest is 'rank'"),
        ("extractor.rank=1,x", "extractor.rank is 'x'"),
        ("extractor.rank=100", "at least two values"),
        ("extractor.rank=10,010", "the same system at 10 and at 010"),
        ("backend.svm_cost=1,2", "the same system at 1 and at 2"),
        ("backend.kind=lda,gmm", "goes with extractor.kind frames"),
        ("corpus.seed=1,2", "cannot be swept"),
    ],
)
def test_a_bad_sweep_is_refused(sweep, message):
    with pytest.raises(SpkphonError, match=f"^--sweep {sweep}: .*{message}"):
        load_config("conf/custom.yaml", [f"sweep={sweep}"])


def test_a_sweep_and_repeats_reach_every_part_of_a_fusion():
    given = ["systems.other.ubm.components=8", "systems.both.fusion.systems=[paper, other]"]
    given += ["systems.other.training={seed: 5, repeats: 2}", "sweep=systems.both.ubm.components=8,64"]
    config = load_config("conf/custom.yaml", given)
    for value, point in config.sweep_points("both").items():
        every = config.with_repeats()
        parts = [every.systems[part] for name in (point, *config.repeats(point)) for part in every.parts(name)]
        assert [(own.ubm.components, own.training.seed) for own in parts] == [(int(value), s) for s in (0, 5, 1, 6)]


def test_a_sweep_with_repeats_shares_what_it_can_and_reports_each_system_once(again, finished, tmp_path):
    folder, options = again
    done = run(*options, "--sweep", "extractor.rank=10,30", *sets("training.repeats=2"))
    (variant,) = (folder / "variants").iterdir()
    assert not [place for place in made(done) if not place.startswith(("systems/", "scores/", "report"))]
    assert len([place for place in made(done) if place.endswith("/ubm")]) == 1
    assert scores(variant) == scores(finished)
    assert sorted(path.name for path in (variant / "scores").iterdir()) == ["paper", "paper+rank-10"]

    second = variant / "systems/paper/repeat2/scores/eval.scores"
    each = [
        json.loads(spkphon("eval", file, variant / "data/eval/trials", "--json").stdout)["eer"]
        for file in (variant / "scores/paper/eval.scores", second)
    ]
    found = results(variant)
    assert {system for system, _, _ in found} == {"paper", "paper+rank-10"}
    mean = float(found["paper", "eval", "all"]["eer"])
    assert each[0] != each[1] and mean == pytest.approx(np.mean(each), abs=1e-4)
    with (variant / "report/sweep.csv").open() as file:
        swept = {row["value"]: float(row["eer"]) for row in csv.DictReader(file) if row["set"] == "eval"}
    assert swept.keys() == {"10", "30"} and swept["30"] == mean
    assert (variant / "report/sweep.pdf").read_bytes().startswith(b"%PDF") and (variant / "report/sweep.png").exists()
    assert f"{mean:.2f} (" in spkphon("compare", finished, variant, "--out", tmp_path / "comparison").stdout


def test_further_sets_and_lists_are_scored_and_train_nothing(again, finished, tmp_path):
    corpus, folder = corpus_of(finished, tmp_path / "corpus"), again[0]
    options = "--config", TINY, "--corpus", corpus, "--exp", folder
    run(*options, "--stop-stage", 0)
    (corpus / "test2").mkdir()  # eval's women move to a set of their own
    for file in (corpus / "eval").iterdir():
        lines = file.read_text().splitlines(keepends=True)
        (corpus / "test2" / file.name).write_text("".join(line for line in lines if not line.startswith("m")))
        file.write_text("".join(line for line in lines if not line.startswith("f")))
    (corpus / "dev/trials_some").write_text("".join((corpus / "dev/trials").read_text().splitlines(True)[::2]))

    done = run(*options)
    assert not [place for place in made(done) if place.endswith(("aligner", "ubm", "extractor", "backend", "cohort"))]
    assert scores(folder) | scores(folder, name="test2") == pytest.approx(scores(finished), abs=1e-3)
    every_other = dict(list(scores(finished, name="dev").items())[::2])
    assert scores(folder, name="dev-some") == pytest.approx(every_other, abs=1e-3)
    found = {name: int(row["targets"]) for (_, name, gender), row in results(folder).items() if gender == "all"}
    assert found["pooled"] == found["dev"] + found["eval"] and found["test2"] and found["dev-some"]


def test_test_sets_may_share_speakers(finished, tmp_path):
    data = shutil.copytree(finished / "data", tmp_path / "data")
    shutil.copytree(data / "eval", data / "test2")
    Description({name: name for name in ("bkg", "dev", "eval", "test2")}).write(data)
    assert "test2" in Outline(data).sets
    shutil.copytree(data / "dev", data / "test2", dirs_exist_ok=True)
    with pytest.raises(SpkphonError, match="Keep each speaker in one set"):
        Outline(data)


def test_dev_may_train_the_final_models_and_is_still_scored_without_itself(again, finished):
    done = run(*again[1], *sets("training.add_dev_below=100000"))
    folder = Path(done.stdout.rpartition("Results: ")[2].rstrip("\n"))
    assert scores(folder, name="dev") == scores(finished, name="dev")
    assert scores(folder).keys() == scores(finished).keys() and scores(folder) != scores(finished)
    assert "dev also trains for eval" in (folder / "report/tables.tex").read_text()
    assert not made(run(*again[1], "--stop-stage", 8, *sets("training.add_dev_below=100")))


def test_only_keeps_the_primary_and_the_parts_of_fusions():
    config = load_config("conf/best.yaml", ["only=maghsoodi"])
    assert set(config.systems) == {"best", "maghsoodi", *config.parts("best")}
    with pytest.raises(SpkphonError, match="only names 'nope'"):
        load_config("conf/best.yaml", ["only=nope"])


@pytest.fixture(scope="module")
def make_tables():
    return runpy.run_path(str(REPO / "utils/make_tables.py"))


@pytest.mark.parametrize(
    ("gaps", "verdict"),
    [([3] * 5, "holds"), ([1] * 5, "reversed"), ([2] * 5, "not shown"), ([3, 3, 3, 3, 1], "depends on the corpus")],
)
def test_a_claim_gets_one_verdict_over_all_corpora(make_tables, gaps, verdict):
    rng, found = np.random.default_rng(2), {}
    for corpus, gap in zip(make_tables["CORPORA"], gaps):
        facts = facts_of(20, 8, rng)
        noise = rng.standard_normal(len(facts.target))
        scored = {"a": {"eval": noise + gap * facts.target}, "b": {"eval": noise + 2 * facts.target}}
        found[corpus] = Results({"eval": facts}, scored, 100)
    assert make_tables["claim_row"](make_tables["Claim"]("A beats B", "a", "b"), found)[-1] == verdict


def test_every_table_of_the_manual_has_its_place_and_options_that_load(make_tables):
    for name, (page, _) in make_tables["TABLES"].items():
        before, after = make_tables["with_table"](REPO / page, name, "NEW").split("NEW<!-- end -->")
        assert (REPO / page).read_text().startswith(before) and (REPO / page).read_text().endswith(after)
    for name in "YAO", "YAO_WITH_DEV", "NOVOSELOV", "BEST":
        load_config(make_tables[name][1], make_tables[name][3::2])
