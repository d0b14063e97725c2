import json
import os
import re
import resource
import shutil
import signal
import subprocess

import kaldiio
import numpy as np
import pytest
import soundfile
from helpers import (
    ENVIRONMENT,
    REPO,
    TINY,
    audio_paths,
    corpus_of,
    made,
    results,
    rewrite,
    run,
    scores,
    sets,
    spkphon,
    table,
)


def test_the_fixed_interface(finished):
    for name in "dev", "eval":
        trials = [tuple(line.split()[:2]) for line in (finished / "data" / name / "trials").read_text().splitlines()]
        found = scores(finished, name=name)
        assert list(found) == trials and np.isfinite(list(found.values())).all()
    sizes = json.loads((finished / "sizes.json").read_text())
    assert (sizes["ubm_components"], sizes["ivector_rank"]) == (16, 30)
    assert len(json.loads((finished / "times.json").read_text())) == len(list(finished.glob("log/*.log"))) == 10
    for page in "results.md", "index.html", "tables.tex", "results.csv":
        assert "synthetic" in (finished / "report" / page).read_text()
    figures = json.loads(
        spkphon("eval", finished / "scores/paper/eval.scores", finished / "data/eval/trials", "--json").stdout
    )
    assert figures["eer"] == pytest.approx(float(results(finished)["paper", "eval", "all"]["eer"]), abs=1e-5)
    assert figures["eer"] < 30


def test_boundaries_are_near_the_truth(finished, demo):
    truth = [line.split() for line in (demo / "truth.ctm").read_text().splitlines()]
    ours = [line.split() for line in (finished / "ali/eval.ctm").read_text().splitlines()]
    truth = sorted((row for row in truth if row[0] in {row[0] for row in ours}), key=lambda row: row[0])
    assert [row[4] for row in ours] == [row[4] for row in truth]
    assert np.mean([abs(float(a[2]) - float(b[2])) for a, b in zip(ours, truth)]) < 0.05


SCORING = ["systems/paper/cohort", "systems/paper/raw_scores", "scores/paper", "model"]
VECTORS = [f"systems/paper/vectors/{name}" for name in ("bkg", "dev", "eval")]


@pytest.mark.parametrize(
    ("setting", "remade"),
    [
        ("normalisation.per_digit=true", []),
        ("backend.kind=lda", ["systems/paper/backend"]),
        ("training.seed=1", ["systems/paper/ubm", "systems/paper/extractor", *VECTORS, "systems/paper/backend"]),
    ],
)
def test_a_changed_setting_reruns_only_what_depends_on_it(again, setting, remade):
    folder, options = again
    earlier = scores(folder)
    checks = ["speaker_check"] * (VECTORS[0] in remade)
    assert made(run(*options, "--set", setting)) == [*remade, *SCORING, *checks, "report"]
    variant = folder / "variants" / f"tiny+{setting}"
    assert scores(folder) == earlier != scores(variant)
    said = spkphon("compare", folder, variant, "--out", folder / "both").said
    assert "EER minus the first's" in said and "synthetic" in said and (folder / "both/det.png").exists()


def test_a_run_that_was_refused_does_not_keep_the_folder(finished, tmp_path):
    corpus = corpus_of(finished, tmp_path / "corpus")
    rewrite(corpus / "bkg/wav.scp", lambda lines: [f"{lines[0].split()[0]} wav\\gone.wav", *lines[1:]])
    rewrite(corpus / "bkg/text", lambda lines: [*lines[:3], "\ufeff" + lines[3], *lines[4:]])
    options = ("--config", TINY, "--corpus", corpus, "--exp", tmp_path / "exp", "--stop-stage", 0)
    assert "Write / between folders" in run(*options, status=2).said
    run(*options, "--set", "corpus.leave_out=[missing]")
    assert (tmp_path / "exp/data/bkg/text").exists() and not (tmp_path / "exp/variants").exists()


def test_nothing_is_remade_and_stale_inputs_are_named(again):
    _, options = again
    assert made(run(*options, "--stage", 8)) == []
    assert "--stage 4" in run(*options, "--stage", 7, "--set", "ubm.components=4", status=2).said


