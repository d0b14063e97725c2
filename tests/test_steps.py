"""Steps as commands, and files as what carries the data between them."""

import os
import shutil
import subprocess
import sys

import kaldiio
import numpy as np
import pytest
from helpers import ENVIRONMENT, REPO, TINY, made, rewrite, run, scores, script, spkphon, table

from spkphon.arrays import seeded
from spkphon.errors import SpkphonError
from spkphon.formats.archives import archived, read_locations
from spkphon.pipeline.command import step_parser
from spkphon.pipeline.step import load_step
from spkphon.takes import Cuts


@pytest.mark.parametrize("path", sorted(REPO.glob("steps/*.py")), ids=lambda path: path.name)
def test_every_step_is_a_command_that_run_sh_calls_and_the_manual_lists(path):
    assert os.access(path, os.X_OK) and path.read_text().startswith("#!/usr/bin/env python3")
    step = load_step(path.stem)
    assert "OUT" in (said := step_parser(step, step.description).format_help()) and "--set" in said
    assert f"/{path.name}" in (REPO / "run.sh").read_text() and path.name in (REPO / "docs/steps.md").read_text()


def test_by_hand_gives_the_scores_of_run_sh(finished, demo, tmp_path):
    (tmp_path / "conf").mkdir()  # the steps look for conf/custom.yaml here first
    (tmp_path / "conf/custom.yaml").write_text(TINY.read_text().replace("conf/custom", f"{REPO}/conf/custom"))
    script("local/run_by_hand.sh", demo, "by hand", cwd=tmp_path)
    for name in "dev.scores", "eval.scores":
        assert (tmp_path / "by hand/scores" / name).read_text() == (finished / "scores/paper" / name).read_text()
    assert "synthetic" in (tmp_path / "by hand/report/results.md").read_text()
    assert "takes UBM DIGITS... OUT" in script("steps/train_extractor.py", "a", "b", status=2).said
    again = *(tmp_path / "by hand" / part for part in ("cohort", "vectors/dev", "data/dev", "raw_scores")), "--set"
    assert "has no effect" in script("steps/score.py", *again, "backend.kind=lda").said
    assert (tmp_path / "by hand/raw_scores/eval.scores").exists()
    swapped = tmp_path / "by hand/digits/bkg", tmp_path / "by hand/ubm", tmp_path / "new"
    assert "final.dubm: there is no such file" in script("steps/train_extractor.py", *swapped, status=2).said
    assert not (tmp_path / "new").exists()


def test_a_line_between_two_stages_runs_between_them(again, finished, tmp_path):
    folder, options = again
    for part in "steps", "local", "utils", "conf":
        shutil.copytree(REPO / part, tmp_path / "recipe" / part)
    mine = """sed -i.bak '/^f095_02_064 /d' "$exp/ali/eval.ctm"\n"$steps/cut_digits.py" "${experiment[@]}"\n"""
    text = (REPO / "run.sh").read_text().replace("if ((stage <= 4", f"{mine}if ((stage <= 4")
    (tmp_path / "recipe/run.sh").write_text(text)
    done = subprocess.run(["bash", tmp_path / "recipe/run.sh", *options], env=ENVIRONMENT, capture_output=True)
    assert done.returncode == 0, done.stderr
    before = scores(finished)
    changed = {trial: score for trial, score in scores(folder).items() if abs(score - before[trial]) > 1e-3}
    assert set(changed.values()) == {-1000} and {test for _, test in changed} == {"f095_02_064"}


def test_edited_files_are_used_by_later_stages(again, finished):
    folder, options = again
    rewrite(folder / "data/eval/trials", lambda lines: lines[1:])
    vectors = folder / "systems/paper/vectors/eval/ivector.scp"
    places = {key: " ".join(place) for key, place in table(vectors).items()}
    rewrite(vectors, lambda _: (f"{key} {places[key.replace('f095_03', 'f096_03')]}" for key in places))
    done = run(*options, "--stage", 8)
    assert made(done)[:2] == ["systems/paper/raw_scores", "scores/paper"] and "Using your edited" in done.said
    now, before = scores(folder), scores(finished)
    assert list(now) == list(before)[1:]
    for page in "results.md", "tables.tex":
        assert "edited by hand: data/eval/trials, systems/" in (folder / "report" / page).read_text()
    assert {test[:7] for model, test in now if abs(now[model, test] - before[model, test]) > 1e-3} == {"f095_03"}

    # The edit was made to vectors that a new UBM would outdate, so it can be neither used nor replaced.
    rewrite(folder / "ali/bkg.ctm", lambda lines: lines[10:])
    assert "ivector.scp: was changed after spkphon wrote it" in run(*options, "--stage", 4, status=2).said
    assert table(vectors)["f095_03_064-00"] == table(vectors)["f096_03_064-00"]
    vectors.unlink()
    assert "systems/paper/backend" in made(run(*options, "--stage", 6))


@pytest.mark.parametrize(
    "name",
    [
        "data/eval/text",
        "data/eval/feats.scp",
        "data/eval/enroll",
        "ali/eval.ctm",
        "ali/eval.segments",
        "systems/paper/vectors/dev/ivector.scp",
        "systems/paper/backend/plda",
    ],
)
def test_an_emptied_file_is_named(again, name):
    folder, options = again
    (folder / name).write_text("")
    assert str(folder / name) in run(*options, "--stage", 4, status=2).said
    assert not (folder / name).read_text() and (folder / "report/results.md").exists()


