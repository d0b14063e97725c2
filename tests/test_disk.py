"""The forecast of disk at stage 0, and `spkphon clean`."""

import fcntl
import shutil
from types import SimpleNamespace

import pytest
from helpers import TINY, audio_paths, made, run, scores, sets, spkphon, table

from spkphon.config.load import load_config
from spkphon.errors import SpkphonError
from spkphon.pipeline.disk import bytes_needed, require_room
from spkphon.pipeline.experiment import Experiment
from spkphon.pipeline.session import Session


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def outputs(folder, step=""):
    return {path.name for path in (folder / "store").glob(f"{step}*-*") if not path.name.startswith(".")}


def test_the_forecast_errs_a_little_low_and_counts_only_what_is_missing(finished, demo, tmp_path, monkeypatch):
    config = load_config(str(TINY), [], str(demo))

    def at_stage_0(folder, ask):
        with Session(config, folder, "tiny", "local", 1) as session:
            experiment = Experiment(config, session)
            experiment.settle(experiment.corpus, 0)
            return ask(experiment)

    needed = at_stage_0(tmp_path / "new", lambda own: [bytes_needed(own, stage) for stage in (0, 1, 9)])
    assert 0 == needed[0] < needed[1] < needed[2]
    assert 0.6 * size_of(finished) < needed[2] < size_of(finished)
    assert at_stage_0(shutil.copytree(finished, tmp_path / "done"), lambda own: bytes_needed(own, 9)) == 0

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=needed[1]))
    with pytest.raises(SpkphonError, match=r"needs at least \d+ MB more.*spkphon clean"):
        at_stage_0(tmp_path / "new", require_room)


def test_clean_frees_what_no_result_uses_and_nothing_else(again, finished, tmp_path):
    folder, options = again
    config = tmp_path / "tiny.yaml"  # of the same name, so that its results replace the earlier ones
    config.write_text(f"extends: {TINY}\nubm: {{components: 8}}\n")
    options = [*options, "--config", config]
    run(*options)
    run(*options, "--stop-stage", 4, *sets("ubm.components=4"))
    (old_ubm,) = outputs(finished, "train_ubm")
    (folder / "store" / old_ubm / "notes.txt").write_text("mine")
    vectors = (finished / "systems/paper/vectors/eval/ivector.scp").read_text()
    (folder / "kept.scp").write_text(vectors.replace(str(finished), str(folder)))
    before, expected = outputs(folder), scores(folder)

    assert "would free" in spkphon("clean", folder, "--dry-run").stdout and outputs(folder) == before
    with (folder / "store/.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert "a run is using this store" in spkphon("clean", folder, status=2).said
    assert "notes.txt" in spkphon("clean", folder).stdout

    gone = before - outputs(folder)
    assert gone >= outputs(finished, "train_extractor") | outputs(finished, "score")
    assert len(outputs(finished, "extract_vectors") - gone) == 1 and len(outputs(folder, "make_model")) == 2
    assert [path.name for path in (folder / "store" / old_ubm).iterdir()] == ["notes.txt"]
    assert not made(run(*options)) and scores(folder) == expected
    assert not made(run(*options, "--stop-stage", 4, *sets("ubm.components=4")))
    assert "holds no experiment" in spkphon("clean", folder / "data", status=2).said


def test_clean_spares_the_archives_of_an_experiment_that_was_filed_away(demo, tmp_path):
    run("--config", TINY, "--corpus", demo, "--stop-stage", 1, cwd=tmp_path)
    (tmp_path / "exp/old").mkdir()
    (tmp_path / "exp/tiny").rename(tmp_path / "exp/old/tiny")
    spkphon("clean", cwd=tmp_path)
    assert len(list(tmp_path.glob("exp/.store/make_features-*"))) == 3
    shutil.rmtree(tmp_path / "exp/old")
    spkphon("clean", cwd=tmp_path)
    assert not list(tmp_path.glob("exp/.store/*-*"))


def test_a_corpus_with_nothing_to_score_still_gets_its_alignments(finished, tmp_path):
    corpus = finished / "data"
    rows = [
        f"{path},ann,{' '.join(table(corpus / 'bkg/text')[key])}" for key, path in audio_paths(corpus / "bkg").items()
    ]
    (tmp_path / "one.csv").write_text("\n".join(["path,speaker,text", *rows[:20]]))
    done = run("--config", TINY, "--corpus", tmp_path / "one.csv", "--exp", tmp_path / "exp", status=2)
    assert (tmp_path / "exp/ali/bkg.ctm").exists() and "unexpected" not in done.said