def test_changed_data_marks_the_results_and_retrains_nothing(finished, tmp_path):
    corpus = corpus_of(finished, tmp_path / "corpus")
    options = ("--config", TINY, "--corpus", corpus, "--exp", shutil.copytree(finished, folder := tmp_path / "exp"))
    run(*options)
    model = (folder / "model/model.npz").read_bytes()
    (corpus / "eval/trials").touch()
    assert made(run(*options, "--stage", 9)) == []

    # One more recording in eval, and one trial fewer.
    samples, rate = soundfile.read(audio_paths(corpus / "eval")["f095_02_064"])
    soundfile.write(tmp_path / "new.wav", samples[9:], rate)
    for name, value in {"wav.scp": tmp_path / "new.wav", "utt2spk": "f095", "utt2channel": "other"}.items():
        rewrite(corpus / "eval" / name, lambda lines, value=value: [*lines, f"f095_99 {value}"])
    rewrite(
        corpus / "eval/text", lambda lines: [*lines, " ".join(["f095_99", *table(corpus / "eval/text")["f095_02_064"]])]
    )
    rewrite(corpus / "eval/trials", lambda lines: lines[1:])
    said = run(*options, "--stage", 9, status=2).said
    assert "--stage 0" in said and str(corpus / "eval") in said
    assert all((folder / part / "STALE").exists() for part in ("report", "scores", "model"))
    assert "stale" in spkphon("compare", folder, "--out", tmp_path / "out", status=2).said
    assert scores(folder) == scores(finished)

    remade = made(run(*options))
    assert "systems/paper/vectors/eval" in remade and not list(folder.glob("*/STALE"))
    assert not [place for place in remade if re.search("aligner|ubm|extractor|backend|cohort|bkg", place)]
    assert len(scores(folder)) == len(scores(finished)) - 1 and (folder / "model/model.npz").read_bytes() == model


def test_every_output_knows_the_code_behind_it(again, tmp_path):
    """An edit of a module that steps only import through others, and of one that only a stored model brings in."""
    _, options = again
    package = shutil.copytree(REPO / "spkphon", tmp_path / "edited/spkphon")
    environment = ENVIRONMENT | {"PYTHONPATH": str(package.parent)}

    def after_editing(module, stage):
        rewrite(package / module, lambda lines: [*lines, "# edited"])
        return run(*options, "--stage", stage, env=environment, status=2).said

    assert made(run(*options, env=environment)) == []
    assert "Run again with --stage 9" not in after_editing("backend/plda.py", 9)
    assert "--stage 5" in after_editing("speaker/packed.py", 9)
    assert "--stage 0" in after_editing("arrays.py", 9)


def test_missing_and_damaged_files_are_made_again(again, finished):
    folder, options = again
    for name in "ali/eval.ctm", "data/dev/text", "systems/paper/ubm/final.dubm", "report/results.md", "model/model.npz":
        (folder / name).unlink()
    assert made(run(*options, "--stage", 9)) == [] and (folder / "ali/eval.ctm").exists()
    for pattern in "make_features-*/ark/feats.1.ark", "train_ubm-*/final.dubm", "train_backend-*/record.json":
        (damaged := next(folder.glob(f"store/{pattern}"))).write_bytes(damaged.read_bytes()[:-1] + b"!")
    next(folder.glob("store/train_extractor-*/extractor.npz")).unlink()
    assert len(made(run(*options, "--stage", 8))) >= 4
    assert scores(folder) == scores(finished) and (folder / "model/model.npz").exists()


def test_a_file_system_that_cannot_lock(again, tmp_path):
    refusal = "import fcntl\ndef flock(*_): raise OSError(38, 'Function not implemented')\nfcntl.flock = flock\n"
    (tmp_path / "sitecustomize.py").write_text(refusal)
    path = os.pathsep.join([str(tmp_path), str(REPO)])
    assert "cannot be locked" in run(*again[1], env=ENVIRONMENT | {"PYTHONPATH": path}).said