def test_edits_reach_variants_outlast_force_and_make_finished_results_stale(again, finished):
    folder, options = again
    rewrite(folder / "ali/eval.ctm", lambda lines: (line for line in lines if not line.startswith("f095_02_064 ")))
    assert "ali/eval.ctm has changed" in spkphon("compare", folder, "--out", folder / "out", status=2).said
    assert "Using your edited" in run(*options, "--stop-stage", 3, "--force").said
    run(*options, "--stop-stage", 3, "--set", "backend.kind=cosine")
    for results in folder, folder / "variants/tiny+backend.kind=cosine":
        assert table(results / "digits/eval/text").keys() == {
            key for key in table(finished / "digits/eval/text") if not key.startswith("f095_02_064")
        }


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("data/eval/enroll", lambda line: f"{line} f095_02_064 f095_03_064 f095_05_064", "also enrols the model"),
        ("data/eval/trials", lambda line: line.replace(" target", " nontarget"), "label that contradicts"),
        ("digits/eval/segments", lambda line: f"{line}1", "no stage follows"),
    ],
)
def test_an_edit_that_would_mislead_is_refused(again, name, change, message):
    folder, options = again
    rewrite(folder / name, lambda lines: [change(lines[0]), *lines[1:]])
    assert message in run(*options, "--stage", 8, status=2).said


def test_another_aligner_and_other_features_through_settings(again, finished, demo, tmp_path):
    folder, options = again
    (tmp_path / "all.scp").write_text("".join(path.read_text() for path in sorted(finished.glob("data/*/feats.scp"))))
    (tmp_path / "all.ctm").write_text("".join(path.read_text() for path in sorted(finished.glob("ali/*.ctm"))))
    settings = "features: {kind: external, scp: all.scp}\nsegmentation: {kind: ctm, ctm: all.ctm}"
    (tmp_path / "brought.yaml").write_text(f"extends: {TINY}\n{settings}\n")
    options[1], results = tmp_path / "brought.yaml", folder / "variants/brought"
    run(*options)
    assert scores(results) == scores(finished) and not (results / "model").exists()
    shutil.copy(demo / "truth.ctm", tmp_path / "all.ctm")
    run(*options)
    assert scores(results) != scores(finished)


def test_subsets_combine_into_the_whole(finished, tmp_path):
    whole = finished / "data/eval"
    (tmp_path / "women").write_text("".join(f"{name}\n" for name in table(whole / "spk2utt") if name[0] == "f"))
    script("utils/subset_data_dir.py", "--gender", "m", whole, tmp_path / "m")
    script("utils/subset_data_dir.py", "--spk-list", tmp_path / "women", whole, tmp_path / "f")
    assert {name[0] for name in table(tmp_path / "m/feats.scp")} == {"m"}
    script("utils/combine_data.py", tmp_path / "m", tmp_path / "f", tmp_path / "both")
    for path in whole.iterdir():
        assert sorted((tmp_path / "both" / path.name).read_text().splitlines()) == sorted(path.read_text().splitlines())
    forgotten = script("utils/combine_data.py", tmp_path / "m", tmp_path / "f", status=2).said
    assert "written by another command" in forgotten and {name[0] for name in table(tmp_path / "f/text")} == {"f"}
    assert "too" in script("utils/combine_data.py", whole, tmp_path / "m", tmp_path / "twice", status=2).said


def test_a_preparation_command_for_one_kind(demo, finished, tmp_path):
    script("local/prepare_rsr2015.py", demo, tmp_path / "data")
    assert (tmp_path / "data/dev/trials").read_text() == (finished / "data/dev/trials").read_text()
    assert "Kaldi" in script("local/prepare_kaldi.py", demo, tmp_path / "other", status=2).said


def read_all(path):
    locations = read_locations(path)
    return dict(zip(locations, archived(list(locations.values()), Cuts.joined([]), path)().apart()))


@pytest.mark.parametrize("options", [{}, {"text": True}, {"compression_method": 2}, {"dtype": np.float64}])
def test_archives_in_each_of_kaldis_forms(tmp_path, options):
    options, rng = dict(options), seeded(0)
    kind = options.pop("dtype", np.float32)
    matrices = {f"key{n}": rng.normal(size=(9 + n, 3)).astype(kind) for n in range(4)}
    kaldiio.save_ark(str(tmp_path / "a.ark"), matrices, scp=str(tmp_path / "a.scp"), **options)
    for name in "a.ark", "a.scp":
        found = read_all(tmp_path / name)
        assert list(found) == list(matrices)
        np.testing.assert_allclose(np.vstack(list(found.values())), np.vstack(list(matrices.values())), atol=0.03)
    rewrite(tmp_path / "a.scp", lambda lines: (f"{line}[2:4]" for line in lines))
    assert np.array_equal(read_all(tmp_path / "a.scp")["key3"], found["key3"][2:5])


def test_text_vectors_and_bad_archives(tmp_path):
    (path := tmp_path / "vectors.txt").write_text("a  [ 0 0.25 -1.5 ]\r\n\nb\t[ 5e-1 1 2 ]")
    assert {key: rows.tolist() for key, rows in read_all(path).items()} == {"a": [[0, 0.25, -1.5]], "b": [[0.5, 1, 2]]}
    for text, message in {
        "a [ 1 2 ]\nb [ 1 ]\n": "2 columns",
        "a [ 1 nan ]\n": "NaN",
        "a [ 1 2\n": "no Kaldi matrix",
        "a [ 1 ]\na [ 2 ]\n": "given twice",
        "a absent.ark:2\n": "does not exist",
        f"a {sys.executable}:7\n": "no Kaldi matrix",
    }.items():
        path.write_text(text)
        with pytest.raises(SpkphonError, match=message):
            read_all(path)