def test_an_interrupted_run_resumes_to_the_same_scores_with_any_number_of_jobs(finished, demo, tmp_path):
    options = ["--config", TINY, "--corpus", demo, "--exp", tmp_path / "exp"]

    def started(until):
        command = [REPO / "run.sh", *options]
        process = subprocess.Popen(
            command,
            env=ENVIRONMENT,
            text=True,
            start_new_session=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert any(until in line for line in process.stdout)
        return process

    def ended(process):
        said = process.communicate()[0]
        assert "Traceback" not in said
        return process.returncode, said

    process = started("Stage 1")
    os.killpg(process.pid, signal.SIGSTOP)
    assert "another run is using this folder" in run(*options, status=2).said
    os.killpg(process.pid, signal.SIGKILL)
    ended(process)

    os.killpg((process := started("making aligner")).pid, signal.SIGINT)
    status, said = ended(process)
    assert status == 130 and "Interrupted" in said

    process = started("Stage 4")
    subprocess.run(["pkill", "-KILL", "-P", str(process.pid)], check=True)  # as the kernel does when memory runs out
    status, said = ended(process)
    assert status == 137 and "lack of memory" in said

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    assert "The disk is full" in run(*options, status=2, preexec_fn=no_room).said
    said = run(*options, "--nj", 1000, env=ENVIRONMENT | {"LC_ALL": "C"}).said
    assert "train_aligner: 0 made" in said
    assert scores(tmp_path / "exp") == scores(finished)


def test_wrong_transcripts_stop_the_run(finished, tmp_path):
    corpus = corpus_of(finished, tmp_path / "corpus")
    texts = table(corpus / "bkg/text")
    (corpus / "bkg/text").write_text("".join(f"{name} {'9876543210'[: len(words)]}\n" for name, words in texts.items()))
    said = run("--config", TINY, "--corpus", corpus, "--exp", tmp_path / "exp", status=2).said
    assert "transcripts of bkg do not match" in said and "was heard" in said


def test_odd_trials_and_awkward_ids(finished, tmp_path):
    """One wrong text, one model that lacks all of a test's digits, and an id that looks like markup."""
    corpus = corpus_of(finished, tmp_path / "corpus")
    texts, (model, test, _) = table(corpus / "eval/text"), (corpus / "eval/trials").read_text().split()[:3]
    short = next(name for name in texts if name.startswith(model) and len(texts[name]) == 5)
    wrong = sorted(set("0123456789") - set(texts[short]))
    nasty = r"=<script>\input{x}$&_|"
    for name, change in {"text": {test: wrong}, "enroll": {model: [short]}}.items():
        rows = table(corpus / "eval" / name) | change
        (corpus / "eval" / name).write_text("".join(" ".join([key, *rest]) + "\n" for key, rest in rows.items()))
    for path in corpus.glob("eval/*"):
        path.write_text("".join(line.replace(test, nasty, 1) for line in path.read_text().splitlines(True)))
    run("--config", TINY, "--corpus", corpus, "--exp", folder := tmp_path / "exp")
    assert scores(folder)[model, nasty] == -1000
    assert f"paper eval {model} {nasty}" in (folder / "report/floored.txt").read_text()
    assert (folder / "ali/suspects.txt").read_text().startswith(f"{nasty}: the text is '{' '.join(wrong)}'")
    html, latex = ((folder / "report" / name).read_text() for name in ("index.html", "tables.tex"))
    assert (
        "&lt;script&gt;" in html
        and "<script" not in html
        and "http" not in html.replace("http-equiv", "").split("base64")[0]
    )
    assert r"\textbackslash{}input\{x\}\$\&\_" in latex and r"\input" not in latex


def test_outside_vectors_use_our_back_ends(again, tmp_path):
    folder, options = again
    ours = {
        key: vector
        for path in folder.glob("store/extract_vectors-*/ark/*.ark")
        for key, vector in kaldiio.load_ark(str(path))
    }
    kaldiio.save_ark(str(tmp_path / "x.ark"), ours, scp=str(tmp_path / "x.scp"))
    (tmp_path / "outside.yaml").write_text(f"extends: {TINY}\nextractor: {{kind: external, scp: x.scp}}\n")
    options[1] = tmp_path / "outside.yaml"
    run(*options)
    assert scores(folder / "variants/outside") == pytest.approx(scores(folder), abs=1e-4)
    lines = (tmp_path / "x.scp").read_text().splitlines(True)
    (tmp_path / "x.scp").write_text("".join(lines[1:]))
    assert "no vector for 1 of" in run(*options, status=2).said
    (tmp_path / "x.scp").write_text(f"key touch {tmp_path}/ran |\n")
    assert "commands are not run" in run(*options, status=2).said and not (tmp_path / "ran").exists()


def test_one_voice_is_aligned_but_gives_no_model(finished, tmp_path):
    corpus = corpus_of(finished, tmp_path / "corpus")
    for path in corpus.glob("bkg/*"):
        kept = [line for line in path.read_text().splitlines(True) if line.startswith("m001")]
        path.unlink() if path.name in ("enroll", "trials") else path.write_text("".join(kept))
    said = run("--config", TINY, "--corpus", corpus, "--exp", tmp_path / "exp", status=2).said
    assert "Stage 4" in said and "at least 6 speakers" in said and "conf/audiomnist.yaml" in said
    assert (tmp_path / "exp/ali/eval.ctm").exists() and not (tmp_path / "exp/model").exists()


@pytest.mark.parametrize("absent", ["dev", "eval"])
def test_a_corpus_without_genders_or_one_set(finished, tmp_path, absent):
    corpus = corpus_of(finished, tmp_path / "corpus", absent, "spk2gender")
    more = "report.tables=[yao2019, novoselov2014]", "training.by_gender=true"
    run("--config", TINY, "--corpus", corpus, "--exp", tmp_path / "exp", *sets(*more))
    assert list(results(tmp_path / "exp")) == [("paper", "eval" if absent == "dev" else "dev", "all")]
    assert ("Not calibrated" in (tmp_path / "exp/report/results.md").read_text()) == (absent == "dev")


def test_dtw_from_a_given_ctm_serves_any_system(again, demo, tmp_path):
    _, options = again
    lines = [line for line in (demo / "truth.ctm").read_text().splitlines(True) if line.startswith("m002_01_061")]
    (tmp_path / "ref.ctm").write_text("".join(lines))
    dtw = sets("segmentation.kind=dtw", f"segmentation.reference_ctm={tmp_path}/ref.ctm")
    assert float(re.search(r"DTW from speaker m002: ([\d.]+)%", run(*options, *dtw).said)[1]) > 80
    (tmp_path / "ref.ctm").write_text("".join(lines[1:]))
    assert "a segment of every word" in run(*options, *dtw, status=2).said
